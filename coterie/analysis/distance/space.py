"""Every distance, as one kernel that fills a tile. Matrices and searches are built from tiles."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numba import njit

from coterie.analysis.distance.places import coordinates
from coterie.analysis.distance.registry import DistanceDefinition, definition_of
from coterie.analysis.threads import in_threads, spans
from coterie.schemas.model import Preparation
from coterie.spec.method import Distance

# Where gaps are not squared, the three coordinates of a PLACE have one gap: the line between them.
PLACE, SQUARED, ABSOLUTE, NOMINAL, ASYMMETRIC = range(-1, 4)
_CATEGORY_KINDS = {"nominal": NOMINAL, "asymmetric": ASYMMETRIC}


@dataclass(frozen=True)
class Metric:
    """A distance, with the way it compares each column and the column's weight."""

    name: Distance
    kinds: np.ndarray
    weights: np.ndarray
    no_overlap: float = 1.0
    places: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """The positions of each three columns whose kind is PLACE."""
    importances: np.ndarray | None = None
    """The weights that the spec gave, without the distance's own balancing; all 1 if None."""

    @classmethod
    def of(cls, preparation: Preparation) -> Metric:
        distance, columns = definition_of(preparation.distance), preparation.columns
        usual = SQUARED if distance.squared else ABSOLUTE
        kinds = [_CATEGORY_KINDS.get(c.type, usual) if distance.mixed else usual for c in columns]
        weighed = [*columns, *(columns[place.latitude] for place in preparation.places)]
        weights, importances = np.array([(c.weight, c.importance) for c in weighed], float).T.copy()
        every = np.array(kinds + [usual] * len(preparation.places))
        places = coordinates(preparation)[: 0 if distance.squared else None]
        every[places] = PLACE
        return cls(
            preparation.distance, every, weights, preparation.no_overlap, places, importances
        )

    @property
    def distance(self) -> DistanceDefinition:
        return definition_of(self.name)

    def only(self, columns: np.ndarray) -> Metric:
        """`columns` are rising positions, with all or none of each place's."""
        places = np.searchsorted(columns, self.places[np.isin(self.places[:, 0], columns)])
        importances = None if self.importances is None else self.importances[columns]
        kinds, weights = self.kinds[columns], self.weights[columns]
        return replace(self, kinds=kinds, weights=weights, places=places, importances=importances)

    def terms(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """What each column adds to the sum of gaps between paired rows; 0 where it is blank.

        The three arrays have shape (n_columns, n_pairs).
        """
        gaps = np.nan_to_num(np.abs(left - right))
        gaps[self.kinds == NOMINAL] = gaps[self.kinds == NOMINAL] > 0
        gaps[self.kinds <= SQUARED] **= 2
        for place in self.places:
            gaps[place] /= np.sqrt(np.maximum(gaps[place].sum(axis=0), 1e-300))
        return gaps * self.weights[:, None]

    @property
    def categorical(self) -> np.ndarray:
        return self.kinds >= NOMINAL


class Space:
    """Prepared rows with their distance.

    Parameters
    ----------
    values : ndarray of shape (n_columns, n_rows)
        Column-major, so that kernels run along rows in vector registers. NaN is a blank.
    """

    def __init__(self, values: np.ndarray, metric: Metric) -> None:
        self.values = np.require(values, np.float64, ["C", "W"])
        self.metric = metric
        self.blank = np.isnan(self.values.sum(axis=1))
        self._matrix: np.ndarray | None = None
        self._centred: tuple[np.ndarray, np.ndarray] | None = None
        self._matrix_lock, self._centred_lock = threading.Lock(), threading.Lock()

    @classmethod
    def euclidean(cls, values: np.ndarray) -> Space:
        return cls(values, Metric("euclidean", np.full(len(values), SQUARED), np.ones(len(values))))

    @property
    def has_means(self) -> bool:
        """A group's mean is the point that is nearest to its rows, in squared distance."""
        return self.metric.distance.squared and not self.blank.any()

    def __len__(self) -> int:
        return self.values.shape[1]

    def __reduce__(self) -> tuple[Any, ...]:
        # The matrix is quicker to fill again than to send to another process.
        return Space, (self.values, self.metric)

    def take(self, rows: np.ndarray) -> Space:
        return Space(self.values.take(rows, axis=1), self.metric)

    def head(self, count: int) -> Space:
        """The first rows. A study keeps its rows shuffled, so these are a random sample."""
        return self if count >= len(self) else Space(self.values[:, :count], self.metric)

    def only(self, columns: np.ndarray) -> Space:
        return Space(self.values[columns], self.metric.only(columns))

    def tile(self, rows: slice, other: Space, across: slice) -> np.ndarray:
        """Distances from `rows` of this space (down) to rows of `other` (across).

        Gower follows R's `daisy` (Kaufman and Rousseeuw 1990). A pair skips the columns in which
        either row is blank, and the other distances scale up to all columns as R's `dist` does.
        """
        out = np.empty((rows.stop - rows.start, across.stop - across.start))
        metric = self.metric
        _fill(
            self.values, rows.start, other.values, across.start, metric.kinds, metric.weights,
            metric.places, self.blank | other.blank, metric.distance.mixed,
            float(metric.no_overlap), out,
        )  # fmt: skip
        return out

    def to(self, other: Space) -> np.ndarray:
        """All distances, with shape (len(self), len(other))."""
        return self.tile(slice(0, len(self)), other, slice(0, len(other)))

    def matrix(self) -> np.ndarray:
        """All distances in float32, kept for later calls: 4 n² bytes."""
        with self._matrix_lock:
            if self._matrix is None:
                matrix = np.empty((len(self), len(self)), np.float32)

                def fill(rows: slice) -> None:
                    for part in spans(rows.stop - rows.start, 32):
                        band = slice(rows.start + part.start, rows.start + part.stop)
                        matrix[band] = self.tile(band, self, slice(0, len(self)))

                in_threads(fill, spans(len(self), 1024))
                np.fill_diagonal(matrix, 0)
                self._matrix = matrix
            return self._matrix

    def centred(self) -> tuple[np.ndarray, np.ndarray]:
        """The column means, and the values less them: float32 is precise only near zero."""
        with self._centred_lock:
            if self._centred is None:
                means, values = self.values.mean(axis=1), np.empty(self.values.shape, np.float32)
                self._centred = means, np.subtract(self.values, means[:, None], out=values)
            return self._centred

    def condensed(self) -> np.ndarray:
        """The upper triangle in float64, in SciPy's order: 4 n² bytes."""
        n = len(self)
        out = np.empty(n * (n - 1) // 2)
        end = 0
        for rows in spans(n, 32):
            for offset, line in enumerate(self.tile(rows, self, slice(rows.start, n))):
                start, end = end, end + len(line) - offset - 1
                out[start:end] = line[offset + 1 :]
        return out


@dataclass(frozen=True)
class Nearest:
    point: np.ndarray
    distance: np.ndarray
    rival: np.ndarray
    """The distance to the nearest point of any other group; infinite if there is none."""


def nearest(space: Space, points: Space, groups: np.ndarray) -> Nearest:
    """Find each row's nearest point, in bounded memory. Ties go to the earlier point.

    `groups` has shape (n_points,), and each array of the answer (n_rows,).
    """
    found = Nearest(np.zeros(len(space), np.int32), *np.full((2, len(space)), np.inf))
    groups = np.array(groups, np.int64)

    def search(piece: slice) -> None:
        for rows in tiles[piece]:
            best = found.point[rows], found.distance[rows], found.rival[rows]
            for some in spans(len(points), 64):
                _keep_nearest(points.tile(some, space, rows), some.start, groups, *best)

    tiles = spans(len(space), 2048)
    in_threads(search, spans(len(tiles), 8))
    return found


@njit(cache=True, nogil=True, error_model="numpy")
def _fill(
    left: np.ndarray, top: int, right: np.ndarray, first: int, kinds: np.ndarray,
    weights: np.ndarray, places: np.ndarray, blank: np.ndarray, average: bool, no_overlap: float,
    out: np.ndarray,
) -> None:  # fmt: skip
    height, width = out.shape
    total_weight, uneven = 0.0, False
    for j in range(len(kinds)):
        total_weight += 0.0 if kinds[j] == PLACE else weights[j]
        uneven = uneven or blank[j] or kinds[j] == ASYMMETRIC
    for place in places:
        total_weight += weights[place[0]]
    step = 512
    # Counting what a pair skips, rather than what it shares, gives the same bits whether or not
    # other rows of the batch have blanks.
    skipped = np.empty(step)
    for start in range(0, width, step):
        size = min(step, width - start)
        for i in range(height):
            total = out[i, start : start + size]
            for c in range(size):
                total[c] = 0.0
                skipped[c] = 0.0
            for j in range(len(kinds)):
                a, kind, weight = left[j, top + i], kinds[j], weights[j]
                b = right[j, first + start : first + start + size]
                if kind == PLACE:
                    continue
                # Each loop has one kind and no branch, so that it runs in vector registers.
                if a != a:
                    for c in range(size):
                        skipped[c] += weight
                elif kind == ASYMMETRIC:
                    for c in range(size):
                        gap, counts = weight * abs(a - b[c]), a + b[c] > 0
                        total[c] += gap if counts else 0.0
                        skipped[c] += 0.0 if counts else weight
                elif blank[j]:
                    squared, nominal = kind == SQUARED, kind == NOMINAL
                    for c in range(size):
                        gap = abs(a - b[c])
                        counts = gap == gap
                        gap = gap * gap if squared else gap
                        gap = weight if nominal & (gap > 0) else weight * gap
                        total[c] += gap if counts else 0.0
                        skipped[c] += 0.0 if counts else weight
                elif kind == SQUARED:
                    for c in range(size):
                        total[c] += (a - b[c]) * (a - b[c])
                elif kind == ABSOLUTE:
                    for c in range(size):
                        total[c] += weight * abs(a - b[c])
                else:
                    for c in range(size):
                        total[c] += weight if a != b[c] else 0.0
            for place in places:
                weight = weights[place[0]]
                for c in range(size):
                    square = 0.0
                    for j in place:
                        square += (left[j, top + i] - right[j, first + start + c]) ** 2
                    total[c] += weight * np.sqrt(square) if square == square else 0.0
                    skipped[c] += 0.0 if square == square else weight
            if average or uneven:
                scale = 1.0 if average else total_weight
                empty = no_overlap * no_overlap if kinds[0] == SQUARED else no_overlap
                for c in range(size):
                    counted = total_weight - skipped[c]
                    total[c] = total[c] * (scale / counted) if counted > 1e-9 else empty
            if kinds[0] == SQUARED:
                for c in range(size):
                    total[c] = np.sqrt(total[c])


@njit(cache=True, nogil=True)
def _keep_nearest(
    tile: np.ndarray, first: int, groups: np.ndarray, point: np.ndarray, distance: np.ndarray,
    rival: np.ndarray,
) -> None:  # fmt: skip
    for i in range(len(tile)):
        line, group = tile[i], groups[first + i]
        for c in range(len(line)):
            if line[c] < rival[c]:
                other = groups[point[c]] != group
                if line[c] < distance[c]:
                    if other:
                        rival[c] = distance[c]
                    point[c], distance[c] = first + i, line[c]
                elif other:
                    rival[c] = line[c]
