"""Studying a given model: its rule and changes stay as they are, and only the checks refit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from coterie.analysis.algorithms.base import Fit, Method, only_labels
from coterie.analysis.algorithms.kmeans import KMeans
from coterie.analysis.algorithms.pam import Pam
from coterie.analysis.distance.space import Space
from coterie.analysis.models.additions import reestimate
from coterie.analysis.models.assignment import place
from coterie.analysis.validation.agreement import ari, cross_counts, renumber
from coterie.schemas.model import Addition, Change, Merge, Model, Rule, Split

_INHERITED = (
    "algorithm", "family", "seeded", "quadratic", "centred", "free_shaped", "compact", "stretches",
)  # fmt: skip


@dataclass(frozen=True)
class _Start:
    fit: Fit
    """The rule's own groups, without the rows of additions, as its method would hold them."""
    stages: list[np.ndarray]
    """The sample's labels under the rule, and then after each change."""


@dataclass(unsafe_hash=True)
class GivenModel(Method):
    """It has the name and the nature of the method that fitted it, and so meets the same gates.

    A refit makes the segments again as they were made. That method fits the rule's number of
    groups, an addition is estimated from its members, the best match of a segment that was split
    is split afresh, and for a merge each group joins the segment that holds most of its rows.
    So every border in a refit is one that the refit found itself.
    """

    model: Model = field(hash=False)
    origin: Method

    given = True
    takes_k = False

    def __post_init__(self) -> None:
        for name in _INHERITED:
            setattr(self, name, getattr(self.origin, name))
        self.linkage = getattr(self.origin, "linkage", None)

    @property
    def changes(self) -> list[Change]:
        return self.model.changes

    def rule(self, fit: Fit, sample: Space) -> Rule:
        return self.model.rule

    def unsuitable(self, space: Space) -> str | None:
        return self.origin.unsuitable(space)

    def quick(self) -> Method:
        return GivenModel(self.model, self.origin.quick())

    def with_k(self) -> Method | None:
        return self.origin.with_k()

    def fit(self, space: Space, ks: Sequence[int], rng: np.random.Generator) -> list[Fit]:
        stages = self._stages(space)
        rest = _outside(self._added(stages), space)
        own = Fit(self.origin, renumber(stages[0][rest]))
        if not self.origin.takes_k:  # its refits need what it finds by itself, such as a density
            found = self.origin.fit(space.take(rest), [own.k], rng)
            own = max(found, key=lambda fit: ari(fit.labels, stages[0][rest]), default=own)
        return [Fit(self, stages[-1], settings=self.model.settings, state=_Start(own, stages))]

    def extend(self, fit: Fit, sample: Space, everything: Space) -> Fit:
        return fit if fit.method.given else self.origin.extend(fit, sample, everything)

    def refit(self, fit: Fit, space: Space, rng: np.random.Generator) -> np.ndarray:
        if not self.changes:
            return self.origin.refit(fit.state.fit, space, rng)
        return self.recast(
            replace(fit, state=_Start(fit.state.fit, self._stages(space))), space, rng
        )

    def recast(self, fit: Fit, space: Space, rng: np.random.Generator) -> np.ndarray:
        stages = [labels[: len(space)] for labels in fit.state.stages]
        added = [reestimate(space, members) for members in self._added(stages)]
        labels, rest = np.full(len(space), -1), _outside(added, space)
        if len(rest) > fit.state.fit.k:
            labels[rest] = self.origin.refit(fit.state.fit, space.take(rest), rng)
        return self._changed(labels, stages, added, space, rng)

    def reseed(self, fit: Fit, sample: Space, rng: np.random.Generator) -> list[Fit]:
        if not self.changes:
            return self.origin.reseed(fit.state.fit, sample, rng)
        added = self._added(fit.state.stages)
        labels, rest = np.full(len(sample), -1), _outside(added, sample)
        rows = sample.take(rest)
        labels[rest] = only_labels(self.origin.reseed(fit.state.fit, rows, rng), rows)
        return [replace(fit, labels=self._changed(labels, fit.state.stages, added, sample, rng))]

    def _stages(self, space: Space) -> list[np.ndarray]:
        counts = range(len(self.changes) + 1)
        return [place(self.model.rule, space, self.changes[:count]).groups for count in counts]

    def _added(self, stages: list[np.ndarray]) -> list[np.ndarray]:
        """The members of each addition, as masks."""
        steps = zip(self.changes, stages, stages[1:], strict=False)
        return [before != after for change, before, after in steps if isinstance(change, Addition)]

    def _changed(
        self,
        labels: np.ndarray,
        stages: list[np.ndarray],
        added: list[np.ndarray],
        space: Space,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Make the model's changes to the `labels` of a refit, whose groups have other numbers."""
        additions = iter(added)
        for change, before, after in zip(self.changes, stages, stages[1:], strict=False):
            match change:
                case Addition():
                    labels[next(additions)] = labels.max() + 1
                case Split():
                    members = _best_match(labels, before == change.group)
                    if halves := halve(space.take(members), rng):
                        labels[members[halves.labels == 1]] = labels.max() + 1
                case Merge():
                    homes = cross_counts(labels, after)[:-1].argmax(axis=1)
                    labels = np.append(homes, -1)[labels]
        return renumber(labels)


def halve(space: Space, rng: np.random.Generator) -> Fit | None:
    """The rows in two groups, around means where there are any. None if they are all alike."""
    if len(space) < 2 or not space.take(np.arange(1)).to(space).any():
        return None
    return next(iter((KMeans() if space.has_means else Pam()).fit(space, [2], rng)), None)


def _best_match(labels: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The rows of the group in `labels` that has the highest Jaccard with the mask `members`."""
    if labels.max() < 0:
        return np.empty(0, int)
    grouped = labels >= 0
    shared = np.bincount(labels[grouped], members[grouped])
    unions = np.bincount(labels[grouped]) + members.sum() - shared
    return np.flatnonzero(labels == (shared / np.maximum(unions, 1)).argmax())


def _outside(masks: list[np.ndarray], space: Space) -> np.ndarray:
    return np.flatnonzero(~np.any([np.zeros(len(space), bool), *masks], axis=0))
