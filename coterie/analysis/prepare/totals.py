"""Features that only add up others, as a questionnaire's score does its items."""

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from coterie.analysis.prepare.features import as_numbers
from coterie.schemas.model import Column

_MOST_COLUMNS = 200
_ROWS_PER_COLUMN = 3
_TOLERANCE = 1e-6


def find_totals(sample: pd.DataFrame, columns: list[Column]) -> dict[str, list[str]]:
    """Each feature that is exactly the sum or the mean of two or more others, with those others.

    Only rows without blanks are looked at. An item may be scored in reverse.
    """
    scored = [c for c in columns if c.type != "nominal" or len(c.levels or ()) == 2]
    if not 3 <= len(scored) <= _MOST_COLUMNS:
        return {}
    values = np.array([as_numbers(sample[column.name], column) for column in scored]).T
    values = values[~np.isnan(values).any(axis=1)]
    if len(values) < _ROWS_PER_COLUMN * len(scored):
        return {}
    values = values - values.mean(axis=0)
    # A score has more distinct values than its items, so it is met after them.
    order = np.argsort([len(np.unique(cells)) for cells in values.T], kind="stable")
    lengths = np.linalg.norm(values, axis=0)
    unexplained = np.abs(np.diagonal(np.linalg.qr(values[:, order], mode="r")))
    is_implied = unexplained <= _TOLERANCE * lengths[order]
    if not is_implied.any():
        return {}
    free, implied = order[~is_implied], order[is_implied]
    basis, triangle = np.linalg.qr(values[:, free])
    totals = {}
    for at, weights in zip(
        implied, solve_triangular(triangle, basis.T @ values[:, implied]).T, strict=True
    ):
        is_part = np.abs(weights) > _TOLERANCE
        sizes = np.abs(weights[is_part])
        if len(sizes) > 1 and np.allclose(sizes, sizes[0]) and weights.sum() > _TOLERANCE:
            totals[scored[at].name] = [scored[part].name for part in np.sort(free[is_part])]
    return totals
