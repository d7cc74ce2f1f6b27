"""Cutting a tree that is held as SciPy's linkage matrix."""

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
    return np.unique(branches(linkage, k), return_inverse=True)[1]


def groups_at(linkage: np.ndarray, height: float) -> int:
    """The groups left when merging stops at the first merge above `height`."""
    return 1 + int((np.maximum.accumulate(linkage[:, 2]) > height).sum())
