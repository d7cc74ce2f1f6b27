"""Partitioning around medoids (Kaufman and Rousseeuw 1990), on any distance.

One sweep prices every swap at once, as in Schubert and Rousseeuw's FastPAM (2021). A small table
takes the best swap, as R does. On a large one a sweep is dear, so it yields a shortlist of swaps,
which is used up before the next. Either way the search ends only when no swap at all gains.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from coterie.analysis.algorithms.base import Fit, Method, generators_by_k, only_labels
from coterie.analysis.distance.neighbours import smallest
from coterie.analysis.distance.space import Space, nearest
from coterie.analysis.models.prototypes import one_point_each
from coterie.analysis.threads import in_threads
from coterie.schemas.model import Rule

_AS_IN_R_UP_TO = 512
_SHORTLIST = 24
_SCREENING_ROWS = 500


@dataclass(frozen=True)
class Pam(Method):
    random_starts: int = 4
    """Beside R's start, on a large table, where one search can end 2% above the best."""

    algorithm = "pam"
    family = "PAM"
    textbook = True
    seeded = True
    centred = True
    compact = True

    def fit(self, space: Space, ks: Sequence[int], rng: np.random.Generator) -> list[Fit]:
        # BUILD adds one medoid at a time, so its first k are the same whatever the largest k.
        matrix, rng_for = space.matrix(), generators_by_k(rng)
        built, is_large = _build(matrix, max(ks)), len(space) > _AS_IN_R_UP_TO

        def search(k: int) -> list[Fit]:
            starts, rng = [np.array(built[:k])], rng_for(k)
            for _ in range(self.random_starts if is_large else 0):
                starts.append(rng.choice(len(space), k, replace=False))
            return self._best_from(space, starts)

        return [fit for fits in (in_threads if is_large else map)(search, ks) for fit in fits]

    def quick(self) -> Method:
        return Pam(0)

    def refit(self, fit: Fit, space: Space, rng: np.random.Generator) -> np.ndarray:
        return only_labels(Pam(min(self.random_starts, 1)).fit(space, [fit.k], rng), space)

    def reseed(self, fit: Fit, sample: Space, rng: np.random.Generator) -> list[Fit]:
        return self._best_from(sample, [rng.choice(len(sample), fit.k, replace=False)])

    def _best_from(self, space: Space, starts: list[np.ndarray]) -> list[Fit]:
        """Each start goes as far as sweeps over some of the rows lead, and the best to the end."""
        matrix, step = space.matrix(), -(-len(space) // _SCREENING_ROWS)
        if len(space) > _AS_IN_R_UP_TO:
            starts = [_swap(matrix, start, step) for start in starts]
        medoids = _swap(matrix, min(starts, key=lambda m: matrix[m].min(axis=0).sum(dtype=float)))
        found = nearest(space, space.take(medoids), np.arange(len(medoids)))
        if len(np.unique(found.point)) < len(medoids):
            return []
        return [Fit(self, found.point, float(found.distance.sum()), state=medoids)]

    def rule(self, fit: Fit, sample: Space) -> Rule:
        return one_point_each("medoids", sample.values[:, fit.state])


def medoids_of(matrix: np.ndarray, k: int) -> np.ndarray:
    """The positions of k medoids, by BUILD and SWAP on distances of shape (n_rows, n_rows)."""
    return _swap(matrix, np.array(_build(matrix, k)))


def _build(matrix: np.ndarray, k: int) -> list[int]:
    medoids = [int(matrix.sum(axis=1).argmin())]
    closest = matrix[medoids[0]]
    while len(medoids) < k:
        costs = _costs_if_added(matrix, closest)
        costs[medoids] = np.inf
        medoids.append(int(costs.argmin()))
        closest = np.minimum(closest, matrix[medoids[-1]])
    return medoids


def _swap(matrix: np.ndarray, medoids: np.ndarray, step: int = 1) -> np.ndarray:
    """Sweeps price the swaps on every `step`-th row, but a swap must gain on all rows."""
    n, k = len(matrix), len(medoids)
    own, first, second = np.empty(n, np.int32), np.empty(n, np.float32), np.empty(n, np.float32)
    cost, swept_at = _two_nearest(matrix, medoids, own, first, second), np.inf
    while cost < swept_at:
        swept_at, changes = cost, np.zeros((k + 1, n), np.float32)
        _price_swaps(matrix, step, own, first, second, changes)
        leaving, joining = _shortlist(changes[:-1] + changes[-1])
        while True:
            best = _changes_if_swapped(matrix, leaving, joining, own, first, second).argmin()
            tried = medoids.copy()
            tried[leaving[best]] = joining[best]
            # The prices are float32 sums, so the exact cost has the last word.
            if (exact := _two_nearest(matrix, tried, own, first, second)) >= cost * (1 - 1e-9):
                break
            medoids, cost = tried, exact
        _two_nearest(matrix, medoids, own, first, second)
    return medoids


def _shortlist(prices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The medoid that leaves and the row that joins in the best swaps, by prices (k, n_rows)."""
    k, n = prices.shape
    if n <= _AS_IN_R_UP_TO:
        return np.divmod([prices.argmin()], n)
    return np.repeat(np.arange(k), _SHORTLIST), smallest(prices, _SHORTLIST).ravel()


@njit(cache=True, nogil=True, fastmath=True)
def _changes_if_swapped(
    matrix: np.ndarray, leaving: np.ndarray, joining: np.ndarray, own: np.ndarray,
    first: np.ndarray, second: np.ndarray,
) -> np.ndarray:  # fmt: skip
    costs, left = np.empty(len(joining)), np.empty_like(first)
    for swap in range(len(joining)):
        if swap == 0 or leaving[swap] != leaving[swap - 1]:
            for c in range(len(left)):
                left[c] = second[c] if own[c] == leaving[swap] else first[c]
        line, cost = matrix[joining[swap]], np.float32(0)
        for c in range(len(line)):
            cost += min(line[c], left[c]) - first[c]
        costs[swap] = cost
    return costs


@njit(cache=True, nogil=True, fastmath=True)
def _costs_if_added(matrix: np.ndarray, closest: np.ndarray) -> np.ndarray:
    costs = np.empty(len(matrix))
    for row in range(len(matrix)):
        line, cost = matrix[row], np.float32(0)
        for c in range(len(line)):
            cost += min(line[c], closest[c])
        costs[row] = cost
    return costs


@njit(cache=True, nogil=True)
def _two_nearest(
    matrix: np.ndarray, medoids: np.ndarray, own: np.ndarray, first: np.ndarray, second: np.ndarray
) -> float:
    cost = 0.0
    for row in range(len(matrix)):
        own[row], first[row], second[row] = 0, 1e30, 1e30
        for group in range(len(medoids)):
            distance = matrix[medoids[group], row]
            if distance < first[row]:
                own[row], first[row], second[row] = group, distance, first[row]
            elif distance < second[row]:
                second[row] = distance
        cost += first[row]
    return cost


@njit(cache=True, nogil=True, fastmath=True)
def _price_swaps(
    matrix: np.ndarray, step: int, own: np.ndarray, first: np.ndarray, second: np.ndarray,
    changes: np.ndarray,
) -> None:  # fmt: skip
    """Add to the last line each candidate's gain, and to line m what losing medoid m then costs."""
    gains = changes[-1]
    for row in range(0, len(matrix), step):
        line, losses = matrix[row], changes[own[row]]
        near, far = first[row], second[row]
        for c in range(len(line)):
            kept = min(line[c], near)
            gains[c] += kept - near
            losses[c] += min(line[c], far) - kept
