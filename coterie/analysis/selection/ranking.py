"""Choosing among the candidates: gate, then rank. Every loser keeps its reason."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from coterie.analysis.algorithms.base import Fit
from coterie.analysis.selection import default_rule
from coterie.analysis.selection.gates import ScoredFit
from coterie.analysis.sensitivity.bootstrap import Draws
from coterie.analysis.validation.agreement import ari
from coterie.schemas.errors import SpecError
from coterie.schemas.limits import MAX_K
from coterie.schemas.thresholds import CONTINUUM, GATES
from coterie.spec.settings import Spec


@dataclass(frozen=True)
class Ranking:
    rule: str
    """`auto`, `silhouette`, `elbow` or `gap`."""
    gated: bool
    vote: int | None
    queue: list[ScoredFit]
    """Best first."""
    barred: list[ScoredFit]
    grouped: Sequence[Fit] = ()
    """Those that `auto` ranks first, as their segments are real groups."""
    agreement: Mapping[Fit, float] = field(default_factory=dict)
    """Under `auto`, each fit's mean ARI with the other methods at its k."""
    finest: int = MAX_K
    """The most segments into which `auto` divides a continuum."""


@dataclass(frozen=True)
class Choice:
    chosen: ScoredFit
    runner_up: ScoredFit | None
    scored_fits: list[ScoredFit]
    ranking: Ranking
    options: list[ScoredFit]
    """The best fit at each k, by rising k."""
    named: bool
    """The chosen fit was not found to lack names."""


def deciding_rule(spec: Spec) -> str:
    """The rule in force: `auto` means the silhouette under `preset: textbook`."""
    textbook = spec.select.rule == "auto" and spec.preset == "textbook"
    return "silhouette" if textbook else spec.select.rule


def rank(scored_fits: list[ScoredFit], spec: Spec, vote: int | None = None) -> Ranking:
    """Bar what fails on size, and order the rest. `vote` is the elbow's or the gap's k."""
    rule, gated = deciding_rule(spec), spec.preset == "robust"
    if rule in ("elbow", "gap") and vote is None:
        rule = "silhouette"
    usable = [c for c in scored_fits if 1 <= c.fit.k <= MAX_K]
    if not usable:
        found = "; ".join(f"{c.fit.method.family} found {c.fit.k:,} groups" for c in scored_fits)
        raise SpecError(
            "no_candidate",
            f"No algorithm gave between 1 and {MAX_K} groups ({found or 'none gave a fit'}). "
            "Change eps, min_points, min_size or height, or remove algorithms to try them all.",
        )
    # The range of k binds a method that takes no k only while others can answer.
    usable = [c for c in usable if spec.k.min <= c.fit.k <= spec.k.max] or usable
    barred = [
        replace(c, rejected_because=f"k = {c.fit.k} is outside {spec.k.min} to {spec.k.max}")
        for c in scored_fits
        if c not in usable
    ]
    queue = [c for c in usable if not (gated and c.size_fault)] or _best_attempts(usable)
    barred += [replace(c, rejected_because=c.fault_in_words) for c in usable if c not in queue]
    if rule != "auto":
        queue.sort(key=lambda c: (abs(c.fit.k - (vote or c.fit.k)), -c.net_silhouette))
        return Ranking(rule, gated, vote, queue, barred)
    agreement, finest = default_rule.agreements(usable), default_rule.finest_k(spec.k)
    distinct = default_rule.distinct_fits(queue, agreement)
    grouped = [c for c in distinct if default_rule.ends_division(c, finest)]
    rest = [c for c in queue if c not in grouped]
    queue = grouped + default_rule.divisions(rest, distinct, agreement, spec.k)
    by_fit = {c.fit: index for c, index in agreement.items()}
    return Ranking(rule, gated, vote, queue, barred, [c.fit for c in grouped], by_fit, finest)


def _best_attempts(fits: list[ScoredFit]) -> list[ScoredFit]:
    """Where every fit fails on size, one is still reported."""

    def evenness(c: ScoredFit) -> tuple[float, float]:
        return min(c.sizes.min() / c.sizes.sum(), GATES.smallest_share), c.net_silhouette

    return [c for c in fits if c.fit.method.centred] or [max(fits, key=evenness)]


def conclude(
    ranking: Ranking,
    tried: Mapping[Fit, Draws],
    winner: Fit,
    options: Sequence[Fit] = (),
    unnamed: Collection[Fit] = (),
) -> Choice:
    """Give every loser its reason. `tried` has the bootstraps, and `unnamed` what lacks names."""
    queue, barred = (
        [replace(c, draws=tried.get(c.fit)) for c in part]
        for part in (ranking.queue, ranking.barred)
    )
    chosen = next(c for c in queue if c.fit is winner)
    others = [c for c in queue if c is not chosen]
    losers = [replace(c, rejected_because=_why_not(c, chosen, ranking, unnamed)) for c in others]
    different = (
        c
        for c in sorted(losers, key=lambda c: c.unstable) + barred
        if c.fit.k != chosen.fit.k or ari(c.fit.labels, chosen.fit.labels) < GATES.same_ari
    )
    scored = {c.fit: c for c in (chosen, *losers, *barred)}
    kept = [scored[fit] for fit in options]
    return Choice(
        chosen, next(different, None), list(scored.values()), ranking, kept, winner not in unnamed
    )


def _why_not(
    loser: ScoredFit, chosen: ScoredFit, ranking: Ranking, unnamed: Collection[Fit]
) -> str:
    if loser.unstable or (ranking.gated and loser.fault):
        return loser.fault_in_words
    if loser.fit in unnamed:
        return "its segments cannot all be given names that tell them apart"
    if chosen.unstable and ranking.gated:
        if loser.draws:
            return "it is less stable than the chosen fit"
        return f"only the {GATES.most_bootstrapped} best-ranked fits are bootstrapped"
    if loser.fit.k == chosen.fit.k and ari(loser.fit.labels, chosen.fit.labels) >= GATES.same_ari:
        return "it gives much the same segments as the chosen fit"
    if ranking.vote and loser.fit.k != chosen.fit.k:
        return f"the {ranking.rule} rule points to k = {ranking.vote}"
    if ranking.rule != "auto":
        return _lower_silhouette(loser, chosen)
    if loser.fit.k != chosen.fit.k and chosen.fit not in ranking.grouped:
        return _why_not_its_k(loser, chosen, ranking)
    if chosen.distinct and not loser.distinct:
        return "two of its segments were not shown to be distinct"
    if loser.fit.k < chosen.fit.k:
        return "it has fewer distinct segments than the chosen fit"
    if loser.fit.k > chosen.fit.k:
        return "the gaps between its segments are less clear than the chosen fit's"
    return _why_not_at_same_k(loser, chosen, ranking)


def _why_not_its_k(loser: ScoredFit, chosen: ScoredFit, ranking: Ranking) -> str:
    if loser.fit.k < chosen.fit.k:
        weak = "its gaps are too weak to end the division, and " if loser.distinct else ""
        return f"{weak}another fit has more segments that are large and stable enough"
    if loser.fit.k > ranking.finest:
        return f"a continuum is divided into at most {ranking.finest} segments"
    return f"only the {CONTINUUM.tried_at_each_k} best-ranked fits at each k are bootstrapped"


def _why_not_at_same_k(loser: ScoredFit, chosen: ScoredFit, ranking: Ranking) -> str:
    own_cut, cut = (c.border.cut_share if c.border else None for c in (loser, chosen))
    if chosen.distinct and cut is not None:
        if loser.net_silhouette <= chosen.net_silhouette:
            return _lower_silhouette(loser, chosen)
        if (own_cut or 0) > cut:
            return "its borders are less clean than the chosen fit's"
    elif (own := ranking.agreement[loser.fit]) < (best := ranking.agreement[chosen.fit]):
        return f"the other methods agree with it less: a mean ARI of {own:.3f} against {best:.3f}"
    return "the chosen fit has a simpler model"


def _lower_silhouette(loser: ScoredFit, chosen: ScoredFit) -> str:
    noise = " with noise counted as 0" if loser.noise_share or chosen.noise_share else ""
    own, best = loser.net_silhouette, chosen.net_silhouette
    return f"its silhouette, {own:.3f}, does not beat {best:.3f}{noise}"
