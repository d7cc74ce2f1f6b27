"""Which algorithms a study runs. A new algorithm is one module and one entry here."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from coterie.analysis.algorithms.base import Method
from coterie.analysis.algorithms.dbscan import Dbscan
from coterie.analysis.algorithms.density_tree import DensityTree
from coterie.analysis.algorithms.diana import Diana
from coterie.analysis.algorithms.gaussian import Gaussian
from coterie.analysis.algorithms.hdbscan import Hdbscan
from coterie.analysis.algorithms.hierarchical import Hierarchical
from coterie.analysis.algorithms.kamila import Kamila
from coterie.analysis.algorithms.kmeans import KMeans
from coterie.analysis.algorithms.pam import Pam
from coterie.analysis.ground import Ground
from coterie.schemas.errors import SpecError
from coterie.schemas.spec import Algorithms, Spec


@dataclass(frozen=True)
class Entry:
    build: Callable[[Any, Spec, Ground], list[Method]]
    """From the algorithm's settings in the spec."""
    not_by_default: Callable[[Spec, Ground], str | None] = lambda spec, ground: None
    """Why it would not earn its time on this table."""


def _dbscan(settings: Any, spec: Spec, ground: Ground) -> list[Method]:
    eps = None if settings.eps == "auto" else settings.eps
    points = None if settings.min_points == "auto" else settings.min_points
    return [Dbscan(eps, points, len(ground.sample) / len(ground.everything))]


def _hdbscan(settings: Any, spec: Spec, ground: Ground) -> list[Method]:
    share = None if settings.min_size == "auto" else settings.min_size / len(ground.everything)
    points = None if settings.min_points == "auto" else settings.min_points
    return [Hdbscan(share, points, adopt=spec.preset == "robust")]


def _beyond_textbook(spec: Spec, ground: Ground) -> str | None:
    return "the textbook preset runs it only when named" if spec.preset == "textbook" else None


def _no_density(spec: Spec, ground: Ground) -> str | None:
    if ground.sample.metric.categorical.any():
        return "categories make dense spots that are not groups"
    if len(ground.sample.values) > 20:
        return "density says little in more than 20 columns"
    return None


def _only_dense(spec: Spec, ground: Ground) -> str | None:
    return _beyond_textbook(spec, ground) or _no_density(spec, ground)


def _only_narrow(spec: Spec, ground: Ground) -> str | None:
    wide = len(ground.sample.values) > min(len(ground.sample) / 10, 100)
    reason = "there are too few rows for each column to estimate a covariance" if wide else None
    return _beyond_textbook(spec, ground) or reason


def _only_small(spec: Spec, ground: Ground) -> str | None:
    large = "on more than 500 rows it costs more than PAM and seldom does better"
    return _beyond_textbook(spec, ground) or (large if len(ground.sample) > 500 else None)


REGISTRY = {
    "kmeans": Entry(lambda settings, *_: [KMeans(settings.starts)]),
    "pam": Entry(lambda *_: [Pam()]),
    "kamila": Entry(lambda settings, *_: [Kamila(settings.starts)], _beyond_textbook),
    "gaussian": Entry(lambda *_: [Gaussian()], _only_narrow),
    "hierarchical": Entry(
        lambda settings, *_: [
            Hierarchical(linkage, settings.height) for linkage in dict.fromkeys(settings.linkages)
        ]
    ),
    "diana": Entry(lambda *_: [Diana()], _only_small),
    "density_tree": Entry(lambda *_: [DensityTree(5), DensityTree(15)], _only_dense),
    "hdbscan": Entry(_hdbscan, _only_dense),
    "dbscan": Entry(_dbscan, _no_density),
}


@dataclass(frozen=True)
class Plan:
    methods: list[Method]
    skipped: dict[str, str]
    algorithms: Algorithms
    """The settings of those that run."""


def plan(spec: Spec, ground: Ground) -> Plan:
    """Skip what does not suit the data, or refuse it if the spec named it."""
    offered = spec.algorithms or Algorithms.model_validate(dict.fromkeys(REGISTRY))
    methods, skipped, running = [], {}, {}
    for name, entry in REGISTRY.items():
        if (settings := getattr(offered, name)) is None:
            continue
        built = entry.build(settings, spec, ground)
        reason = built[0].unsuitable(ground.everything)
        if reason and spec.algorithms:
            raise SpecError(
                "algorithm_unsuitable",
                f"algorithms.{name} cannot run: {reason}. Remove it, or name pam, which takes "
                "any distance.",
            )
        if not spec.algorithms and (reason := reason or entry.not_by_default(spec, ground)):
            skipped[name] = reason
        else:
            methods += built
            running[name] = settings
    return Plan(methods, skipped, Algorithms(**running))
