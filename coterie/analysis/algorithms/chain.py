"""Large trees by the nearest-neighbour chain (Murtagh 1983), without a copy of the matrix.

A single row is read from the shared float32 matrix. Only a merged group has a line of its own.
"""

import numpy as np
from numba import njit

from coterie.analysis.algorithms.trees import from_edges

_WARD, _SINGLE, _COMPLETE, _AVERAGE, _MCQUITTY = range(5)
UPDATES = {
    "ward.D": _WARD,
    "ward.D2": _WARD,
    "single": _SINGLE,
    "complete": _COMPLETE,
    "average": _AVERAGE,
    "mcquitty": _MCQUITTY,
}
_GONE = np.float32(1e38)


def chain_linkage(matrix: np.ndarray, linkage: str, *, square: bool) -> np.ndarray:
    """Merged nodes and heights by Lance and Williams's update, on distances or their squares."""
    n = len(matrix)
    ends, heights = np.empty((n - 1, 2), np.int64), np.empty(n - 1)
    lines = np.empty((n // 2 + 1, n), np.float32)  # memory is taken only as lines are used
    _merge_all(matrix, square, UPDATES[linkage], lines, ends, heights)
    order = np.argsort(heights, kind="stable")
    return np.column_stack([from_edges(ends[order]), heights[order]])


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _read(
    matrix: np.ndarray, square: bool, lines: np.ndarray, holders: np.ndarray, slots: np.ndarray,
    floor: np.ndarray, group: int, out: np.ndarray,
) -> None:  # fmt: skip
    """A group's distances to the others, with itself and those that are gone out of reach."""
    single = slots[group] < 0
    source = matrix[group] if single else lines[slots[group]]
    for c in range(len(out)):
        out[c] = max(source[c] * (source[c] if single and square else np.float32(1)), floor[c])
    if single:
        for slot in range(len(holders)):
            out[holders[slot]] = lines[slot, group]
    out[group] = _GONE


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _merge_all(
    matrix: np.ndarray, square: bool, update: int, lines: np.ndarray, ends: np.ndarray,
    heights: np.ndarray,
) -> None:  # fmt: skip
    n = len(matrix)
    floor, sizes = np.zeros(n, np.float32), np.zeros(n, np.float32)
    mine, theirs = np.zeros(n, np.float32), np.zeros(n, np.float32)
    slots, holders, chain = np.zeros(n, np.int64), np.zeros(n, np.int64), np.zeros(n, np.int64)
    for c in range(n):
        sizes[c], slots[c] = 1, -1
    # Distances are not negative, so their bits sort as they do, and integers vectorise.
    bits = mine.view(np.int32)
    used, length, last = np.int64(0), 0, 0
    for step in range(n - 1):
        if length == 0:
            chain[0], length = last, 1
        while True:
            a = chain[length - 1]
            _read(matrix, square, lines, holders[:used], slots, floor, a, mine)
            least = bits[0]
            for c in range(n):
                least = min(least, bits[c])
            if length > 1 and bits[chain[length - 2]] == least:
                break
            nearest = 0
            while bits[nearest] != least:
                nearest += 1
            chain[length] = nearest
            length += 1
        length -= 2
        b = chain[length]
        _read(matrix, square, lines, holders[:used], slots, floor, b, theirs)
        height, size_a, size_b = mine[b], sizes[a], sizes[b]
        ends[step, 0], ends[step, 1], heights[step] = a, b, height
        if slots[a] < 0:
            a, b = b, a
        if slots[a] < 0:
            slots[a], holders[used] = used, a
            used += 1
        elif slots[b] >= 0:  # the last line moves into the one that falls free
            used -= 1
            freed, moved = slots[b], holders[used]
            for c in range(n):
                lines[freed, c] = lines[used, c]
            slots[moved], holders[freed] = freed, moved
        line, both = lines[slots[a]], size_a + size_b
        for c in range(n):
            x, y = min(mine[c], np.float32(1e30)), min(theirs[c], np.float32(1e30))
            if update == _WARD:
                merged = (x * size_a + y * size_b + (x + y - height) * sizes[c]) / (both + sizes[c])
            elif update == _AVERAGE:
                merged = (x * size_a + y * size_b) / both
            elif update == _MCQUITTY:
                merged = (x + y) * np.float32(0.5)
            else:
                merged = min(x, y) if update == _SINGLE else max(x, y)
            # Rounding must not bring a merge below the one before it, or the chain could loop.
            line[c] = max(merged, min(x, y))
        sizes[a], floor[b], last = both, _GONE, a
        for slot in range(used):
            lines[slot, a] = line[holders[slot]]
