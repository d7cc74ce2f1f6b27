"""Chooses which profile figures a page shows, and writes them in raw units."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from coterie.report.formats import BLANK, clip, number, percent
from coterie.schemas.result import REAL_EFFECT, Result
from coterie.schemas.segments import Segment, Summary
from coterie.schemas.study import Study
from coterie.schemas.titles import holds_shares

_MOST_LEVELS = 4
_FEWEST_DIFFERENCES = 3
_LONGEST_RATING = 10
# A mean step is given only if nearly all rows are on steps that may be named.
_ON_NAMED_STEPS = 0.98
_PRESENT, _ABSENT = "present", "absent"
_YES = (_PRESENT, "yes", "true", "1")


@dataclass(frozen=True)
class Statistic:
    """One column in one segment, beside the population."""

    statistic: str
    """`median`, `mean` or `share`, or why there is none."""
    level: str | None
    """The level that a share is of."""
    value: str
    overall: str
    effect: float
    ends: str = ""
    """For a mean step, the ends of its scale."""

    @property
    def caption(self) -> str:
        """What follows the column's name."""
        return f"{self.statistic}, {self.ends}" if self.ends else self.level or self.statistic

    @property
    def is_real(self) -> bool:
        return abs(self.effect) >= REAL_EFFECT


@dataclass(frozen=True)
class Line:
    """One statistic of one column, across several segments."""

    column: str
    readings: list[Statistic]


def summary_of(result: Result, column: str, segment: Segment | None) -> Summary:
    """With no segment it is the population's. An asymmetric feature reads as two levels."""
    summary = (segment.profile if segment else result.overall)[column]
    if summary.mean is None or not _is_asymmetric(result, column):
        return summary
    shares = {_PRESENT: summary.mean, _ABSENT: 1 - summary.mean}
    return summary.model_copy(update={"shares": shares, "level": _PRESENT})


def _is_asymmetric(result: Result, column: str) -> bool:
    return column in result.features and result.features[column].type == "asymmetric"


def read(
    result: Result, column: str, segment: Segment | None, level: str | None = None
) -> Statistic:
    """A category's share of `level`, by default its most telling one, or a number's middle."""
    overall, summary = summary_of(result, column, None), summary_of(result, column, segment)
    if overall.shares:
        if len(overall.shares) == 2:
            level = level or _shown_of_two(overall.shares)
        level = level or summary.level or next(iter(overall.shares))
        share = summary.shares.get(level, 0) if summary.shares else None
        effect = summary.effect if level == summary.level else 0
        if len(overall.shares) == 2 and summary.level not in (None, level):
            effect = -summary.effect
        return Statistic("share", level, percent(share), percent(overall.shares.get(level)), effect)
    if overall.count and overall.mean is None:
        return Statistic("every level is rare", None, BLANK, BLANK, 0)
    statistic = "median" if _medians_tell(result, column) else "mean"
    written = percent if holds_shares(column, overall) else partial(number, spread=overall.sd)
    value, whole = (written(getattr(s, statistic)) for s in (summary, overall))
    return Statistic(statistic, None, value, whole, summary.effect)


def read_on_scale(
    result: Result, column: str, segment: Segment | None, scale: list[str] | None
) -> Statistic:
    """As `read`, but an ordered answer is its mean step, so that a higher one lies to the right."""
    if not (steps := _steps(result, column, scale)):
        return read(result, column, segment)
    overall, own = (summary_of(result, column, some).shares or {} for some in (None, segment))
    everyone, members = ([shares.get(level, 0) for level in steps] for shares in (overall, own))
    numbers, (low, *_, high) = np.array([*steps.values()]), steps
    ends = " to ".join(
        end if end.isdecimal() else f"{steps[end]} “{clip(end, 14)}”" for end in (low, high)
    )
    whole = float(np.average(numbers, weights=everyone))
    if not any(members):
        return Statistic("mean", None, BLANK, f"{whole:.1f}", 0, ends)
    mean = float(np.average(numbers, weights=members))
    sd = float(np.average((numbers - whole) ** 2, weights=everyone)) ** 0.5
    return Statistic("mean", None, f"{mean:.1f}", f"{whole:.1f}", (mean - whole) / (sd or 1), ends)


def _steps(result: Result, column: str, scale: list[str] | None) -> dict[str, int]:
    """The number of each named level of an ordered feature; none for any other column."""
    shares = result.overall[column].shares or {}
    if not scale or result.features[column].type != "ordinal":
        return {}
    is_numbered = all(level.isdecimal() for level in scale)
    steps = {v: int(v) if is_numbered else at for at, v in enumerate(scale, 1) if v in shares}
    is_whole = sum(map(shares.__getitem__, steps)) >= _ON_NAMED_STEPS
    return steps if is_whole and len(steps) > 1 else {}


def _medians_tell(result: Result, column: str) -> bool:
    """Whether a feature's medians show its real differences, which those of ratings hide."""
    overall = result.overall[column]
    if column not in result.features or overall.median in (overall.q1, overall.q3):
        return False
    quantiles = (overall.p5, overall.q1, overall.median, overall.q3, overall.p95)
    if all(value in range(_LONGEST_RATING + 1) for value in quantiles):
        return False
    summaries = [segment.profile[column] for segment in result.segments]
    if any(summary.median is None and summary.mean is not None for summary in summaries):
        return False
    return all(
        ((summary.median or 0) - (overall.median or 0)) * summary.effect > 0
        for summary in summaries
        if abs(summary.effect) >= REAL_EFFECT
    )


def by_separation(result: Result) -> list[str]:
    """The features, those that most separate the segments first."""
    return sorted(result.features, key=lambda name: -result.features[name].separation)


def has_real_differences(result: Result) -> bool:
    """False for shapes such as nested rings, whose averages coincide."""
    effects = (s.profile[name].effect for s in result.segments for name in result.features)
    return max(map(abs, effects)) >= REAL_EFFECT


def differences(result: Result, segment: Segment, most: int) -> list[tuple[str, Statistic, str]]:
    """The columns where the segment is farthest from the population, with its exemplar's values."""
    ranked = sorted(segment.profile, key=lambda name: -abs(segment.profile[name].effect))
    shown = [
        name
        for name in ranked
        if result.overall[name].shares or result.overall[name].mean is not None
    ]
    real = sum(abs(segment.profile[name].effect) >= REAL_EFFECT for name in shown)
    shown = shown[: min(max(real, _FEWEST_DIFFERENCES), most)]
    return [(c, read(result, c, segment), _exemplar_value(result, segment, c)) for c in shown]


def has_untold_evidence(segment: Segment) -> bool:
    """Whether the name rests on something that the narrative does not mention."""
    told = {(t.condition.column, t.condition.operator, t.condition.value) for t in segment.traits}
    claimed = {(claim.column, claim.operator, claim.value) for claim in segment.claims}
    return bool(segment.evidence) and not (claimed and claimed <= told)


def _exemplar_value(result: Result, segment: Segment, column: str) -> str:
    if segment.exemplar is None or column not in segment.exemplar.values:
        return ""
    value = segment.exemplar.values[column]
    if value is None:
        return BLANK
    if _is_asymmetric(result, column):
        return _PRESENT if value else _ABSENT
    return value if isinstance(value, str) else number(value, result.overall[column].sd)


def lines(study: Study, segments: Sequence[Segment], columns: Sequence[str]) -> list[Line]:
    """One for a number or an ordered answer, and one for each main level of a category."""
    result, features, found = study.result, study.spec.features or {}, []
    for column in columns:
        scale = features[column].levels if column in features else None
        if _steps(result, column, scale):
            found.append(Line(column, [read_on_scale(result, column, s, scale) for s in segments]))
        else:
            found += [
                Line(column, [read(result, column, s, level) for s in segments])
                for level in _levels(result, column)
            ]
    return found


def _shown_of_two(shares: dict[str, float]) -> str:
    """The level that means yes, or else the rarer. Every segment is read by the same one."""
    return min(shares, key=lambda level: (level.casefold() not in _YES, shares[level]))


def _levels(result: Result, column: str) -> list[str | None]:
    """One of two levels; of more, those that set a segment apart, then the commonest."""
    shares = summary_of(result, column, None).shares
    if not shares:
        return [None]
    if len(shares) == 2:
        return [_shown_of_two(shares)]
    summaries = [segment.profile[column] for segment in result.segments]
    telling = {summary.level for summary in summaries if abs(summary.effect) >= REAL_EFFECT}
    ranked = sorted(shares, key=lambda level: (level not in telling, -shares[level]))
    shown = ranked[: max(_MOST_LEVELS, len(telling))]
    return [level for level in shares if level in shown]
