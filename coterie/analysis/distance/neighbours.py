"""Nearest neighbours and spanning trees, from the distance matrix."""

import numpy as np
from numba import njit

from coterie.analysis.distance.space import Space
from coterie.analysis.threads import spans


def neighbour_distances(space: Space, rank: int) -> np.ndarray:
    """Each row's exact distance to its `rank`-th nearest, itself the first: shape (n_rows,)."""
    place, everyone = min(rank, len(space)) - 1, slice(0, len(space))
    found = np.empty(len(space))
    for rows in spans(len(space), 64):
        tile = space.tile(rows, space, everyone)
        np.fill_diagonal(tile[:, rows], 0)
        tile.partition(place, axis=1)
        found[rows] = tile[:, place]
    return found


def nearest_rows(space: Space, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The nearest other rows and their distances, nearest first: each (n_rows, count)."""
    matrix = space.matrix()
    found = smallest(matrix, count + 1)
    # A row is its own nearest, unless it has copies that come before it.
    itself = found == np.arange(len(space))[:, None]
    itself[:, -1] = ~itself[:, :-1].any(axis=1)
    found = found[~itself].reshape(len(space), count)
    return found, np.take_along_axis(matrix, found, axis=1)


@njit(cache=True, nogil=True)
def smallest(table: np.ndarray, count: int) -> np.ndarray:
    """The positions of each line's `count` smallest cells, smallest first; ties go by position."""
    found, cells = np.empty((len(table), count), np.int64), np.empty(count, table.dtype)
    for row in range(len(table)):
        line, positions, limit = table[row], found[row], table[row, 0]
        for c in range(len(line)):
            if c < count or line[c] < limit:
                at = min(c, count - 1)
                while at and cells[at - 1] > line[c]:
                    cells[at], positions[at] = cells[at - 1], positions[at - 1]
                    at -= 1
                cells[at], positions[at] = line[c], c
                limit = cells[-1]
    return found


def reachability_tree(space: Space, core: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The minimum spanning tree (Prim 1957) under max(distance, both rows' `core`).

    Gives the edges' ends, (n_rows - 1, 2), and their lengths, shortest first.
    """
    ends, lengths = np.empty((len(space) - 1, 2), np.int64), np.empty(len(space) - 1)
    _prim(space.matrix(), core.astype(np.float32), ends, lengths)
    order = np.argsort(lengths, kind="stable")
    return ends[order], lengths[order]


@njit(cache=True, nogil=True)
def _prim(matrix: np.ndarray, core: np.ndarray, ends: np.ndarray, lengths: np.ndarray) -> None:
    n = len(matrix)
    gap, source, floor = np.empty(n, np.float32), np.zeros(n, np.int32), np.empty(n, np.float32)
    for c in range(n):
        gap[c], floor[c] = np.inf, core[c]
    row = 0
    for edge in range(n - 1):
        gap[row] = floor[row] = np.inf
        line, own = matrix[row], core[row]
        for c in range(n):
            reach = max(line[c], own, floor[c])
            source[c] = row if reach < gap[c] else source[c]
            gap[c] = min(reach, gap[c])
        shortest = np.inf
        for c in range(n):
            if gap[c] < shortest:
                row, shortest = c, gap[c]
        ends[edge, 0], ends[edge, 1], lengths[edge] = source[row], row, shortest
