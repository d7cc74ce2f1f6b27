"""k-means: k-means++ starts, Lloyd's steps, and Hartigan's single moves on small tables."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from coterie.analysis.algorithms.base import Fit, Method, generators_by_k, only_labels
from coterie.analysis.distance.space import Space, nearest
from coterie.analysis.models.prototypes import one_point_each
from coterie.schemas.model import Rule

# Above this many rows, single moves gain less than a start's own scatter.
_SINGLE_MOVES_UP_TO = 1000
_ROUGH, _FINE = 2e-4, 1e-5
_BLOCK = 256


@dataclass(frozen=True)
class KMeans(Method):
    starts: int = 25
    tolerance: float = 0.0
    """The best start ends when a step gains less than this share of the objective."""

    algorithm = "kmeans"
    family = "k-means"
    textbook = True
    seeded = True
    centred = True
    quadratic = False
    compact = True

    def unsuitable(self, space: Space) -> str | None:
        if not space.metric.distance.squared:
            return f"it needs the Euclidean distance, and this study uses {space.metric.name}"
        return "it needs a value in every cell" if space.blank.any() else None

    def fit(self, space: Space, ks: Sequence[int], rng: np.random.Generator) -> list[Fit]:
        middle, values = space.centred()
        rng_for = generators_by_k(rng)
        fits = [self._label(space, self._best_start(values, k, rng_for(k)) + middle) for k in ks]
        return [fit for fit, k in zip(fits, ks, strict=True) if fit.k == k]

    def _best_start(self, values: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
        _, best, labels = min(_runs(values, k, self.starts, rng), key=lambda run: run[0])
        if self.starts > 1:
            _lloyd(values, best, labels, self.tolerance)
        return best

    def _label(self, space: Space, centres: np.ndarray) -> Fit:
        found = nearest(space, Space(centres.T, space.metric), np.arange(len(centres)))
        used, labels = np.unique(found.point, return_inverse=True)
        objective = float(np.square(found.distance).sum())
        return Fit(self, labels, objective, {"starts": self.starts}, centres[used])

    def quick(self) -> Method:
        return KMeans(min(self.starts, 2), _FINE)

    def extend(self, fit: Fit, sample: Space, everything: Space) -> Fit:
        if len(everything) == len(sample):
            return fit
        middle, values = everything.centred()
        centres = fit.state - middle
        # Most of the way is gone on a tenth of the rows, so few passes touch them all.
        for rows in (100_000, len(everything)) if len(everything) > 200_000 else (len(everything),):
            part = np.ascontiguousarray(values[:, :rows])
            objective = _lloyd(part, centres, np.empty(rows, np.int32), _FINE)
        polished = self._label(sample, centres + middle)
        return replace(polished, objective=objective) if polished.k == fit.k else fit

    def refit(self, fit: Fit, space: Space, rng: np.random.Generator) -> np.ndarray:
        return only_labels(KMeans(min(self.starts, 10)).fit(space, [fit.k], rng), space)

    def rule(self, fit: Fit, sample: Space) -> Rule:
        return one_point_each("centres", fit.state.T)


def rough_fits(space: Space, k: int, starts: int, rng: np.random.Generator) -> list[np.ndarray]:
    """The labels (n_rows,) that each random start leads to, for other methods to start from."""
    return [labels for _, _, labels in _runs(space.centred()[1], k, starts, rng)]


def _runs(
    values: np.ndarray, k: int, starts: int, rng: np.random.Generator
) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """Each start's objective, centres and labels."""
    small = values.shape[1] <= _SINGLE_MOVES_UP_TO
    rows = np.ascontiguousarray(values.T) if small else values
    for draws in rng.random((starts, k, 2)):
        centres, labels = _kmeans_plus_plus(values, draws), np.empty(values.shape[1], np.int32)
        objective = _lloyd(values, centres, labels, _ROUGH)
        yield _move_singly(rows, centres, labels) if small else objective, centres, labels


@njit(cache=True, nogil=True, fastmath=True)
def _squares_to(values: np.ndarray, start: int, centre: np.ndarray, out: np.ndarray) -> None:
    for c in range(len(out)):
        out[c] = 0
    stop, fours = start + len(out), len(values) // 4 * 4
    # Four columns at a time, since reading and writing `out` costs more than the arithmetic.
    for j in range(0, fours, 4):
        w, x = values[j, start:stop], values[j + 1, start:stop]
        y, z = values[j + 2, start:stop], values[j + 3, start:stop]
        at_w, at_x = np.float32(centre[j]), np.float32(centre[j + 1])
        at_y, at_z = np.float32(centre[j + 2]), np.float32(centre[j + 3])
        for c in range(len(out)):
            p, q, r, s = w[c] - at_w, x[c] - at_x, y[c] - at_y, z[c] - at_z
            out[c] += p * p + q * q + r * r + s * s
    for j in range(fours, len(values)):
        cells, at = values[j, start:stop], np.float32(centre[j])
        for c in range(len(out)):
            out[c] += (cells[c] - at) * (cells[c] - at)


@njit(cache=True, nogil=True, fastmath=True)
def _kmeans_plus_plus(values: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Greedy k-means++ (Arthur and Vassilvitskii 2007), from uniform `draws`: k by tries."""
    width, n = values.shape
    centres, tried = np.empty((len(draws), width)), np.empty(width)
    closest, squares = np.empty(n, np.float32), np.empty(n, np.float32)
    for i in range(n):
        closest[i] = 1
    total = float(n)
    for group in range(len(draws)):
        lowest = 1e300
        for attempt in range(draws.shape[1] if group else 1):
            row, left = 0, draws[group, attempt] * total - closest[0]
            while left >= 0 and row < n - 1:
                row += 1
                left -= closest[row]
            for j in range(width):
                tried[j] = values[j, row]
            _squares_to(values, 0, tried, squares)
            cost = 0.0
            for i in range(n):
                cost += min(squares[i], closest[i])
            if cost < lowest:
                lowest = cost
                for j in range(width):
                    centres[group, j] = tried[j]
        _squares_to(values, 0, centres[group], squares)
        total = 0.0
        for i in range(n):
            closest[i] = min(squares[i], closest[i]) if group else squares[i]
            total += closest[i]
    return centres


@njit(cache=True, nogil=True, fastmath=True)
def _lloyd(values: np.ndarray, centres: np.ndarray, labels: np.ndarray, tolerance: float) -> float:
    """Move `centres` until the objective gains less than `tolerance`; return its last value."""
    width, n = values.shape
    sums, sizes = np.zeros(centres.shape), np.zeros(len(centres))
    squares, closest = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    chosen = np.empty(_BLOCK, np.int32)
    previous = objective = 1e300
    for step in range(300):
        objective, moved = 0.0, 0
        for start in range(0, n, _BLOCK):
            size = min(_BLOCK, n - start)
            _squares_to(values, start, centres[0], closest[:size])
            for c in range(size):
                chosen[c] = 0
            for group in range(1, len(centres)):
                _squares_to(values, start, centres[group], squares[:size])
                for c in range(size):
                    chosen[c] = group if squares[c] < closest[c] else chosen[c]
                    closest[c] = min(squares[c], closest[c])
            for c in range(size):
                objective += closest[c]
            for c in range(size):
                old, new = labels[start + c], chosen[c]
                if step == 0 or old != new:
                    moved += 1
                    labels[start + c] = new
                    sizes[new] += 1
                    for j in range(width):
                        sums[new, j] += values[j, start + c]
                    if step:
                        sizes[old] -= 1
                        for j in range(width):
                            sums[old, j] -= values[j, start + c]
        for group in range(len(centres)):
            if sizes[group]:
                for j in range(width):
                    centres[group, j] = sums[group, j] / sizes[group]
        if moved == 0 or previous - objective < tolerance * objective:
            break
        previous = objective
    return objective


@njit(cache=True, nogil=True, fastmath=True)
def _move_singly(rows: np.ndarray, centres: np.ndarray, labels: np.ndarray) -> float:
    """Move any row whose move lowers the objective (Hartigan and Wong 1979)."""
    n, width = rows.shape
    sizes = np.zeros(len(centres))
    for i in range(n):
        sizes[labels[i]] += 1
    objective = 0.0
    for _ in range(30):
        objective, moved = 0.0, False
        for i in range(n):
            old = new = labels[i]
            saving, lowest = 0.0, 1e300
            for group in range(len(centres)):
                square = 0.0
                for j in range(width):
                    square += (rows[i, j] - centres[group, j]) ** 2
                cost = square * sizes[group] / (sizes[group] + 1)
                if group == old:
                    objective += square
                    saving = square * sizes[old] / (sizes[old] - 1) if sizes[old] > 1 else 0.0
                elif cost < lowest:
                    new, lowest = group, cost
            if lowest < saving * (1 - 1e-6):
                moved, labels[i] = True, new
                sizes[old] -= 1
                sizes[new] += 1
                for j in range(width):
                    centres[old, j] -= (rows[i, j] - centres[old, j]) / sizes[old]
                    centres[new, j] += (rows[i, j] - centres[new, j]) / sizes[new]
        if not moved:
            break
    return objective
