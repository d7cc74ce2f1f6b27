"""Agglomerative trees with R's eight linkages, and R's heights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coterie.analysis.algorithms import trees
from coterie.analysis.algorithms.base import Fit, Method
from coterie.analysis.distances import Space
from coterie.schemas.spec import Linkage

_LIBRARY_NAMES = {"ward.D": "ward", "ward.D2": "ward", "mcquitty": "weighted"}
NEEDS_EUCLID = ("ward.D2", "median", "centroid")


@dataclass(frozen=True)
class Hierarchical(Method):
    linkage: Linkage
    height: float | None = None

    algorithm = "hierarchical"

    @property
    def takes_k(self) -> bool:  # type: ignore[override]
        return self.height is None

    @property
    def family(self) -> str:
        return f"{self.linkage} linkage"

    def fit(self, space: Space, ks: Sequence[int], rng: np.random.Generator) -> list[Fit]:
        tree = grow(space, self.linkage)
        settings: dict[str, float | int | str] = {}
        if self.height is not None:
            ks, settings = [trees.groups_at(tree, self.height)], {"height": self.height}
        return [Fit(self, trees.cut(tree, k), settings=settings, state=tree) for k in ks]

    def with_k(self) -> Method:
        return Hierarchical(self.linkage)

    def refit(self, fit: Fit, space: Space, rng: np.random.Generator) -> np.ndarray:
        # Heights depend on the number of rows, so a refit keeps k instead.
        return trees.cut(grow(space, self.linkage), min(fit.k, len(space)))


def grow(space: Space, linkage: Linkage) -> np.ndarray:
    """Give SciPy's linkage matrix with the heights of R's `hclust`, in 4 n² bytes.

    Median and centroid match R on squared distances. Linkages that assume Euclidean input get
    the square root of Gower, which is Euclidean (Gower 1971).
    """
    import fastcluster

    distances = space.condensed()
    # The library squares its input for Ward, which R's ward.D does not.
    if linkage == "ward.D" or (linkage in NEEDS_EUCLID and space.metric.name == "gower"):
        np.sqrt(distances, out=distances)
    method = _LIBRARY_NAMES.get(linkage, linkage)
    tree = fastcluster.linkage(distances, method, preserve_input=False)
    if linkage in ("ward.D", "median", "centroid"):
        tree[:, 2] **= 2
    return tree
