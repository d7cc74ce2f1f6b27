"""Computing a run again, and naming whatever differs."""

from collections.abc import Callable
from pathlib import Path

from coterie import __version__
from coterie.runs.applying.assigning import assign_dataset, assign_file
from coterie.runs.applying.lapsed import lapsed_parts
from coterie.runs.applying.stickiness import Stickiness
from coterie.runs.audit.comparing import changes, movement
from coterie.runs.audit.verifying import Verification
from coterie.runs.storing.counting import write_parts
from coterie.runs.storing.inputs import kept_dataset, kept_input
from coterie.schemas.audit import STUDY
from coterie.schemas.errors import DataError
from coterie.spec.delivery import Report
from coterie.spec.method import Compute
from coterie.spec.settings import Spec
from coterie.spec.table import Secrets
from coterie.store.run_folder import ASSIGNMENTS, RunFolder, installed_versions
from coterie.tables.intake import Table, load_later


def replay(
    run: RunFolder,
    data: Table,
    checked: Verification,
    *,
    scratch: Path,
    study: Callable[[Spec, Table], RunFolder],
    secrets: Secrets,
) -> Verification:
    """Add a replay's outcome to `checked`. `study` runs a spec on a table in a scratch store."""
    if ASSIGNMENTS not in run.manifest.files:
        return checked.plus(notes=["The run assigned no rows, so there is nothing to replay."])
    spec, kept = run.spec(), kept_input(run) if data is None else None
    table, no_refit, sticky = kept or data, _why_not_refitted(run), Stickiness.used_by(run)
    try:
        if no_refit and kept and (studied := kept_dataset(run)):
            model = run.fitted().model()
            assigned = sticky.applied(model, studied.frame, assign_dataset(model, studied))
            write_parts([assigned, *lapsed_parts(studied)], scratch)
            assignments, digest = scratch / ASSIGNMENTS, studied.digest
        elif no_refit:
            assignments, url = scratch / ASSIGNMENTS, secrets(spec.data) if table is None else None
            assign_file(run, table, assignments, url=url, as_of=spec.as_of, sticky=sticky)
            digest = load_later(
                spec, run.fitted().reading(), table, url=url, as_of=spec.as_of
            ).digest
        else:
            bare = {"name": "replay", "report": Report(formats=[], tsne=False), "publish": None}
            bare |= {"compute": Compute(), "keep_input": False, "id": run.result().id_column}
            again = study(spec.model_copy(update=bare), table)
            assignments, digest = again.file(ASSIGNMENTS), again.manifest.data_hash
    except DataError as error:
        advice = "The recorded data cannot be read as it was. If it has moved, give it with --data."
        return checked.plus(problems=[*error.problems, advice])
    problems, notes = [], [no_refit] if no_refit else []
    if not kept and digest != run.manifest.data_hash:
        problems.append(
            f"The data differs: its hash is {digest[:12]}, "
            f"and the run's was {run.manifest.data_hash[:12]}. "
            "Give the table as it was then with --data."
        )
    rows = movement(run.file(ASSIGNMENTS), assignments)
    is_study = run.manifest.kind == STUDY
    sampled = kept and is_study and any(f.code == "sampled_table" for f in run.result().findings)
    if sampled:
        notes.append(
            f"The run kept only the rows that it was fitted on, not the other {rows.only_a:,}."
        )
    # A refit's segments took their ids from the live ones, which a replay knows nothing of.
    renumbered = not no_refit and run.manifest.parent is not None
    same = rows.same_groups if renumbered else not rows.moved
    if not same or rows.only_b or (rows.only_a and not sampled):
        problems.append(
            f"The assignments differ: {rows.moved:,} of {rows.shared:,} rows are in another "
            f"segment, {rows.only_a:,} are gone and {rows.only_b:,} are new."
        )
    else:
        checked = checked.plus(
            confirmed=[f"A replay put all {rows.shared:,} rows in the same segments."]
        )
    notes += [
        f"The version of {change.key} differs: {change.a} then, {change.b} now."
        for change in changes(run.manifest.versions, installed_versions())
    ]
    return checked.plus(problems=problems, notes=notes)


def _why_not_refitted(run: RunFolder) -> str | None:
    made_by = run.manifest.versions["coterie"]
    if run.manifest.kind != STUDY:
        cause = "a refresh fits nothing"
    elif made_by != __version__:
        cause = f"coterie {made_by} made the run, and {__version__} may choose another fit"
    elif run.model().given:
        cause = f"the run took its model from run {run.manifest.parent}"
    else:
        return None
    return f"The rows were checked against the stored model and not refitted, because {cause}."
