"""The gap statistic (Tibshirani, Walther and Hastie 2001), as R's `clusGap` with d.power = 2."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coterie.analysis.algorithms.base import Fit, Method
from coterie.analysis.distance.projection import principal_components
from coterie.analysis.distance.space import Space
from coterie.analysis.prepare.data import generator
from coterie.analysis.validation.indices import within_squares

QUADRATIC_ROWS = 600
_MOST_CELLS = 200_000


@dataclass(frozen=True)
class Gap:
    """Arrays run over k = 1, 2, ..., with NaN where the method could not give that k."""

    gap: np.ndarray
    error: np.ndarray
    rows: int

    @property
    def vote(self) -> int:
        """R's firstSEmax: the smallest k within one standard error of the first peak."""
        gap = np.nan_to_num(self.gap, nan=-np.inf)
        peak = int(np.append(gap[1:] <= gap[:-1], True).argmax())
        return 1 + int((gap[: peak + 1] >= gap[peak] - self.error[peak]).argmax())


def _rows(method: Method, sample: Space) -> Space:
    linear = max(_MOST_CELLS // len(sample.values), QUADRATIC_ROWS)
    return sample.head(linear if sample.has_means and not method.quadratic else QUADRATIC_ROWS)


def log_spread(space: Space, fits: Sequence[Fit], most: int) -> np.ndarray:
    """The log of half the within sum of squares at k = 1 to `most`; NaN where no fit has k."""
    spread = np.full(most, np.nan)
    spread[0] = within_squares(space, np.zeros(len(space), int)).sum()
    for fit in fits:
        spread[fit.k - 1] = within_squares(space, fit.labels).sum()
    return np.log(np.maximum(spread, max(1e-12 * spread[0], 1e-300)) / 2)


def reference_spreads(
    method: Method, sample: Space, most: int, draws: range, seed: int
) -> np.ndarray:
    """`log_spread` of tables without groups, with shape (len(draws), most).

    They are uniform in the box of the principal axes; without means, of the columns themselves.
    """
    space = _rows(method, sample)
    if space.has_means:
        # Distances do not change under the rotation back, so it is left out.
        scores = principal_components(space.values)[1]
        space = Space(scores, space.metric.only(np.arange(len(scores))))
    spreads = []
    for draw in draws:
        box = _box(space, rng := generator(seed, "gap", draw))
        spreads.append(log_spread(box, method.quick().fit(box, range(2, most + 1), rng), most))
    return np.array(spreads)


def observed_spread(
    method: Method, sample: Space, most: int, seed: int, known: Sequence[Fit] = ()
) -> np.ndarray:
    """The sample's own `log_spread`. Fits that are `known` for it are not made again."""
    space = _rows(method, sample)
    fits = [fit for fit in known if fit.method == method and space is sample and fit.k <= most]
    if missing := sorted(set(range(2, most + 1)) - {fit.k for fit in fits}):
        fits += method.fit(space, missing, generator(seed, method.family))
    return log_spread(space, fits, most)


def compare(method: Method, sample: Space, observed: np.ndarray, references: np.ndarray) -> Gap:
    """The gap at each k, from `observed_spread` (most,) and `reference_spreads` (n_draws, most)."""
    space, draws = _rows(method, sample), len(references)
    spread = references.std(axis=0, ddof=1 if draws > 1 else 0)
    return Gap(references.mean(axis=0) - observed, spread * np.sqrt(1 + 1 / draws), len(space))


def _box(space: Space, rng: np.random.Generator) -> Space:
    values = space.values
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    box = low[:, None] + (high - low)[:, None] * rng.random(values.shape)
    for position in np.flatnonzero(space.metric.categorical):
        box[position] = rng.permutation(values[position])
    return Space(box, space.metric)
