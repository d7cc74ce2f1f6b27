"""Does the table thin out between two segments?

Two views answer. Along the line between two centres, rows are counted in a sliding window; this
sees through noise columns. In a table of few dimensions, density is also read from the
neighbour graph; this follows any shape.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from coterie.analysis.agreement import group_sizes
from coterie.analysis.distances import NOMINAL, Space
from coterie.analysis.neighbours import nearest_rows

VALLEY = 0.75
"""The most that density at a border may be, against density inside."""
SURE = 3.0
"""The standard errors by which it must fall short."""
_WINDOWS = (0.2, 0.08)
_POSITIONS = np.linspace(-0.1, 1.1, 31)
_GRAPH_DIMENSIONS = 4
P = dict(veto=0.75, inside=0.5, neighbours=10, tube=0.9, dip=0.75, dipz=3.0, gz=10.0, gvalley=0.75)


@dataclass(frozen=True)
class Border:
    depth: float
    """Density at the border over density inside the thinner segment."""
    strength: float
    """The shortfall in standard errors."""
    dips: bool = False
    """Density sags between the centres by more than any one bell-shaped group allows."""

    @property
    def is_valley(self) -> bool:
        return self.depth < VALLEY and self.strength >= SURE

    @property
    def is_distinct(self) -> bool:
        return self.is_valley or self.dips


class Terrain:
    """A sample's density, with the gaps that mere rounding and coding leave filled in."""

    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        values, nominal = space.values.copy(), space.metric.kinds == NOMINAL
        self.space = space
        self._jitter = rng.random(values.shape)
        self._nominal = nominal
        self._coarse = space.metric.categorical.copy()
        for position, cells in enumerate(values):
            blank = np.isnan(cells)
            known = cells[~blank] if not blank.all() else np.zeros(1)
            cells[blank] = rng.choice(known, blank.sum())
            levels, which, counts = np.unique(cells, return_inverse=True, return_counts=True)
            if nominal[position]:
                # Rare levels are pooled, or they could be sorted to fit any segments.
                common = counts >= max(5, 0.01 * len(cells))
                cells[:] = (np.cumsum(common) * common)[which]
            elif len(levels) < 8 or counts.max() > 0.2 * len(cells) + 2:
                self._coarse[position] = True
            elif len(levels) < 0.9 * len(cells):
                steps = np.diff(levels)
                room = np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
                cells += (self._jitter[position] - 0.5) * (room * (counts > 1))[which]
        self.values = values
        indicators = [cells == np.unique(cells)[:, None] for cells in values[nominal]]
        self._flat = np.vstack([values[~nominal], *indicators])
        self.graph = None if self._coarse.any() else _Graph.of(Space(values, space.metric))

    def weakest_border(self, labels: np.ndarray) -> Border | None:
        """The least clear border; the search stops at the first that is not distinct."""
        sizes = group_sizes(labels)
        if len(sizes) < 2 or sizes.min() < 3:
            return None
        spanned, centres = self._span(labels, sizes)
        pairs = sorted(
            combinations(range(len(sizes)), 2),
            key=lambda pair: np.square(centres[pair[0]] - centres[pair[1]]).sum(),
        )
        passes = self.graph.passes(labels, len(sizes)) if self.graph else None
        borders = []
        for a, b in pairs:
            border = passes.border(a, b) if passes else None
            if border is None or not border.is_valley:
                tube = _tube(spanned, centres[a], centres[b], (labels == a) | (labels == b))
                line = _line_border(self._project(tube, labels[tube] == a, labels[tube] == b))
                bridged = passes is not None and passes.bridged(a, b)
                border = border if border and bridged else line
            if not border.is_distinct:
                return border
            borders.append(border)
        return min(borders, key=lambda border: (border.is_valley, border.strength))

    def _span(self, labels: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Rows and centres in the space that the centres span, where noise columns fall away."""
        members = (labels == np.arange(len(sizes))[:, None]).astype(float)
        centres = members @ self._flat.T / sizes[:, None]
        inside = labels >= 0
        spread = (self._flat[:, inside] - centres[labels[inside]].T).std(axis=1)
        spread = np.maximum(spread, np.maximum(0.1 * self._flat.std(axis=1), 1e-300))
        basis = np.linalg.qr(((centres[1:] - centres[0]) / spread).T)[0] / spread[:, None]
        return self._flat.T @ basis, centres @ basis

    def _project(self, rows: np.ndarray, in_a: np.ndarray, in_b: np.ndarray) -> np.ndarray:
        """Positions along the discriminant of two segments, whose centres land on 0 and 1."""
        if min(in_a.sum(), in_b.sum()) < 3:
            return np.empty(0)
        cells = self.values[:, rows]
        for position in np.flatnonzero(self._coarse):
            codes = cells[position]
            if self._nominal[position]:
                codes = codes.astype(int)
                a, b = (np.bincount(codes, side) / side.sum() + 0.02 for side in (in_a, in_b))
                codes = (b / a)[codes]
            # Ranks with ties in random order are uniform: no such column makes a valley alone.
            order = np.lexsort((self._jitter[position, rows], codes))
            cells[position, order] = np.arange(len(rows))
        a, b = cells[:, in_a], cells[:, in_b]
        mean_a, mean_b = a.mean(axis=1), b.mean(axis=1)
        spread = np.sqrt(np.maximum(a.var(axis=1) + b.var(axis=1), 1e-300))[:, None]
        cells = (cells - mean_a[:, None]) / np.maximum(spread, 1e-6 * cells.std(axis=1)[:, None])
        step = cells[:, in_b].mean(axis=1)
        # A row takes no part in its own line, or many columns would part any two halves.
        starts = -cells * (in_a / (in_a.sum() - 1))
        ends = step[:, None] + (step[:, None] - cells) * (in_b / (in_b.sum() - 1))
        along = ((cells - (starts + ends) / 2) * (ends - starts)).sum(axis=0)
        low, high = np.median(along[in_a]), np.median(along[in_b])
        return (along - low) / (high - low) if high > low else np.empty(0)


def _tube(rows: np.ndarray, start: np.ndarray, end: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Rows of any segment near the line: members alone would thin out at every corner."""
    offsets, direction = rows - start, end - start
    direction = direction / max(float(np.linalg.norm(direction)), 1e-300)
    aside = np.square(offsets).sum(axis=1) - np.square(offsets @ direction)
    return np.flatnonzero(aside <= np.quantile(aside[members], P["tube"]) + 1e-6)


def _line_border(along: np.ndarray) -> Border:
    along, found = np.sort(along), []
    between = (_POSITIONS > 0.15) & (_POSITIONS < 0.85)
    for window in _WINDOWS:
        counts = _count(along, _POSITIONS, window)
        peaks = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        # The root of a Poisson count has variance 1/4.
        shortfall = np.sqrt(2) * (np.sqrt(peaks) - np.sqrt(counts)) * between
        at = shortfall.argmax()
        depth = counts[at] / peaks[at] if shortfall[at] > 0 else 1
        found.append(Border(float(depth), float(shortfall[at])))
    best = max(found, key=lambda border: (border.is_valley, border.strength))
    start, middle, end = _count(along, np.array([0, 0.5, 1]), 0.2) + 0.5
    sag = np.log(np.sqrt(start * end) / middle)
    error = np.sqrt(0.25 / start + 1 / middle + 0.25 / end)
    dips = sag > -np.log(P["dip"]) and sag > P["dipz"] * error and middle < 1.5 * min(start, end)
    return Border(best.depth, best.strength, bool(dips))


def _count(ordered: np.ndarray, at: np.ndarray, window: float) -> np.ndarray:
    return np.searchsorted(ordered, at + window) - np.searchsorted(ordered, at - window)


@dataclass(frozen=True)
class _Graph:
    neighbours: np.ndarray
    log_density: np.ndarray

    @classmethod
    def of(cls, space: Space) -> _Graph | None:
        count = int(P["neighbours"])
        if len(space) < 5 * count or len(space.values) > 20:
            return None
        neighbours, distances = nearest_rows(space, count)
        radii = np.log(np.maximum(distances.astype(float), 1e-12))
        # Levina and Bickel's (2004) estimate of the dimension that the rows fill.
        dimension = 1 / max(float((radii[:, -1:] - radii[:, :-1]).mean()), 1e-9)
        if dimension > _GRAPH_DIMENSIONS:
            return None
        return cls(neighbours, -dimension * radii[:, count // 2 :].mean(axis=1))

    def passes(self, labels: np.ndarray, k: int) -> _Passes:
        starts = np.repeat(np.arange(len(labels)), self.neighbours.shape[1])
        ends = self.neighbours.ravel()
        crossing = labels[starts] != labels[ends]
        starts, ends = starts[crossing], ends[crossing]
        saddles = np.full((k + 1, k + 1), -np.inf)
        heights = np.minimum(self.log_density[starts], self.log_density[ends])
        np.maximum.at(saddles, (labels[starts], labels[ends]), heights)
        saddles = np.maximum(saddles, saddles.T)
        # Noise may lie in the way, and a path can lead through it.
        saddles = np.maximum(saddles, np.minimum(saddles[-1], saddles[-1][:, None]))
        levels = [
            np.quantile(self.log_density[labels == group], [P["inside"], P["veto"]])
            for group in range(k)
        ]
        return _Passes(saddles, np.array(levels), group_sizes(labels))


@dataclass(frozen=True)
class _Passes:
    """The densest way from each segment into each other."""

    saddles: np.ndarray
    levels: np.ndarray
    sizes: np.ndarray

    def border(self, a: int, b: int) -> Border:
        drop = float(min(self.levels[a, 0], self.levels[b, 0]) - self.saddles[a, b])
        depth = min(float(np.exp(-drop)), 1)
        most = np.sqrt(2 * min(self.sizes[a], self.sizes[b]))
        return Border(depth, float(np.clip(drop * P["gz"], 0, most)))

    def bridged(self, a: int, b: int) -> bool:
        """A bend in one group leaves the straight line between its parts empty."""
        return bool(self.saddles[a, b] >= min(self.levels[a, 1], self.levels[b, 1]))
