"""Fits the summary on page one, by choosing how much to say about each segment."""

import math
from dataclasses import dataclass

from coterie.report.formats import clip, upper_first, width
from coterie.schemas.result import Result
from coterie.schemas.segments import Segment

# Heights and widths in CSS pixels on paper, as `report.css` sets them.
_PAGE_HEIGHTS = {"A4": 994, "Letter": 927}
_FIXED_PARTS = 322
_KEY_FIGURES = 72
_LINE = 15
_ROW_PADDING = {True: 13, False: 5}
_NAME_EMS = 33
_TRAIT_EMS = 38
_SEPARATOR = " · "


@dataclass(frozen=True)
class Entry:
    segment: Segment
    label: str
    traits: list[str]
    """A line each."""
    aside: str = ""
    """Traits on the label's own line, where there is no room below it."""


@dataclass(frozen=True)
class PageOne:
    entries: list[Entry]
    roomy: bool
    """Whether there is room for the key figures and for space around each entry."""
    others: list[Segment]
    """The smallest segments, when not all fit."""
    unmet: str
    """The requirements that failed, in words."""


def plan_page_one(result: Result, title: str, byline: str, paper: str) -> PageOne:
    unmet = " ".join(
        f"{upper_first(check.name)}: {check.found}, needed {check.needed}."
        for check in result.requirements
        if not check.passed
    )
    room = _PAGE_HEIGHTS[paper] - _FIXED_PARTS - _prose_height(result, title, byline)
    room -= 18 + 16 * _lines(unmet, 42) if unmet else 0
    room -= _LINE + _ROW_PADDING[True] if result.rows.noise else 0
    for lines, roomy in ((3, True), (2, True), (1, True), (2, False), (1, False), (0, False)):
        entries = [_entry(segment, lines) for segment in result.segments]
        needed = sum(_LINE * (1 + len(e.traits)) + _ROW_PADDING[roomy] for e in entries)
        if needed + _KEY_FIGURES * roomy <= room:
            return PageOne(entries, roomy, [], unmet)
    fitting = max(int(room // (_LINE + _ROW_PADDING[False])) - 1, 1)
    largest = {s.id for s in sorted(result.segments, key=lambda s: -s.size)[:fitting]}
    return PageOne(
        [entry for entry in entries if entry.segment.id in largest],
        False,
        [segment for segment in result.segments if segment.id not in largest],
        unmet,
    )


def _entry(segment: Segment, lines: int) -> Entry:
    label = clip(segment.label, _NAME_EMS)
    traits = [trait.text for trait in segment.traits]
    if lines == 0:
        spare = (_NAME_EMS - width(label) - 1) * _TRAIT_EMS / _NAME_EMS
        return Entry(segment, label, [], _SEPARATOR.join(_take(traits, spare)))
    written = []
    while traits and len(written) < lines:
        taken = _take(traits, _TRAIT_EMS) or [clip(traits[0], _TRAIT_EMS)]
        written.append(_SEPARATOR.join(taken))
        traits = traits[len(taken) :]
    return Entry(segment, label, written)


def _take(traits: list[str], ems: float) -> list[str]:
    """As many whole traits as fit on a line."""
    fit = [n for n in range(len(traits) + 1) if width(_SEPARATOR.join(traits[:n])) <= ems]
    return traits[: max(fit, default=0)]


def _prose_height(result: Result, title: str, byline: str) -> float:
    notes = [*result.method, result.selection.reason, result.sensitivity.conclusion]
    return (
        34 * _lines(title, 17)
        + 15 * _lines(byline, 46)
        + 26 * _lines(result.headline, 33)
        + 16 * _lines(result.caveat, 47)
        + 15 * sum(_lines(note, 51) for note in notes)
        + 13 * _lines(result.run.command if result.run else "", 50)
    )


def _lines(text: str, ems: float) -> int:
    return math.ceil(width(text) / ems)
