"""The record of the candidates and of the choice among them, with its reasons in words."""

from typing import Literal

import numpy as np

from coterie.analysis.algorithms.base import Method
from coterie.analysis.selection.choosing_k import votes
from coterie.analysis.selection.gap import Gap
from coterie.analysis.selection.gates import ScoredFit
from coterie.analysis.selection.ranking import Choice
from coterie.schemas.result import Candidate, KPoint, Selection
from coterie.schemas.thresholds import GATES

_SIZE_GATE = (
    f"Every segment must hold {GATES.smallest_share:.0%} to {GATES.largest_share:.0%} of the rows "
    "(a smaller one may stay if all are distinct, or if it brings much of the value). "
)
_STABILITY_GATE = (
    f"Every segment must return under resampling, with a bootstrap Jaccard of "
    f"{GATES.stable_jaccard} or more ({GATES.free_shape_jaccard} for a free shape with gaps all "
    "round). "
)
_RULES = {
    "auto": "If the table holds real groups, with few rows between every two, the fit that finds "
    "the most of them wins. Otherwise the table is a continuum and has no true k, so the finest "
    "division wins whose segments can each be named. Two or three groups with only weak gaps give "
    "way to such a division. At one k, the fit that the other methods agree with most comes first.",
    "given": "This study takes a stored model as it is: its preparation, its borders and any "
    "segments that a refresh added. The checks refit the model's own algorithm, and estimate each "
    "added segment again from its members.",
    "silhouette": "The highest average silhouette wins, with noise rows counted as 0.",
    "elbow": "k is where the curve of within-segment spread bends most; at that k, the highest "
    "silhouette wins.",
    "gap": "k is the smallest within one standard error of the gap statistic's first peak; at "
    "that k, the highest silhouette wins.",
}


def candidate_record(scored: ScoredFit) -> Candidate:
    """The record of one fit for `result.json`."""
    fit = scored.fit
    return Candidate(
        name=fit.name,
        family=fit.method.family,
        algorithm=fit.method.algorithm,
        linkage=getattr(fit.method, "linkage", None),
        free_shaped=fit.method.free_shaped,
        k=fit.k,
        settings=fit.settings,
        silhouette=scored.score.silhouette,
        dunn=scored.score.dunn,
        objective=fit.objective,
        likelihood=fit.likelihood,
        sizes=np.sort(scored.sizes)[::-1][:100].tolist(),
        noise_share=scored.noise_share,
        jaccard=scored.draws.weakest if scored.draws else None,
        valley=scored.border.density_ratio if scored.border else None,
        rejected_because=scored.rejected_because,
    )


def selection_record(
    choice: Choice,
    method: Method | None,
    points: list[KPoint],
    gap: Gap | None,
    skipped: dict[str, str],
) -> Selection:
    """The record of the choice. `points` and `gap` are about the family `method`."""
    ranking = choice.ranking
    rule = "given" if choice.chosen.fit.method.given else ranking.rule
    gates = _SIZE_GATE + (_STABILITY_GATE if choice.chosen.draws else "")
    passing = [c for c in choice.options if c.fit.k < choice.chosen.fit.k and not c.fault]
    coarser = max(passing, key=lambda c: c.net_silhouette, default=None) if rule == "auto" else None
    return Selection(
        rule=rule,
        rule_text=(gates if ranking.gated else "") + _RULES[rule],
        reason=_reason(choice) + _about_coarser(coarser),
        case=_case(choice),
        strongest_coarser=coarser.fit.k if coarser else None,
        curve_family=method.family if method else None,
        curve=points,
        votes=votes(points, gap),
        runner_up=candidate_record(choice.runner_up) if choice.runner_up else None,
        skipped=skipped,
    )


def _case(choice: Choice) -> Literal["groups", "continuum"] | None:
    chosen, ranking = choice.chosen, choice.ranking
    if ranking.rule != "auto" or chosen.fault or len(choice.options) < 2:
        return None
    return "groups" if chosen.distinct or chosen.fit in ranking.grouped else "continuum"


def _about_coarser(coarser: ScoredFit | None) -> str:
    if coarser is None:
        return ""
    jaccard = f", weakest Jaccard {coarser.draws.weakest:.2f}" if coarser.draws else ""
    figures = f"silhouette {coarser.net_silhouette:.2f}{jaccard}"
    return f" With fewer segments, {coarser.fit.k} stand apart best ({figures})."


def _reason(choice: Choice) -> str:
    chosen, ranking = choice.chosen, choice.ranking
    subject = f"{chosen.fit.method.family} with k = {chosen.fit.k}"
    passing = " whose segments are large and stable enough" if ranking.gated else ""
    if chosen.fit.method.given:
        return "The segments are those of a stored model, so nothing was chosen."
    if len(choice.scored_fits) == 1:
        return f"There was only one candidate: {subject}."
    if ranking.gated and chosen.fault:
        most = GATES.most_bootstrapped
        untested = chosen.draws and len(ranking.queue) > most
        which = f"None of the {most} best-ranked fits" if untested else "No candidate"
        fault = chosen.fault_in_words
        return (
            f"{which} has segments that are large and stable enough. "
            f"The best attempt is {subject}, but {fault}."
        )
    if ranking.vote:
        return (
            f"The {ranking.rule} rule points to k = {ranking.vote}. Of the nearest "
            f"candidates{passing}, {subject} has the highest silhouette."
        )
    if ranking.rule != "auto":
        return f"Of the fits in the range of k{passing}, {subject} has the highest silhouette."
    if chosen.distinct or chosen.fit in ranking.grouped:
        return _about_groups(choice, subject)
    if len(choice.options) < 2:
        return (
            "No fit at this k has segments that are large, stable and all distinct. Of those that "
            f"are large and stable enough, {subject} agrees most with the other methods."
        )
    named = " and can each be named" if choice.named else ""
    return (
        "The rows shade into each other (a continuum), so there is no true number of segments. "
        f"This is the largest number, up to {max(ranking.finest, chosen.fit.k)}, at which the "
        f"segments are large and stable enough{named}: {subject}."
    )


def _about_groups(choice: Choice, subject: str) -> str:
    chosen = choice.chosen
    if not chosen.distinct:
        evidence = f"every two segments of {subject} are distinct or differ sharply in density"
    elif chosen.border and chosen.border.is_gap:
        evidence = f"density falls at every border of {subject}"
    else:
        evidence = f"fewer rows lie between the segments of {subject} than one group would leave"
    if any(other.fit.k > chosen.fit.k for other in choice.ranking.queue):
        evidence += ", and no fit has more segments that are large, stable and distinct"
    return f"The table holds groups: {evidence}."
