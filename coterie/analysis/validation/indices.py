"""Silhouette and Dunn for many labellings in one pass over the distances, and sums of squares."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit

from coterie.analysis.distance.space import Space
from coterie.analysis.threads import in_threads, spans
from coterie.analysis.validation.agreement import group_sizes

_TILE = 256


@dataclass(frozen=True)
class Score:
    """Noise takes no part. With fewer than two groups there is no silhouette and no Dunn."""

    widths: np.ndarray
    """Each row's silhouette (Rousseeuw 1987): 0 for a row alone in its group, NaN for noise."""
    separation: float
    diameter: float

    @property
    def silhouette(self) -> float | None:
        known = self.widths[~np.isnan(self.widths)]
        return float(known.mean()) if len(known) else None

    @property
    def dunn(self) -> float | None:
        defined = self.diameter > 0 and np.isfinite(self.separation)
        return self.separation / self.diameter if defined else None


def score(space: Space, labellings: Sequence[np.ndarray]) -> list[Score]:
    """Silhouette (Rousseeuw 1987) and Dunn (1974) of each labelling (n_rows,), in linear memory.

    Rows are sorted by their labels, so each labelling reads a running total of distances only
    where its label changes.
    """
    stacked = np.array(labellings, np.int32)
    order = np.lexsort(stacked[np.argsort(-stacked.max(axis=1), kind="stable")])
    labels = np.ascontiguousarray(stacked[:, order].T)
    space = space.take(order)
    n, count = labels.shape
    sizes = [group_sizes(labelling) for labelling in stacked]
    offsets = np.cumsum([0] + [len(size) for size in sizes])
    widths = np.full((count, n), np.nan)

    def scan(blocks: list[slice]) -> np.ndarray:
        extremes = np.array([np.full(count, np.inf), np.zeros(count)])
        for across in blocks:
            sums = np.zeros((offsets[-1], across.stop - across.start))
            for down in spans(n, _TILE):
                tile = space.tile(down, space, across)
                if down == across:
                    np.fill_diagonal(tile, 0)
                _add_sums(tile, labels[down], offsets, sums)
                if down.start <= across.start:
                    _update_extremes(tile, labels[down], labels[across], extremes[0], extremes[1])
            for which, size in enumerate(sizes):
                if np.count_nonzero(size) > 1:
                    own = labels[across, which]
                    part = sums[offsets[which] : offsets[which + 1]]
                    widths[which, order[across]] = _widths(part, size, own)
        return extremes

    blocks = spans(n, _TILE)
    found = np.array(in_threads(scan, [blocks[start::4] for start in range(min(4, len(blocks)))]))
    return [
        Score(widths[which], float(found[:, 0, which].min()), float(found[:, 1, which].max()))
        for which in range(count)
    ]


def _widths(sums: np.ndarray, sizes: np.ndarray, own: np.ndarray) -> np.ndarray:
    rows = np.arange(len(own))
    inside = sums[own, rows] / np.maximum(sizes[own] - 1, 1)
    means = np.where(sizes[:, None] > 0, sums / np.maximum(sizes, 1)[:, None], np.inf)
    means[own, rows] = np.inf
    outside = np.where(own < 0, 0, means.min(axis=0))
    widths = (outside - inside) / np.maximum(np.maximum(inside, outside), 1e-300)
    return np.where(own < 0, np.nan, np.where(sizes[own] > 1, widths, 0))


@njit(cache=True, nogil=True)
def _add_sums(tile: np.ndarray, labels: np.ndarray, offsets: np.ndarray, sums: np.ndarray) -> None:
    height, width = tile.shape
    running = np.zeros(width)
    counted = np.zeros((labels.shape[1], width))
    for i in range(height):
        for c in range(width):
            running[c] += tile[i, c]
        for which in range(labels.shape[1]):
            label = labels[i, which]
            if i + 1 == height or labels[i + 1, which] != label:
                before = counted[which]
                if label >= 0:
                    total = sums[offsets[which] + label]
                    for c in range(width):
                        total[c] += running[c] - before[c]
                for c in range(width):
                    before[c] = running[c]


@njit(cache=True, nogil=True)
def _update_extremes(
    tile: np.ndarray, down: np.ndarray, across: np.ndarray, separation: np.ndarray,
    diameter: np.ndarray,
) -> None:  # fmt: skip
    count = len(diameter)
    least, most = across[0].copy(), across[0].copy()
    for theirs in across:
        for which in range(count):
            least[which] = min(least[which], theirs[which])
            most[which] = max(most[which], theirs[which])
    for i in range(len(tile)):
        # A distance between these two can set no record in any labelling. Rows are sorted by
        # label, so most labellings have no pair here that is together, or none that is apart.
        mine, low, high = down[i], 0.0, np.inf
        for which in range(count):
            if least[which] <= mine[which] <= most[which]:
                high = min(high, diameter[which])
            if not least[which] == mine[which] == most[which]:
                low = max(low, separation[which])
        for c in range(tile.shape[1]):
            distance, theirs = tile[i, c], across[c]
            if distance > high:
                for which in range(count):
                    same = (mine[which] == theirs[which]) & (mine[which] >= 0)
                    diameter[which] = max(diameter[which], distance if same else 0.0)
            if distance < low:
                for which in range(count):
                    apart = (mine[which] != theirs[which]) & (min(mine[which], theirs[which]) >= 0)
                    separation[which] = min(separation[which], distance if apart else np.inf)


def within_squares(space: Space, labels: np.ndarray) -> np.ndarray:
    """Each group's sum of squares (k,); from squared distances, as in fpc, if not Euclidean."""
    sizes = np.maximum(group_sizes(labels), 1)
    if space.has_means:
        return _squares_around_means(space.values, labels.astype(np.int64), sizes)

    def squares(group: int) -> float:
        members = space.take(np.flatnonzero(labels == group))

        def band(rows: slice) -> float:
            tile = members.tile(rows, members, slice(rows.start, len(members)))
            corner = tile[:, : len(tile)]
            corner[:] = np.triu(corner, 1)
            return float(np.einsum("ij,ij", tile, tile))

        return sum(in_threads(band, spans(len(members), 128)))

    return np.array([squares(group) for group in range(len(sizes))]) / sizes


@njit(cache=True, nogil=True)
def _squares_around_means(values: np.ndarray, labels: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    squares = np.zeros(len(sizes))
    for cells in values:
        means = np.zeros(len(sizes))
        for row in range(len(cells)):
            if labels[row] >= 0:
                means[labels[row]] += cells[row]
        for group in range(len(sizes)):
            means[group] /= sizes[group]
        for row in range(len(cells)):
            if labels[row] >= 0:
                squares[labels[row]] += (cells[row] - means[labels[row]]) ** 2
    return squares


def calinski_harabasz(within: np.ndarray, total: float, n: int) -> float | None:
    """Caliński and Harabasz (1974), from sums of squares (k,); None without groups or spread."""
    k, inside = len(within), float(within.sum())
    return (total - inside) / (k - 1) / (inside / (n - k)) if 1 < k < n and inside > 0 else None
