"""The chosen fit carried to every row, with its groups numbered as segments."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from coterie.analysis.algorithms.base import Fit
from coterie.analysis.distance.space import Space
from coterie.analysis.models.assignment import group_shortfalls, place
from coterie.analysis.models.base import Placement
from coterie.analysis.prepare.data import PreparedData
from coterie.analysis.threads import in_threads
from coterie.analysis.validation.agreement import group_sizes
from coterie.schemas.model import Change, Merge, Model, Rule, SegmentName
from coterie.schemas.segments import Lineage, Segment

_NEAR_ROWS = 500


@dataclass(frozen=True)
class Partition:
    rule: Rule
    changes: list[Change]
    placed: Placement
    """In the order of the prepared rows."""
    labels: np.ndarray
    """Each row's position in `ids`, or -1 for noise."""
    rule_groups: np.ndarray
    """Each segment's group in the rule, after its changes."""
    fit_groups: np.ndarray
    """Each segment's group in the fit."""
    sizes: np.ndarray
    ids: list[int]
    """Rising. They count from the largest segment, unless they are inherited."""
    inherited: dict[int, Segment] = field(default_factory=dict)
    """The live segments that keep their ids."""
    lineage: list[Lineage] = field(default_factory=list)

    @property
    def k(self) -> int:
        return len(self.sizes)


def extend(fits: list[Fit], prepared: PreparedData) -> list[Fit]:
    """Improve each fit on the sample with all rows, where its method can."""
    if len(prepared.sample) == len(prepared.everything):
        return fits
    return in_threads(
        lambda fit: fit.method.extend(fit, prepared.sample, prepared.everything), fits
    )


def partition_rows(fit: Fit, prepared: PreparedData) -> Partition:
    """Every row is placed by the stored rule, so `assign` gives training rows the same answer."""
    rule, changes = fit.method.rule(fit, prepared.sample), fit.method.changes
    rows = prepared.everything
    placed = place(rule, rows, changes)
    held = np.flatnonzero(group_sizes(placed.groups))
    # Blanks can put unlike rows at distance 0, and a given model's segment can have emptied.
    if merges := _without_empty(rule, changes, rows.head(_NEAR_ROWS), held):
        changes = [*changes, *merges]
        placed = place(rule, rows, changes)
    sizes = group_sizes(placed.groups)
    by_size = np.argsort(-sizes, kind="stable")
    labels = np.append(np.argsort(by_size), -1).astype(np.int8)[placed.groups]
    ids = list(range(1, len(sizes) + 1))
    return Partition(rule, changes, placed, labels, by_size, held[by_size], sizes[by_size], ids)


def _without_empty(rule: Rule, changes: list[Change], rows: Space, held: np.ndarray) -> list[Merge]:
    """Merge each group that is not `held` into that of the row which comes closest to it."""
    missed = group_shortfalls(rule, rows, changes)
    groups, merges = list(range(len(missed))), []
    for empty in np.setdiff1d(groups, held).tolist():
        into = held[missed[held, missed[empty].argmin()].argmin()]
        merges.append(Merge(group=groups.index(empty), into=groups.index(into)))
        groups.remove(empty)
    return merges


def model_of(
    partition: Partition, fit: Fit, prepared: PreparedData, segments: list[SegmentName]
) -> Model:
    """The model to store. `segments` are in the order of `partition.ids`."""
    return Model(
        algorithm=fit.method.algorithm,
        family=fit.method.family,
        settings=fit.settings,
        given=fit.method.given,
        preparation=prepared.preparation,
        rule=partition.rule,
        changes=partition.changes,
        segments=[segments[at] for at in np.argsort(partition.rule_groups)],
        far_distance=float(np.quantile(partition.placed.distance, 0.99, method="lower")),
    )
