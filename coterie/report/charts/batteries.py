"""A battery of questions as one chart: a line for each item and a panel for each segment."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from coterie.report import palette
from coterie.report.canvas import FULL, LABEL_SIZE, Canvas
from coterie.report.formats import clip, number, percent, width
from coterie.schemas.result import REAL_EFFECT
from coterie.schemas.segments import Segment, Summary
from coterie.schemas.study import Study

MOST_ITEMS = 24
_ITEM_LETTERS, _ITEM_EMS = 40, 23
_LINE, _GAP, _TALLEST = 11, 6, 240
_LOW, _MIDDLE, _HIGH = "#b35806", "#e3e6ea", "#17497f"


@dataclass(frozen=True)
class Battery:
    question: str
    charts: list[Markup]
    """A long battery comes in parts, between which a page may end."""
    key: dict[str, str]
    """The colour of each answer, where answers are levels."""
    figures: str | None
    """`share` or `mean`, where they are numbers."""
    unshown: int


def battery(
    study: Study, question: str, items: Mapping[str, str], segments: Sequence[Segment]
) -> Battery:
    """`items` maps each of the question's columns to its text."""
    result = study.result
    telling = sorted(items, key=lambda name: -result.features[name].separation)[:MOST_ITEMS]
    texts = {name: _wrapped(text) for name, text in items.items() if name in telling}
    key = answer_colours(study, list(texts))
    is_ticked = all(result.features[name].type == "asymmetric" for name in texts)
    has_means = any(result.overall[name].mean is not None for name in texts)
    figures = "share" if is_ticked else "mean" if has_means else None
    parts = -(-_row_height(texts) * len(texts) // _TALLEST)
    charts = [
        _chart(study, question, texts, names.tolist(), segments, key, is_ticked=is_ticked)
        for names in np.array_split(np.array(list(texts), object), parts)
    ]
    return Battery(question, charts, key, figures, len(items) - len(texts))


def _row_height(texts: Mapping[str, list[str]]) -> int:
    return _GAP + _LINE * max(map(len, texts.values()))


def _chart(
    study: Study,
    question: str,
    texts: Mapping[str, list[str]],
    names: Sequence[str],
    segments: Sequence[Segment],
    key: Mapping[str, str],
    *,
    is_ticked: bool,
) -> Markup:
    """The items `names`, on the margins and the scale of the whole battery, `texts`."""
    result, row = study.result, _row_height(texts)
    left = max(width(line) for lines in texts.values() for line in lines) * LABEL_SIZE + 12
    canvas = Canvas(f"Answers to: {question}", FULL, row * len(names) + 24, (22, 0, 2, left))
    panel = canvas.width / (len(segments) + 1)
    ends = [0.0, 1.0] if is_ticked else _range([result.overall[name] for name in texts])
    for place, segment in enumerate(segments):
        canvas.badge(panel * (place + 0.5), 0, segment.id, shift=(0, -12))
    canvas.label(canvas.width - panel / 2, 0, "All", shift=(0, -12), strong=True)
    boxes: dict[str, list[tuple[float, float, float, float]]] = {}
    for line, name in enumerate(names):
        y, lines = row * (line + 0.5), texts[name]
        for at, text in enumerate(lines):
            canvas.label(0, y + _LINE * (at - (len(lines) - 1) / 2), text, "end", shift=(-6, 0))
        summaries = [(s.id, s.profile[name]) for s in segments] + [(0, result.overall[name])]
        for place, (id, summary) in enumerate(summaries):
            x, span = panel * place + 3, panel - 6
            boxes.setdefault(palette.WASH, []).append((x, y - 6, x + span, y + 6))
            parts = [
                (colour, (summary.shares or {}).get(level, 0)) for level, colour in key.items()
            ]
            if summary.mean is not None:
                reach = (summary.mean - ends[0]) / (ends[1] - ends[0] or 1)
                parts = [(palette.mix(palette.colour(id), palette.WHITE, 0.6), min(reach, 1))]
                text = (
                    percent(summary.mean) if is_ticked else number(summary.mean, ends[1] - ends[0])
                )
                canvas.label(x + span / 2, y, text, strong=abs(summary.effect) >= REAL_EFFECT)
            for colour, share in (part for part in parts if part[1] > 0):
                boxes.setdefault(colour, []).append((x, y - 6, x + span * share, y + 6))
                x += span * share
    for colour, corners in boxes.items():
        canvas.boxes(corners, colour)
    return canvas.markup(34 * (len(segments) + 1))


def _wrapped(text: str) -> list[str]:
    first, *rest = textwrap.wrap(text, _ITEM_LETTERS) or [""]
    return [clip(line, _ITEM_EMS) for line in (first, " ".join(rest)) if line] or [""]


def _range(summaries: Sequence[Summary]) -> list[float]:
    ends = [end for summary in summaries for end in (summary.p5, summary.p95) if end is not None]
    return [min(ends, default=0), max(ends, default=1)]


def answer_colours(study: Study, columns: Sequence[str]) -> dict[str, str]:
    """An ordered scale runs from orange through grey to blue; other answers get darker."""
    features, overall = study.spec.features or {}, study.result.overall
    levels: list[str] = []
    for name in columns:
        # An item that lacks an answer must not move it out of its place in the scale.
        after = 0
        for level in features[name].levels or overall[name].shares or ():
            if level not in levels:
                levels.insert(after, level)
            after = levels.index(level) + 1
    places = [at / max(len(levels) - 1, 1) for at in range(len(levels))]
    if all(features[name].type == "ordinal" for name in columns):
        shades = [palette.mix(_MIDDLE, _HIGH if p > 0.5 else _LOW, abs(2 * p - 1)) for p in places]
    else:
        shades = [palette.shade(0.2 + 0.8 * place) for place in places]
    # A step that too few gave to be named still holds its place among the colours.
    named = {level for name in columns for level in overall[name].shares or ()}
    return {level: shade for level, shade in zip(levels, shades, strict=True) if level in named}
