"""Fitting again with another seed, linkage, k, set of features or preset."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from coterie.analysis.algorithms.base import Fit, only_labels
from coterie.analysis.algorithms.hierarchical import Hierarchical
from coterie.analysis.distance.places import feature_positions
from coterie.analysis.distance.space import Metric, Space
from coterie.analysis.prepare import features
from coterie.analysis.prepare.data import PreparedData, generator
from coterie.analysis.sensitivity.bootstrap import QUADRATIC_REFIT_ROWS, refit_rows
from coterie.spec.method import HierarchicalSettings
from coterie.spec.settings import Spec

MOST_DROPPED = 20
RESEEDED_ROWS = 100_000

Labelled = dict[str, np.ndarray]
"""Labels of the sample's first rows, by the name of the refit that gave them."""


def other_seeds(fit: Fit, sample: Space, many: Space, draws: range, seed: int) -> Labelled:
    """The fit from other random starts, each improved on `many` rows as the chosen one was."""
    method, found = fit.method, {}
    for draw in draws:
        fits = method.reseed(fit, sample, generator(seed, "seeds", draw))
        fits = [method.extend(refit, sample, many) for refit in fits]
        found[f"seed {draw + 1}"] = only_labels(fits, sample)
    return found


def other_linkages(fit: Fit, fits: list[Fit], sample: Space, seed: int) -> Labelled:
    """The study's own trees cut at the chosen k, or the usual four if it has no others."""
    methods = [m for m in dict.fromkeys(f.method for f in fits) if isinstance(m, Hierarchical)]
    if not set(methods) - {fit.method}:
        methods = [Hierarchical(linkage) for linkage in HierarchicalSettings().linkages]
    found = {}
    for method in methods:
        if method.family != fit.method.family:
            cuts = [f for f in fits if f.method == method and f.k == fit.k]
            rows, rng = refit_rows(method, sample), generator(seed, "linkages")
            found[method.family] = cuts[0].labels if cuts else method.refit(fit, rows, rng)
    return found


def adjacent_k(fit: Fit, fits: list[Fit], sample: Space, most: int, seed: int) -> Labelled:
    """The same method at k - 1 and k + 1, where these lie from 2 to `most`."""
    method = fit.method.with_k()
    if method is None:
        return {}
    found = {}
    for k in (fit.k - 1, fit.k + 1):
        known = [f for f in fits if f.method == method and f.k == k]
        if 1 < k <= most:
            for other in known or method.fit(sample, [k], generator(seed, method.family)):
                found[f"k = {k}"] = other.labels
    return found


def features_to_drop(fit: Fit, prepared: PreparedData) -> dict[str, list[int]]:
    """The positions of all features, or of those whose means differ most between the groups."""
    positions = feature_positions(prepared.preparation)
    cells = pd.DataFrame(prepared.sample.values.T)
    between = cells.groupby(fit.labels).transform("mean").var() / cells.var()
    strongest = pd.Series({name: between[at].max() for name, at in positions.items()}).fillna(0)
    kept = strongest.nlargest(MOST_DROPPED if len(positions) > 1 else 0).index
    return {name: at for name, at in positions.items() if name in kept}


def without_features(fit: Fit, sample: Space, dropped: dict[str, list[int]], seed: int) -> Labelled:
    """The fit without each of `dropped` in turn, where the method can run on the rest."""
    space = refit_rows(fit.method, sample)
    found = {}
    for name, positions in dropped.items():
        rest = space.only(np.delete(np.arange(len(space.values)), positions))
        if not fit.method.unsuitable(rest):
            found[name] = fit.method.recast(fit, rest, generator(seed, "dropped", positions[0]))
    return found


def other_preset(fit: Fit, raw_sample: pd.DataFrame, spec: Spec) -> Labelled:
    """The fit on the sample as the other preset would prepare it."""
    preset = "textbook" if spec.preset == "robust" else "robust"
    frame = raw_sample.head(QUADRATIC_REFIT_ROWS) if fit.method.quadratic else raw_sample
    if frame[list(features.features_of(spec))].isna().all().any():
        return {}
    learnt = features.learn(
        frame, np.arange(len(frame)), spec.model_copy(update={"preset": preset})
    )
    space = Space(features.prepare(learnt, frame), Metric.of(learnt))
    return {f"{preset} preset": fit.method.recast(fit, space, generator(spec.seed, "preset"))}


@dataclass(frozen=True)
class Trials:
    seeds: Labelled
    linkages: Labelled
    adjacent_k: Labelled
    dropped_features: Labelled
    other_preset: Labelled
