"""KAMILA (Foss, Markatou, Ray and Heching 2016), for mixed tables, in linear time.

Numeric columns follow one spherical density of free shape around each group's means, and each
categorical column has its own shares in each group, so no weight between the two is needed.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numba import njit

from coterie.analysis.algorithms.base import Fit, Method, generators_by_k
from coterie.analysis.algorithms.kmeans import rough_fits
from coterie.analysis.distance.space import Space
from coterie.analysis.models.kamila import KamilaScorer
from coterie.analysis.models.prototypes import as_points
from coterie.schemas.model import KamilaRule, Rule

_STEPS = 25
_GRID = 128
_STARTS_PER_RUN = 12


@dataclass(frozen=True)
class Kamila(Method):
    starts: int = 25

    algorithm = "kamila"
    family = "KAMILA"
    seeded = True
    centred = True
    quadratic = False

    def unsuitable(self, space: Space) -> str | None:
        categorical = space.metric.categorical
        if categorical.all() or not categorical.any():
            return "it needs both numeric and categorical features, under the Gower distance"
        return None

    def fit(self, space: Space, ks: Sequence[int], rng: np.random.Generator) -> list[Fit]:
        if space.metric.categorical.all():
            return []
        table, rng_for, fits = _MixedRows(space), generators_by_k(rng), []
        for k in ks:
            rng = rng_for(k)
            starts = rough_fits(table.plain, k, self.starts, rng)
            # Few starts may lead to the best peak, but one step shows which, at a tenth the cost.
            if len(starts) > 1:
                starts.sort(key=lambda labels: -table.step(labels, k).scores.max(axis=0).sum())
            peaks = (found for labels in starts if (found := table.converge(labels, k)))
            if runs := list(islice(peaks, max(self.starts // _STARTS_PER_RUN, 1))):
                _, labels, rule = max(runs, key=lambda run: run[0])
                fits.append(Fit(self, labels, settings={"starts": self.starts}, state=rule))
        return fits

    def quick(self) -> Method:
        return Kamila(1)

    def rule(self, fit: Fit, sample: Space) -> Rule:
        return fit.state


class _Step(NamedTuple):
    scores: np.ndarray
    """Log densities, by group and row."""
    means: np.ndarray
    grid: np.ndarray
    log_density: np.ndarray
    shares: np.ndarray
    """Log shares, by level and group."""


class _MixedRows:
    """The rows in the forms that each step needs."""

    def __init__(self, space: Space) -> None:
        self.space = space
        self.numeric = ~space.metric.categorical
        self.weights = space.metric.weights[self.numeric]
        cells = space.values[self.numeric] * self.weights[:, None]
        self.known = (~np.isnan(cells)).astype(float)
        self.cells = np.nan_to_num(cells)
        self.means = self.cells.sum(axis=1) / np.maximum(self.known.sum(axis=1), 1)
        self.scale_up = len(cells) / np.maximum(self.known.sum(axis=0), 1)
        self.squares = np.square(self.cells).sum(axis=0)
        filled = np.where(self.known > 0, self.cells, self.means[:, None])
        self.plain = Space.euclidean(filled)
        # Levels count from 1 here, which leaves 0 for blanks.
        self.categorical = np.flatnonzero(~self.numeric).tolist()
        codes = np.nan_to_num(space.values[self.categorical], nan=-1).astype(np.int64) + 1
        # All columns' levels are numbered in one run, and `firsts` has each column's blank.
        self.firsts = np.append(0, np.cumsum(np.maximum(codes.max(axis=1) + 1, 2)))
        self.codes = (codes + self.firsts[:-1, None]).astype(np.uint32)

    def step(self, labels: np.ndarray, k: int) -> _Step:
        members = (labels == np.arange(k)[:, None]).astype(float)
        counts = members @ self.known.T
        means = np.where(counts > 0, members @ self.cells.T / np.maximum(counts, 1), self.means)
        squares = self.squares - 2 * means @ self.cells + np.square(means) @ self.known
        radii = np.sqrt(np.maximum(squares, 0) * self.scale_up)
        grid, log_density = _radial_density(radii.min(axis=0), len(self.cells))
        shares = _log_shares(self.codes, self.firsts, labels.astype(np.uint32), k)
        scores = _log_densities(radii, grid, log_density, self.codes, shares)
        return _Step(scores, means, grid, log_density, shares)

    def converge(self, labels: np.ndarray, k: int) -> tuple[float, np.ndarray, KamilaRule] | None:
        rows = np.arange(len(labels))
        for _ in range(_STEPS):
            scores, means, grid, log_density, shares = self.step(labels, k)
            previous, labels = labels, scores.argmax(axis=0)
            if np.count_nonzero(previous != labels) <= len(labels) // 200:
                break
        points = np.empty((len(self.numeric), k))
        points[self.numeric] = (means / self.weights).T
        spans = zip(self.categorical, self.firsts, self.firsts[1:], strict=False)
        tables = {position: shares[blank + 1 : end].T for position, blank, end in spans}
        for position, table in tables.items():
            points[position] = table.argmax(axis=1)
        rule = KamilaRule.model_construct(
            points=as_points(points),
            radii=grid.tolist(),
            log_density=log_density.tolist(),
            log_shares={position: table.tolist() for position, table in tables.items()},
        )
        scores = KamilaScorer(rule, self.space.metric).scores(self.space.values)
        labels = scores.argmax(axis=0)
        whole = len(np.unique(labels)) == k
        return (float(scores[labels, rows].sum()), labels, rule) if whole else None


@njit(cache=True, nogil=True)
def _log_shares(codes: np.ndarray, firsts: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """Shares shrink to the population's, or a level held by one row would pin that row."""
    counts, shares = np.zeros((firsts[-1], k)), np.zeros((firsts[-1], k))
    for row in range(len(labels)):
        for column in range(len(codes)):
            counts[codes[column, row], labels[row]] += 1
    for column in range(len(firsts) - 1):
        low, high = firsts[column] + 1, firsts[column + 1]
        prior = max(0.05 * len(labels) / k, 5.0 * (high - low))
        sizes, total = np.zeros(k), 0.5 * (high - low)
        for level in range(low, high):
            for group in range(k):
                sizes[group] += counts[level, group]
                total += counts[level, group]
        for level in range(low, high):
            overall = 0.5
            for group in range(k):
                overall += counts[level, group]
            for group in range(k):
                shrunk = counts[level, group] + prior * overall / total
                shares[level, group] = np.log(shrunk / (sizes[group] + prior))
    return shares


@njit(cache=True, nogil=True)
def _log_densities(
    radii: np.ndarray, grid: np.ndarray, heights: np.ndarray, codes: np.ndarray, shares: np.ndarray
) -> np.ndarray:
    """`np.interp` of the radii on a grid that is even but for its last step, plus the shares."""
    scores, per_step = np.empty(radii.shape), 1 / (grid[1] - grid[0])
    for group in range(len(radii)):
        for row in range(radii.shape[1]):
            radius = min(max(radii[group, row], grid[0]), grid[-1])
            at = min(int((radius - grid[0]) * per_step), len(grid) - 2)
            along = (radius - grid[at]) / (grid[at + 1] - grid[at])
            scores[group, row] = heights[at] + along * (heights[at + 1] - heights[at])
        own, log_shares = scores[group], shares[:, group].copy()
        for column in codes:
            for row in range(len(own)):
                own[row] += log_shares[column[row]]
    return scores


def _radial_density(radii: np.ndarray, dimensions: int) -> tuple[np.ndarray, np.ndarray]:
    """The log density at each radius, from a kernel estimate of the radii's own density."""
    bandwidth = 0.9 * max(float(radii.std()), 1e-3) * len(radii) ** -0.2
    spacing = (radii.max() + bandwidth) / _GRID
    counts = np.bincount((radii / spacing).astype(int), minlength=_GRID)
    grid = (np.arange(_GRID) + 0.5) * spacing
    kernel = np.exp(-0.5 * np.square(np.arange(1 - _GRID, _GRID) * (spacing / bandwidth)))
    density = np.maximum(np.convolve(counts, kernel, "valid") / (bandwidth * len(radii)), 1e-12)
    log_density = np.log(density) - (dimensions - 1) * np.log(grid)
    # Nearer must never score worse, however sparse the estimate, and far rows still need an order.
    log_density = np.maximum.accumulate(log_density[::-1])[::-1] - 1e-3 * grid / grid[-1]
    return np.append(grid, grid[-1] * 1000), np.append(log_density, log_density[-1] - 10_000)
