"""How many of a column's rows have left the values where they were.

A new segment only adds rows, so no range of old values loses more than that segment's share. Slow
drift moves rows a short way, so a range is widened before it is counted again. A broken column
empties ranges.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from coterie.analysis.snapshots import Distribution

DRIFT_OF_VALUE = 0.05
DRIFT_OF_SPREAD = 0.15
# A column that marks fewer rows than this cannot move many between segments.
_LEAST_BASE = 0.03
_ENDS = np.linspace(0.001, 0.999, 21)


@dataclass(frozen=True)
class Loss:
    share: float
    """Of the rows at stake: all, or those off the commonest value if the range leaves it out."""
    strength: float
    """In standard errors."""
    lost: float
    """As a share of all rows."""


def tolerance(column: Distribution, values: np.ndarray) -> np.ndarray:
    """How far a value may move and still count as the same."""
    return DRIFT_OF_VALUE * np.abs(values) + DRIFT_OF_SPREAD * column.spread


def largest_loss(before: Distribution, after: Distribution, persistence: float = 0) -> Loss:
    """`persistence` is how far the tables hold the same rows, which narrows what chance can do."""
    if not before.shares.any():
        return Loss(0, 0, 0)
    noise = (1 / before.rows + 1 / after.rows) * (1 - np.clip(persistence, 0, 0.9))
    old, new, is_off = (_ranges if before.levels is None else _levels)(before, after, noise)
    off_commonest = before.shares.sum() - before.shares.max()
    at_stake = np.maximum(np.where(is_off, off_commonest, before.shares.sum()), _LEAST_BASE)
    shares = (old - new) / at_stake
    at = int(shares.argmax())
    lost, middle = float(max(old[at] - new[at], 0)), (old[at] + new[at]) / 2
    error = np.sqrt(max(middle * (1 - middle), 1e-9) * noise)
    return Loss(float(max(shares[at], 0)), float(lost / error), lost)


def nearby_peak(column: Distribution, value: float, reach: float) -> float:
    """The largest share of rows at any one value within `reach`."""
    return float(column.shares[np.abs(column.values - value) <= reach].max(initial=0))


def piled_up(before: Distribution, after: Distribution) -> float:
    """The share of rows that today's commonest number has gained."""
    if not after.shares.any():
        return 0
    value = after.values[after.shares.argmax()]
    return float(after.shares.max()) - nearby_peak(before, value, float(tolerance(before, value)))


def _ranges(before: Distribution, after: Distribution, noise: float) -> tuple[np.ndarray, ...]:
    """Each range's share then and now, and whether it leaves out the commonest value."""
    commonest = int(before.shares.argmax())
    ends = np.union1d(before.quantiles(_ENDS), before.quantiles(_ENDS, without=commonest))
    low, high = (ends[side] for side in np.triu_indices(len(ends)))
    old = before.within(low, high)
    new = after.within(low - tolerance(before, low), high + tolerance(before, high))
    is_off = (before.values[commonest] < low) | (high < before.values[commonest])
    # Zeroes that replace small amounts stay inside every widened range, but they are exact ties.
    untied = after.shares.sum() - after.shares.max(initial=0)
    return (
        np.append(old, untied + piled_up(before, after)),
        np.append(new, untied),
        np.append(is_off, True),
    )


def _levels(before: Distribution, after: Distribution, noise: float) -> tuple[np.ndarray, ...]:
    """The same for the levels that have shrunk, with and without the commonest."""
    old, new = before.shares, after.shares_of(before.levels or [])
    # Picking out the levels that shrank would find a loss in any two samples of many levels.
    new = new + 0.4 * np.sqrt(old * (1 - old) * noise)
    shrunk = new < old
    sets = np.array([shrunk, shrunk & (np.arange(len(old)) != old.argmax())])
    return sets @ old, sets @ new, np.array([False, True])
