"""Trees held as in SciPy: each line joins two nodes, at a height, into node n + line."""

import numpy as np


def branches(linkage: np.ndarray, k: int) -> np.ndarray:
    """Each row's node once the last k - 1 merges are undone.

    Like R's `cutree`, this gives exactly k groups whatever the ties and inversions.
    """
    n = len(linkage) + 1
    parent = np.arange(2 * n - 1)
    parent[linkage[: n - k, :2].astype(int)] = np.arange(n, 2 * n - k)[:, None]
    while not np.array_equal(higher := parent[parent], parent):
        parent = higher
    return parent[:n]


def cut(linkage: np.ndarray, k: int) -> np.ndarray:
    """Each row's group, from 0 to k - 1, in the order of the groups' nodes."""
    return np.unique(branches(linkage, k), return_inverse=True)[1]


def groups_at(linkage: np.ndarray, height: float) -> int:
    """The groups left when merging stops at the first merge above `height`."""
    return 1 + int((np.maximum.accumulate(linkage[:, 2]) > height).sum())


def from_edges(ends: np.ndarray) -> np.ndarray:
    """The two nodes that each edge of a spanning tree joins, when taken in order."""
    n = len(ends) + 1
    parent = list(range(2 * n - 1))

    def top(node: int) -> int:
        while parent[node] != node:
            parent[node] = node = parent[parent[node]]
        return node

    joins = []
    for step, (a, b) in enumerate(ends.tolist()):
        a, b = top(a), top(b)
        parent[a] = parent[b] = n + step
        joins.append((a, b))
    return np.array(joins)
