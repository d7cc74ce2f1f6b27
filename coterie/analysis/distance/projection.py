"""Principal axes of a table or of its distances, narrowest first."""

import numpy as np


def principal_components(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each axis's sum of squares, and the scores (n_axes, n_rows) of `values` (n_columns, n_rows).

    There are no more axes than rows.
    """
    centred = values - values.mean(axis=1, keepdims=True)
    if len(values) > values.shape[1]:
        return _from_products(centred.T @ centred)
    squares, axes = np.linalg.eigh(centred @ centred.T)
    return squares, axes.T @ centred


def principal_coordinates(distances: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same from distances of shape (n_rows, n_rows), by classical scaling (Gower 1966)."""
    inner = -0.5 * np.square(distances, dtype=float)
    inner -= inner.mean(axis=0)
    inner -= inner.mean(axis=1, keepdims=True)
    return _from_products(inner)


def _from_products(inner: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    squares, axes = np.linalg.eigh(inner)
    return squares, (axes * np.sqrt(np.maximum(squares, 0))).T
