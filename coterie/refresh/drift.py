"""Today's table against the fitted one and the last published one: broken, changed or neither."""

from dataclasses import dataclass

import numpy as np

from coterie.analysis.models.assignment import place_frame
from coterie.analysis.profile.labels import stale_labels
from coterie.refresh.ageing import refit_gain
from coterie.refresh.baseline import Baseline
from coterie.refresh.calendar import advanced, calendar_columns
from coterie.refresh.column_faults import Mix, column_faults
from coterie.refresh.losses import largest_loss
from coterie.refresh.novelty import Novelty, find_groups, truly_new
from coterie.refresh.row_faults import row_faults
from coterie.refresh.snapshots import TableSummary, persistence, snapshot_of, summarise
from coterie.runs.applying.assigning import assign_dataset
from coterie.runs.applying.stickiness import STICKY
from coterie.runs.publication.matching import Turnover
from coterie.schemas.counts import Counts
from coterie.schemas.dataset import Dataset
from coterie.schemas.events import LAPSED_FLAG
from coterie.schemas.model import Model
from coterie.schemas.record import Finding
from coterie.schemas.refresh import FeatureDrift, Reason
from coterie.schemas.snapshot import Snapshot
from coterie.spec.settings import Spec
from coterie.tables.write.files import guard_findings

_FLAGS = {
    STICKY: ", as they stay in their last segment until another is clearly nearer",
    "far": ", as they are unlike the rows that the model was fitted on",
}


@dataclass(frozen=True)
class Assessment:
    """What the snapshots show."""

    faults: list[Reason]
    """Why the table should not be published."""
    novel: Novelty
    gain: float
    """What a refit would gain, on the rows outside the new groups."""
    all_present: bool
    """Whether every live segment still has rows outside the new groups."""
    features: list[FeatureDrift]


@dataclass(frozen=True)
class Drift:
    """Today's table under the live model."""

    snapshot: Snapshot
    turnover: Turnover
    row_faults: list[Reason]
    assessment: Assessment
    findings: list[Finding]


def measure_drift(
    baseline: Baseline, dataset: Dataset, turnover: Turnover, counts: Counts
) -> Drift:
    model, rows = baseline.model, counts.sizes.total()
    today = snapshot_of(model, dataset, counts.sizes)
    snapshots = baseline.snapshot(baseline.live), baseline.snapshot(), today
    year_ago = baseline.snapshot_a_year_before(dataset.spec.as_of)
    assessment = assess(model, *snapshots, dataset.spec, year_ago)
    segments = turnover.today.segments[: len(dataset.frame)]
    if dataset.partitions or dataset.spec.refresh.stickiness:  # A label describes the model.
        segments = assign_dataset(model, dataset)["segment"].to_numpy()
    findings = [
        *baseline.findings,
        *stale_labels(baseline.result.segments, dataset.frame, segments),
        *guard_findings(counts.guarded),
        *(
            Finding(
                code="flagged",
                message=f'Flagged "{flag}"{_FLAGS.get(flag, "")}: {count:,} of {rows:,} rows.',
            )
            for flag, count in counts.flags.most_common()
            if flag != LAPSED_FLAG
        ),
    ]
    return Drift(today, turnover, row_faults(turnover, baseline, dataset), assessment, findings)


def assess(
    model: Model,
    fitted: Snapshot,
    last: Snapshot,
    today: Snapshot,
    spec: Spec,
    year_ago: Snapshot | None = None,
) -> Assessment:
    """Faults are sudden, so they show against `last`. Change adds up, so against `fitted`."""
    first, before, after, *season = summarise(model, fitted, last, today, *filter(None, [year_ago]))
    calendar = calendar_columns(first, before, after, spec)
    novel = find_groups(model.preparation, [first, *season], after, calendar)
    novel = truly_new(novel, before, spec.refresh.propose)
    familiar = np.ones(len(after.sample), bool)
    for group in novel.groups:
        familiar &= ~group.members
    expected, k = advanced(before, after, calendar), len(model.segments)
    placed = place_frame(model, expected.sample).groups
    was, now = _shares(placed, k), _shares(place_frame(model, after.sample).groups[familiar], k)
    mix = Mix((now / np.maximum(was, 1e-9))[placed], familiar)
    limit = spec.refresh.hold.values_lost
    return Assessment(
        # A log's columns are our own sums, and its faults show in its days.
        faults=[] if today.days else column_faults(first, expected, after, mix, calendar, limit),
        novel=novel,
        gain=refit_gain(model, first.sample, after.sample[familiar]),
        all_present=bool((now[:k] * familiar.sum()).min() > 2.5),
        features=_features(first, before, expected, after, calendar),
    )


def _shares(groups: np.ndarray, k: int) -> np.ndarray:
    """Of each group, and then of noise."""
    return np.bincount(groups % (k + 1), minlength=k + 1) / max(len(groups), 1)


def _features(
    fitted: TableSummary,
    last: TableSummary,
    expected: TableSummary,
    today: TableSummary,
    calendar: set[str],
) -> list[FeatureDrift]:
    same_ids = np.diag(persistence(last, today)[0])
    columns = (table.columns for table in (fitted, last, expected, today))
    return [
        FeatureDrift(
            name=after.name,
            typical=[column.typical for column in (first, before, after)],
            blank=[column.blank for column in (first, before, after)],
            since_fit=first.gap(after),
            since_last=before.gap(after),
            loss=largest_loss(foreseen, after, kept).share,
            persistence=kept,
            advances=after.name in calendar,
        )
        for first, before, foreseen, after, kept in zip(*columns, same_ids, strict=True)
    ]
