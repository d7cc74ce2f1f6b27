"""Chooses which profile figures a page shows, and writes them in raw units."""

from collections.abc import Sequence
from dataclasses import dataclass

from coterie.report.formats import BLANK, number, percent
from coterie.schemas.result import REAL_EFFECT, Result
from coterie.schemas.segments import Segment, Summary

_MOST_LEVELS = 4


@dataclass(frozen=True)
class Reading:
    """One column in one segment, beside the population."""

    statistic: str
    """`median`, `mean` or `share`."""
    level: str | None
    """The level that a share is of."""
    value: str
    overall: str
    effect: float

    @property
    def is_real(self) -> bool:
        return abs(self.effect) >= REAL_EFFECT


@dataclass(frozen=True)
class Line:
    """One statistic of one column, across several segments."""

    column: str
    readings: list[Reading]


def read(summary: Summary, overall: Summary, level: str | None = None) -> Reading:
    """A category's share of `level`, by default its most telling one, or a number's middle."""
    if overall.shares:
        level = level or summary.level or next(iter(overall.shares))
        share = (summary.shares or {}).get(level, 0) if summary.count else None
        effect = summary.effect if level == summary.level else 0
        if len(overall.shares) == 2 and summary.level not in (None, level):
            effect = -summary.effect
        return Reading("share", level, percent(share), percent(overall.shares.get(level)), effect)
    # Where a quarter of the rows sit on the median, as on zero, medians hide every difference.
    statistic = "mean" if overall.median in (overall.q1, overall.q3) else "median"
    value, whole = (number(getattr(s, statistic), overall.sd) for s in (summary, overall))
    return Reading(statistic, None, value, whole, summary.effect)


def by_separation(result: Result) -> list[str]:
    """The features, those that most separate the segments first."""
    return sorted(result.features, key=lambda name: -result.features[name].separation)


def differences(result: Result, segment: Segment, most: int) -> dict[str, Reading]:
    """The columns in which the segment lies farthest from the population."""
    ranked = sorted(segment.profile, key=lambda name: -abs(segment.profile[name].effect))
    return {name: read(segment.profile[name], result.overall[name]) for name in ranked[:most]}


def exemplar_value(result: Result, segment: Segment, column: str) -> str:
    value = segment.exemplar.values.get(column) if segment.exemplar else None
    if value is None:
        return BLANK
    return value if isinstance(value, str) else number(value, result.overall[column].sd)


def lines(result: Result, segments: Sequence[Segment], columns: Sequence[str]) -> list[Line]:
    return [
        Line(column, [read(s.profile[column], result.overall[column], level) for s in segments])
        for column in columns
        for level in _levels(result, column) or [None]  # type: ignore[list-item]
    ]


def _levels(result: Result, column: str) -> list[str]:
    """The rarer of two levels; of more, those that set a segment apart, then the commonest."""
    shares = result.overall[column].shares or {}
    if len(shares) == 2:
        return [min(shares, key=lambda level: shares[level])]
    summaries = [segment.profile[column] for segment in result.segments]
    telling = {summary.level for summary in summaries if abs(summary.effect) >= REAL_EFFECT}
    ranked = sorted(shares, key=lambda level: (level not in telling, -shares[level]))
    shown = ranked[: max(_MOST_LEVELS, len(telling))]
    return [level for level in shares if level in shown]
