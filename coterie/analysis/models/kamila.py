"""KAMILA's rule (Foss and others 2016): a density of the radius, times each level's share."""

from collections.abc import Iterable
from functools import reduce

import numpy as np

from coterie.analysis.models.base import Scorer
from coterie.analysis.models.sql import Query, add, number
from coterie.schemas.model import KamilaRule


class KamilaScorer(Scorer[KamilaRule]):
    """A radius is scaled up for blank numbers. Blank and unseen levels favour no group."""

    def _squares(self, values: np.ndarray, at: int) -> np.ndarray:
        gaps = (values[at] - self.points.values[at, :, None]) * self.metric.weights[at]
        return np.fmax(np.square(gaps), 0)

    def _radial_scores(self, values: np.ndarray) -> np.ndarray:
        numeric = np.flatnonzero(~self.metric.categorical)
        total = reduce(np.add, (self._squares(values, at) for at in numeric.tolist()))
        shared = np.maximum((~np.isnan(values[numeric])).sum(axis=0), 1)
        radii = np.sqrt(total * (len(numeric) / shared))
        return np.interp(radii, self.rule.radii, self.rule.log_density)

    def _level_scores(self, values: np.ndarray, at: int) -> np.ndarray:
        padded = np.array([[*shares, 0.0] for shares in self.rule.log_shares[at]])
        known = (values[at] >= 0) & (values[at] < padded.shape[1])
        return padded.take(np.where(known, values[at], -1).astype(int), axis=1)

    def scores(self, values: np.ndarray) -> np.ndarray:
        levels = (self._level_scores(values, at) for at in self.rule.log_shares)
        return sum(levels, self._radial_scores(values))

    def explain(self, row: np.ndarray, pair: np.ndarray) -> np.ndarray:
        def lead(scores: np.ndarray) -> float:
            return scores[pair[0], 0] - scores[pair[1], 0]

        # The numeric columns act through one radius, so they share its lead as they make it up.
        parts = np.array([lead(self._squares(row, at)) for at in range(len(row))])
        parts *= lead(self._radial_scores(row)) / (parts[~self.metric.categorical].sum() or 1)
        for at in self.rule.log_shares:
            parts[at] = lead(self._level_scores(row, at))
        return parts

    def sql(self, query: Query, ids: list[int]) -> str:
        rule, numeric = self.rule, np.flatnonzero(~self.metric.categorical)
        means = [
            [id, *point] for id, point in zip(ids, self.points.values[numeric].T, strict=False)
        ]
        query.join_points(["id", *(f"mean_{at}" for at in numeric)], means)
        squares, known = [], []
        for at in numeric:
            gap = f"(({query.cells[at]} - mean_{at}) * {number(self.metric.weights[at])})"
            squares.append(f"COALESCE({gap} * {gap}, 0)")
            known.append(f"CASE WHEN {query.cells[at]} IS NULL THEN 0 ELSE 1 END")
        scale = f"{len(numeric)} / COALESCE(NULLIF({add(known)}, 0), 1)"
        radius = f"SQRT(({add(squares)}) * ({scale})) AS radius"
        categories = [query.cells[at] for at in rule.log_shares]
        query.carry("radii", ["row_key", "point", "id", radius, *categories])
        shares = map(_share_sql, categories, rule.log_shares.values())
        query.best_point(f"-({add([self._density_sql(), *shares])})", ["id"])
        return "CAST(id AS INTEGER)"

    def _density_sql(self) -> str:
        """`np.interp` of the log density at `radius`."""
        radii, heights = (list(map(number, v)) for v in (self.rule.radii, self.rule.log_density))
        slopes = np.diff(self.rule.log_density) / np.diff(self.rule.radii)
        pieces = " ".join(
            f"WHEN radius < {radii[n + 1]} THEN {slope} * (radius - {radii[n]}) + {heights[n]}"
            for n, slope in enumerate(map(number, slopes))
        )
        return f"CASE WHEN radius < {radii[0]} THEN {heights[0]} {pieces} ELSE {heights[-1]} END"

    def levels(self, position: int) -> set[float | None]:
        return set(range(len(self.rule.log_shares.get(position, [[]])[0])))


def _share_sql(cell: str, log_shares: list[list[float]]) -> str:
    def by_position(subject: str, results: Iterable[str]) -> str:
        cases = " ".join(f"WHEN {n} THEN {result}" for n, result in enumerate(results))
        return f"CASE {subject} {cases} ELSE 0 END"

    return by_position("point", (by_position(cell, map(number, own)) for own in log_shares))
