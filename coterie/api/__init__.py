"""What Python users call. The command line calls the same functions."""

from __future__ import annotations

import tempfile
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coterie import DEFAULT_STORE
from coterie.api.hosting import run_flow, secret_url

if TYPE_CHECKING:
    from datetime import date

    import pandas as pd

    from coterie.runs.applying.explaining import Explanation
    from coterie.runs.audit.verifying import Verification
    from coterie.runs.publication.approving import Approval, Rejection
    from coterie.schemas.dataset import Dataset
    from coterie.schemas.model import Model
    from coterie.schemas.paths import Location
    from coterie.schemas.refresh import Refreshed
    from coterie.schemas.result import Result
    from coterie.spec.settings import Spec
    from coterie.store.run_folder import RunFolder

    Table = str | Path | pd.DataFrame
    Source = Table | Mapping[str, Any] | Spec


@dataclass(frozen=True, repr=False)
class Run:
    """A stored run. Each file is checked against the manifest when it is first read."""

    folder: RunFolder

    @property
    def path(self) -> Location:
        """A `Path`, or in a bucket a URL, which is a `str`."""
        return self.folder.path

    @property
    def report(self) -> Location | None:
        return self.folder.report()

    @cached_property
    def result(self) -> Result:
        return self.folder.fitted().result()

    @cached_property
    def spec(self) -> Spec:
        return self.folder.spec()

    @cached_property
    def model(self) -> Model:
        return self.folder.fitted().model()

    @cached_property
    def assignments(self) -> pd.DataFrame:
        """One line for each input row, in input order.

        Ids are integers if that loses nothing, such as a leading zero, and otherwise text.
        """
        from coterie.store.run_folder import ASSIGNMENTS
        from coterie.tables.write.files import read_assignments

        table = read_assignments(self.folder.file(ASSIGNMENTS))
        id = table.columns[0]
        are_integers = table[id].str.fullmatch(r"0|-?[1-9][0-9]{0,17}").all()
        return table.astype({id: "int64"}) if are_integers else table

    @cached_property
    def profile(self) -> pd.DataFrame:
        """One line for each segment."""
        import pandas as pd

        from coterie.store.run_folder import PROFILE

        table = pd.read_csv(self.folder.fitted().file(PROFILE), dtype={"label": "str"})
        labels = {segment.id: segment.label for segment in self.result.segments}
        # The file's labels are guarded against spreadsheets; the record's are as written.
        return table.assign(label=table["segment"].map(labels).fillna(table["label"]))

    @cached_property
    def candidates(self) -> pd.DataFrame:
        """One line for each fit that was tried."""
        import pandas as pd

        return pd.DataFrame([candidate.model_dump() for candidate in self.result.candidates])

    def assign(self, table: Table, *, as_of: date | str | None = None) -> pd.DataFrame:
        """The id, segment, label, margin and flags of each row. A frame's index is kept.

        An order log gives a line for each customer, as of `as_of` or else its last day.
        """
        from coterie.runs.applying.assigning import assign_table

        assigned, findings = assign_table(self.folder, table, as_of=as_of)
        for finding in findings:
            if finding.severity == "warning":
                warnings.warn(finding.message, stacklevel=2)
        if isinstance(table, str | Path) or self.spec.events:
            return assigned
        return assigned.set_axis(table.index)

    def probabilities(self, table: Table | None = None) -> pd.DataFrame:
        """Each row's probability of each segment, for the run's own rows or those of `table`.

        Only latent classes have them. A frame's index is kept.
        """
        from coterie.runs.applying.probabilities import probabilities_of

        found = probabilities_of(self.folder, table)
        return (
            found if table is None or isinstance(table, str | Path) else found.set_axis(table.index)
        )

    def explain(self, id: object, *, data: Table | None = None) -> Explanation:
        """Why a row of the run's own table, or of `data`, is in its segment."""
        from coterie.runs.applying.locating import explain_id

        return explain_id(self.folder, str(id), data, secrets=secret_url)

    def revise(
        self,
        *,
        k: int | None = None,
        merge: Sequence[int] | None = None,
        split: int | None = None,
        labels: Mapping[int, str] | None = None,
        data: Table | None = None,
    ) -> Run:
        """Store a new run with another `k`, a `merge` or a `split`, and with new `labels` by id.

        `data` is the table that this run studied, for a run that did not keep its rows.
        """
        from coterie.api.revising import revise_run

        return Run(revise_run(self.folder, k, merge, split, labels, data))

    def approve(self, *, by: str, reason: str | None = None, override: bool = False) -> Approval:
        """Make this run's model the live one, and publish its assignments."""
        from coterie.runs.publication.approving import approve

        return approve(self.folder, by=by, reason=reason, override=override, secrets=secret_url)

    def reject(self, *, by: str, reason: str) -> Rejection:
        """Turn this study down. The live model stays."""
        from coterie.runs.publication.approving import reject

        return reject(self.folder, by=by, reason=reason)

    def __repr__(self) -> str:
        manifest = self.folder.manifest
        return f"<Run {manifest.name!r} {manifest.id}: {manifest.summary}>"

    def _repr_html_(self) -> str:
        from coterie.api.notebook import notebook_view

        return notebook_view(self.folder)


def run(source: Source, /, *, store: str | Path = DEFAULT_STORE, **settings: Any) -> Run:
    """Run the whole study, and store it with its report.

    Parameters
    ----------
    source : DataFrame, path, mapping or Spec
        A table, whose spec is inferred, or a spec.
    store : path or URL
        The folder that holds runs, or a place in a bucket, such as `s3://BUCKET/PREFIX`.
    **settings
        Top-level keys of the spec, which replace the source's. `data` may be a DataFrame.

    Raises
    ------
    CoterieError
        For a bad spec or table. An unmet requirement is not an error: see `Run.result`.

    Examples
    --------
    >>> import pandas as pd
    >>> table = pd.DataFrame({"spend": [1, 2, 3, 4, 5, 6] * 5 + [41, 42, 43, 44, 45] * 4})
    >>> run(table, k=2, report={"formats": []}).profile["size"].tolist()
    [30, 20]
    """
    return Run(run_flow("study", source, settings, store=str(store)))


def refresh(
    source: Source,
    /,
    *,
    store: str | Path = DEFAULT_STORE,
    override: bool = False,
    by: str | None = None,
    reason: str | None = None,
    **settings: Any,
) -> Refreshed:
    """Assign today's table with the live model, and keep it, propose a refit or hold.

    Parameters
    ----------
    source, store, **settings
        As for `run`.
    override : bool
        Release a hold that is real change. It needs `by` and `reason`, which are logged.

    Returns
    -------
    Refreshed
        A hold is a `decision`, not an error.
    """
    from coterie.schemas.refresh import Override

    if override or by or reason:
        Override.requested(by if override else "", reason or "")
    release = {"override_by": by, "override_reason": reason} if override else {}
    return run_flow("refresh", source, settings, store=str(store), **release)


def load(run_dir: str | Path) -> Run:
    """Open a run folder."""
    from coterie.store.run_folder import RunFolder

    return Run(RunFolder.open(run_dir))


def check(source: str | Path, *, store: str | Path = DEFAULT_STORE) -> Dataset:
    """The checked table of a spec, or one error that lists every problem of both."""
    from coterie.analysis.algorithms.registry import plan
    from coterie.analysis.prepare.data import prepare_data
    from coterie.runs.publication.target_checks import check_target
    from coterie.runs.storing.name_clashes import store_for
    from coterie.runs.storing.writing import check_report_settings
    from coterie.spec.files import review_spec
    from coterie.spec.sources import is_spec_file, spec_from
    from coterie.tables.intake import check_spec, load_dataset

    spec, problems = review_spec(source) if is_spec_file(source) else (spec_from(source), [])
    if problems or spec is None:
        return check_spec(source)
    check_report_settings(spec)
    dataset = load_dataset(spec, url=secret_url(spec.data))
    # A study's first two steps, which refuse a distance, k or algorithm that the table rules out.
    plan(dataset.spec, prepare_data(dataset.frame, dataset.spec))
    study_store = store_for(store, dataset.spec, source)
    check_target(study_store, dataset.spec, str(dataset.ids.name), secrets=secret_url)
    return dataset


def verify(run_dir: str | Path, *, replay: bool = False, data: Table | None = None) -> Verification:
    """Check a run or a store against manifests and logs; with `replay`, compute the run again.

    `data` stands in for the recorded table, which may have been moved or been a data frame.
    """
    from coterie.runs.audit import verifying

    outcome = verifying.verify(run_dir)
    if not (replay and outcome.ok):
        return outcome
    from coterie.runs.audit import replaying

    with tempfile.TemporaryDirectory(prefix="coterie-") as scratch:
        return replaying.replay(
            load(run_dir).folder,
            data,
            outcome,
            scratch=Path(scratch),
            study=lambda spec, table: run(spec, store=scratch, data=table).folder,
            secrets=secret_url,
        )
