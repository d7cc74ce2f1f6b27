"""What a fit's groups are made of: value, filled blanks, and the features that part them."""

from dataclasses import dataclass

import numpy as np

from coterie.analysis.prepare.data import PreparedData
from coterie.analysis.validation.agreement import group_sizes
from coterie.analysis.validation.borders import is_discrete
from coterie.schemas.thresholds import CONTINUUM, GATES


@dataclass(frozen=True)
class Makeup:
    valuable: frozenset[int] = frozenset()
    """The groups that bring much of the value."""
    mostly_filled: bool = False
    """Some group is mostly rows that were given a value for a blank in the same feature."""
    narrow: bool = False
    """The groups differ in only one or a few of many features."""
    heaped: bool = False
    """Some feature is a category or has many rows on one value, which makes dips by itself."""


def measure(
    labellings: list[np.ndarray], prepared: PreparedData, value: str | None
) -> list[Makeup]:
    """The makeup of each labelling of the sample.

    `value` names the column of revenue. Without it, any amount that is skewed enough to have
    been logged may be the one that matters.
    """
    names = [value] if value else [c.name for c in prepared.preparation.columns if c.log_scale]
    amounts = np.nan_to_num(prepared.raw_sample[names].to_numpy(float))
    filled = prepared.filled[prepared.filled.any(axis=1)].T
    indicators, features = _indicators(prepared)
    variation = np.bincount(features, np.square(indicators).sum(axis=0))
    heaped = any(map(is_discrete, prepared.sample.values))
    most_filled = np.maximum(GATES.filled_share, filled.mean(axis=0) + GATES.filled_excess)
    has_many_features = len(variation) >= CONTINUUM.many_features
    found = []
    for labels in labellings:
        sizes = np.maximum(group_sizes(labels), 1)[:, None]
        members = (labels == np.arange(len(sizes))[:, None]).astype(float)
        valuable = members @ amounts > GATES.valuable_share * np.abs(amounts).sum(axis=0)
        blank = members @ filled / sizes
        between = np.bincount(features, (np.square(members @ indicators) / sizes).sum(axis=0))
        telling = (between > CONTINUUM.telling_variation * variation).mean()
        found.append(
            Makeup(
                valuable=frozenset(np.flatnonzero(valuable.any(axis=1)).tolist()),
                mostly_filled=bool((blank > most_filled).any()),
                narrow=bool(has_many_features and telling <= CONTINUUM.narrow_share),
                heaped=heaped,
            )
        )
    return found


def _indicators(prepared: PreparedData) -> tuple[np.ndarray, np.ndarray]:
    """The centred sample with a column for each common level, and each column's feature."""
    parts, sample = [], prepared.sample
    for cells, categorical in zip(sample.values, sample.metric.categorical, strict=True):
        known = ~np.isnan(cells)
        levels, counts = np.unique(cells[known], return_counts=True)
        part = cells[:, None] == levels[np.argsort(-counts)[:20]] if categorical else cells[:, None]
        mean = part[known].mean(axis=0) if known.any() else 0
        parts.append(np.where(known[:, None], part - mean, 0))
    features = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    return np.hstack(parts), features
