"""Borders of any shape, measured by the links between near neighbours that they cut."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from coterie.analysis.distance.neighbours import nearest_rows
from coterie.analysis.distance.projection import principal_components
from coterie.analysis.distance.space import Space
from coterie.schemas.thresholds import LINKS


@dataclass(frozen=True)
class Cuts:
    ratios: np.ndarray
    """By pair of segments: the links that their border cuts, over those of a cut inside."""
    hollow: np.ndarray
    """By segment: its centre lies outside its mass, as a ring's does."""
    contrasts: np.ndarray
    """By pair: one is several times as dense as the other."""
    cut_share: float
    """The share of all links that join different segments."""


class Links:
    """Pairs of rows that are among each other's nearest neighbours."""

    def __init__(self, space: Space, neighbours: np.ndarray, distances: np.ndarray) -> None:
        n, count = neighbours.shape
        self._space, self._rank = space, count // 2
        starts, ends = np.repeat(np.arange(n), count), neighbours.ravel()
        mutual = (neighbours[ends] == starts[:, None]).any(axis=1) & (starts < ends)
        self._pairs, lengths = np.array([starts[mutual], ends[mutual]]), distances.ravel()[mutual]
        self._close = lengths <= distances[self._pairs, LINKS.closest - 1].min(axis=0)
        self._radii = distances[:, self._rank]
        # Levina and Bickel's (2004) estimate of the dimension that the rows fill.
        growth = np.log(self._radii[:, None] / distances[:, : self._rank]).mean()
        self.dimension = 1 / max(float(growth), 0.01)
        # Links are as common among sparse rows as dense ones, so each counts by the density at
        # both its ends: a bridge of stray rows then joins nothing.
        reach = np.maximum(self._radii[self._pairs].max(axis=0), lengths)
        self._weights = (reach / np.median(reach)) ** (
            -2 * min(self.dimension, LINKS.most_dimensions)
        )

    @classmethod
    def of(cls, space: Space) -> Links | None:
        """None where the rows are too few, or fill too many dimensions."""
        if len(space) < LINKS.fewest_rows:
            return None
        neighbours, distances = nearest_rows(space, min(LINKS.neighbours, len(space) // 5))
        links = cls(space, neighbours, np.maximum(distances.astype(float), 1e-12))
        return links if links.dimension <= LINKS.most_dimensions else None

    def cuts(self, labels: np.ndarray) -> Cuts:
        """What the borders of `labels` (n_rows,) sever; arrays by pair have shape (k, k)."""
        k, labels = labels.max() + 1, self._without_noise(labels)
        first, second = labels[self._pairs]
        shapes = [self._shape(labels == group) for group in range(k)]
        through, typical, hollow, straight = (np.array(part) for part in zip(*shapes, strict=True))

        def between(weights: np.ndarray | None) -> np.ndarray:
            totals = np.bincount(first * k + second, weights, k * k).reshape(k, k)
            return totals + totals.T

        # One more link on both sides keeps a few sparse rows from counting as cleanly cut off.
        one = np.minimum(typical, typical[:, None])
        ratios = (between(self._weights) + one) / (np.minimum(through, through[:, None]) + one)
        # A straight cut crosses a hollow shape twice.
        ratios *= np.where(hollow | hollow[:, None], 2, 1)
        is_curve = self.dimension < LINKS.curve_dimension
        ratios *= 2 if is_curve else 1
        # A segment with a neck of its own is still parted from one that no link reaches.
        sizes, crossing = np.bincount(labels), between(None)
        ratios = np.minimum(
            ratios, np.where(crossing, 1, np.minimum(sizes, sizes[:, None]) ** -0.5)
        )
        # A long, narrow gap is bridged by the farther neighbours but not by the closest.
        narrow = (between(self._close) + 1) / (LINKS.close_share * crossing + 1)
        # A link's weight goes as the square of density. A mere tail is densest at its border.
        contrasts = (np.maximum(typical, typical[:, None]) > LINKS.contrast**2 * one) & (ratios < 1)
        cut_share = float((first != second).mean())
        ratios = np.minimum(ratios, narrow).clip(max=1)
        # A chance gap cuts a curve nearly through, so between straight pieces the line decides.
        doubtful = is_curve & (crossing > 0) & straight & straight[:, None]
        ratios = np.where(doubtful, np.maximum(ratios, 2 * LINKS.gap_ratio), ratios)
        return Cuts(ratios, hollow, contrasts, cut_share)

    def _shape(self, members: np.ndarray) -> tuple[float, float, bool, bool]:
        """What a cut across a segment severs, its typical link, and if it is hollow or straight."""
        values = self._space.values
        centre = values[:, members].mean(axis=1, keepdims=True)
        along = principal_components(values[:, members])[1][-1]
        side = np.zeros(len(members))
        side[members] = np.where(along > np.median(along), 1, -1)
        through = self._weights[side[self._pairs].prod(axis=0) < 0].sum()
        own = self._weights[members[self._pairs].any(axis=0)]
        around = np.sort(Space(centre, self._space.metric).to(self._space)[0, members])
        hollow = around[: self._rank + 1][-1] > LINKS.hollow_radius * np.median(
            self._radii[members]
        )
        straight = along.var() >= LINKS.straight_share * values[:, members].var(axis=1).sum()
        return through, float(np.median(own)) if len(own) else 1, hollow, straight

    def _without_noise(self, labels: np.ndarray) -> np.ndarray:
        """Noise joins the nearest segment, or leaving a border's rows out would clear it."""
        noise = np.flatnonzero(labels < 0)
        labels = labels.copy()
        to_members = np.where(labels < 0, np.inf, self._space.matrix()[noise])
        labels[noise] = labels[to_members.argmin(axis=1)]
        return labels
