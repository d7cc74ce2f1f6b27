"""Today's table, read and checked against the approved spec."""

from dataclasses import dataclass, field, replace
from datetime import date, datetime

import pandas as pd

from coterie.refresh.baseline import Baseline
from coterie.refresh.log_faults import log_faults
from coterie.refresh.spec_changes import AT_ONCE, SAME_MODEL, since_approval, todays_spec
from coterie.schemas.dataset import Dataset
from coterie.schemas.errors import CoterieError, DataError, SpecError
from coterie.schemas.record import Finding
from coterie.schemas.refresh import Reason
from coterie.schemas.text import listed
from coterie.spec.settings import Spec
from coterie.store.files import hash_text
from coterie.store.run_folder import RunFolder
from coterie.tables.events.log import OrderLog
from coterie.tables.intake import load_dataset, load_later

Given = pd.DataFrame | OrderLog | None
"""The table itself, in place of the spec's `data`."""

FIRST_STUDY = Reason(code="first_study", message="No model is live, so the first study was run.")


@dataclass(frozen=True)
class Feed:
    spec: Spec
    """The one that it was read with."""
    digest: str
    dataset: Dataset | None = None
    """As the live model reads it, if it can."""
    afresh: Dataset | None = None
    """As today's spec reads it, if that calls for a whole new study."""
    faults: list[Reason] = field(default_factory=list)
    """Breaches of the approved schema."""
    changes: list[Reason] = field(default_factory=list)
    """Why the spec alone calls for a study."""
    findings: list[Finding] = field(default_factory=list)
    log_faults: list[Reason] = field(default_factory=list)

    @property
    def as_of(self) -> date | None:
        """Only if the table or the user says."""
        return self.spec.as_of


def read_feed(
    declared: Spec, baseline: Baseline | None, frame: Given, url: str | None, started: datetime
) -> Feed:
    if baseline is None:
        first = load_dataset(declared, frame, url=url)
        return Feed(first.spec, first.digest, afresh=first, changes=[FIRST_STUDY])
    live, approved = baseline.live, baseline.live.spec()
    sections = {key: key.partition(".")[0] for key in since_approval(live, approved, declared)}
    feed = _as_approved(todays_spec(live, approved, declared), live, frame, url)
    if feed.dataset:
        feed.log_faults.extend(log_faults(feed.dataset, baseline, started))
    if feed.as_of and (last_day := baseline.last.spec().as_of) and feed.as_of < last_day:
        message = (
            f"This refresh goes back in time: it is as of {feed.as_of}, and the last publication "
            f"was as of {last_day}. If that is a slip, refresh again with the right date."
        )
        feed.findings.append(Finding(code="earlier_as_of", message=message, severity="warning"))
    if keys := [key for key in sections if sections[key] not in AT_ONCE]:
        message = f"The spec has changed since the approval: {listed(keys)}."
        feed.changes.append(Reason(code="spec_changed", message=message))
    if keys := [key for key in sections if sections[key] in AT_ONCE]:
        message = f"The spec has changed in {listed(keys)}, which needs no refit."
        feed.findings.append(Finding(code="spec_changed", message=message))
    if set(sections.values()) <= {*AT_ONCE, *SAME_MODEL}:
        return feed
    try:
        afresh = load_dataset(declared, frame, url=url)
    except (DataError, SpecError):
        if feed.faults:  # Neither spec accepts the table, so it is held.
            return feed
        raise
    # A table that meets the new spec is no fault, even if it no longer meets the approved one.
    return replace(feed, digest=afresh.digest, afresh=afresh, faults=[])


def _as_approved(spec: Spec, live: RunFolder, frame: Given, url: str | None) -> Feed:
    try:
        dataset = load_later(spec, live.reading(), frame, url=url, as_of=spec.as_of)
    except (DataError, SpecError) as error:
        return Feed(spec, hash_text(str(error)), faults=[_unreadable(error)])
    faults = [
        Reason(
            code="schema",
            message=f"The table fails a check of the approved schema. {check.name}: {check.found}. "
            "If that is as it should be, change the feature's levels or max_missing in the spec.",
            columns=check.columns,
        )
        for check in dataset.checks
        if not check.passed
    ]
    spec = spec.model_copy(update={"as_of": dataset.spec.as_of})
    return Feed(spec, dataset.digest, dataset, faults=faults, findings=list(dataset.findings))


def _unreadable(error: CoterieError) -> Reason:
    columns = list(dict.fromkeys(name for names in error.columns for name in names))
    problem = (
        f"does not meet the approved schema in {listed(columns)}"
        if columns
        else "is missing, empty or unreadable"
    )
    message = (
        f"The table {problem} ({error.code.replace('_', ' ')}). "
        "`coterie check SPEC` shows the details."
    )
    return Reason(code="unreadable", message=message, columns=columns, details=error.problems)
