"""Elbow, silhouette and gap side by side, and the k that each prefers."""

import numpy as np

from coterie.analysis.algorithms.base import Method
from coterie.analysis.distance.space import Space
from coterie.analysis.selection.curves import knee
from coterie.analysis.selection.gap import Gap
from coterie.analysis.selection.gates import ScoredFit
from coterie.analysis.validation.indices import within_squares
from coterie.schemas.result import KPoint


def curve(
    method: Method, scored_fits: list[ScoredFit], sample: Space, gap: Gap | None
) -> list[KPoint]:
    """One family's figures by k. The objective is its own, or else the within sum of squares."""
    points: dict[int, dict[str, float | None]] = {}
    for scored in scored_fits:
        fit = scored.fit
        if fit.method == method:
            spread = fit.objective
            if spread is None:
                spread = float(within_squares(sample, fit.labels).sum())
            points[fit.k] = {"objective": spread, "silhouette": scored.score.silhouette}
    if gap:
        for at in np.flatnonzero(~np.isnan(gap.gap)).tolist():
            points.setdefault(at + 1, {}).update(gap=gap.gap[at], gap_se=gap.error[at])
    return [KPoint(k=k, **points[k]) for k in sorted(points)]


def votes(points: list[KPoint], gap: Gap | None) -> dict[str, int]:
    """The k that each rule prefers, where it has enough points. Ties go to the smaller k."""
    found = {}
    spreads = {point.k: point.objective for point in points if point.objective is not None}
    if len(spreads) > 2:
        found["elbow"] = list(spreads)[knee(np.array(list(spreads.values())))]
    widths = {point.k: point.silhouette for point in points if point.silhouette is not None}
    if len(widths) > 1:
        found["silhouette"] = max(widths, key=widths.__getitem__)
    if gap:
        found["gap"] = gap.vote
    return found
