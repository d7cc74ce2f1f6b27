"""The verdict in sentences. Each is chosen by what was measured for the chosen fit."""

from coterie.analysis.profile.conditions import share_of_rows
from coterie.analysis.validation.quality import Quality
from coterie.analysis.validation.verdict import Basis, Judgement
from coterie.schemas.record import Finding
from coterie.schemas.text import counted
from coterie.schemas.thresholds import GATES

_URGENT_FINDINGS = (
    "protected_uneven", "weak_outcomes", "rare_group", "k_at_limit", "restates_columns",
)  # fmt: skip
_RESERVATIONS: dict[Basis, str] = {
    "unmeasured": "one has too few distinct rows to look for a gap around it",
    "blended": "some of them blend into each other",
    "doubtful": "the gap between some of them could be chance",
}
_CAVEATS: dict[Basis, str] = {
    "unmeasured": "Nothing shows whether these are separate groups or cuts through a continuum.",
    "blended": "At least one border is only a convenient cut: there is no gap there, so those "
    "near it could as well be in the next segment.",
    "doubtful": "At least one border may be only a convenient cut through a continuum.",
    "gaps": "The groups are separate in the chosen features; other features could group the same "
    "rows differently.",
}
_EVIDENCE: dict[Basis, str] = {
    "gate": "The segments fail a gate, so they are not dependable.",
    "one_group": "The fit finds only one group.",
    "gap_statistic": "The gap statistic finds no groups.",
    "unmeasured": "A segment has too few distinct rows to measure the density at its borders.",
    "blended": "Density does not fall clearly at every border.",
    "doubtful": "Density falls at the weakest border, but chance could explain it.",
    "gaps": "Density falls between every two segments, by more than in similar tables without "
    "groups.",
}


def headline(judgement: Judgement, k: int, rows: int, noun: str = "row") -> str:
    """The verdict in one sentence, for `k` segments of `rows` rows, each of which is a `noun`."""
    if judgement.verdict == "separated":
        return f"The {rows:,} {noun}s fall into {k} separate groups, with real gaps between them."
    if judgement.verdict == "convenience":
        draws = judgement.choice.chosen.draws
        stable = "reproducible " if draws and draws.weakest >= GATES.stable_jaccard else ""
        reservation = _RESERVATIONS[judgement.basis]
        return f"The {rows:,} {noun}s divide into {k} {stable}segments, though {reservation}."
    return (
        f"No dependable segments were found in the {rows:,} {noun}s. The best attempt, with "
        f"{counted(k, 'segment')}, is shown for information only."
    )


def caveat(judgement: Judgement, findings: list[Finding]) -> str:
    """The one thing that a reader most needs to know before acting."""
    chosen = judgement.choice.chosen
    if judgement.basis == "gap_statistic":
        return "Do not act on this attempt: the gap statistic finds no groups."
    if judgement.verdict == "none":
        return f"Do not act on this attempt: {chosen.fault_in_words}."
    if chosen.fault:
        return f"preset: textbook has no gates; this fit would fail one: {chosen.fault_in_words}."
    by_code = {finding.code: finding.message for finding in findings}
    urgent = (by_code[code] for code in _URGENT_FINDINGS if code in by_code)
    return next(urgent, _CAVEATS[judgement.basis])


def validation(judgement: Judgement, quality: Quality) -> str:
    """The evidence for the verdict, and the silhouette where there is one."""
    found = _EVIDENCE[judgement.basis]
    if quality.silhouette is None:
        return found
    return (
        f"{found} The average silhouette is {quality.silhouette:.2f}. Closer to another segment "
        f"than to their own: {share_of_rows(quality.negative_share)}."
    )
