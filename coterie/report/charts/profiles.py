"""The segments against the population: the profile plot and each column's distribution."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from markupsafe import Markup

from coterie.report import palette
from coterie.report.canvas import FULL, LABEL_SIZE, THIRD, Canvas, Scale
from coterie.report.charts.batteries import answer_colours
from coterie.report.formats import clip, percent, width
from coterie.report.profile import Statistic, read_on_scale, summary_of
from coterie.schemas.segments import Segment, Summary
from coterie.schemas.study import Study

MOST_PANELS = 6
_ROW, _HEADER = 17, 26
_WIDEST_EFFECT = 3
_MOST_STEPS = 7
_SLIGHT = palette.mix(palette.GREY, palette.WHITE, 0.25)
_LEVEL_SHADES = (1, 0.62, 0.32, 0.14)


def profile_panels(
    study: Study, segments: Sequence[Segment], columns: Mapping[str, str], panels: int
) -> Markup:
    """A panel for each segment, in a band with room for `panels`. Bars start at the population.

    `columns` maps each column to its title.
    """
    result, features = study.result, study.spec.features or {}

    def read(column: str, segment: Segment | None) -> Statistic:
        return read_on_scale(result, column, segment, features[column].levels)

    names = [
        clip(title, 27 if panels <= 3 else 22 if panels == 4 else 16) for title in columns.values()
    ]
    left = max(map(width, names)) * LABEL_SIZE + 8
    description = "How far each segment lies from the population, by feature"
    canvas = Canvas(description, FULL, _ROW * len(columns) + _HEADER, (22, 46, 4, left))
    panel = canvas.width / panels
    effects = [abs(read(column, s).effect) for s in result.segments for column in columns]
    limit = min(max(*effects, 1), _WIDEST_EFFECT)
    canvas.label(canvas.width, 0, "All", "end", shift=(46, -12), strong=True)
    for row, (column, name) in enumerate(zip(columns, names, strict=True)):
        y = _ROW * (row + 0.5)
        canvas.label(0, y, name, "end", shift=(-6, 0))
        if (overall := read(column, None)).statistic in ("mean", "median"):
            canvas.label(canvas.width, y, overall.value, "end", shift=(46, 0))
    widest = 3.0
    xs = [Scale(-limit, limit, at * panel + 5, (at + 1) * panel - 5) for at in range(len(segments))]
    canvas.boxes(((x.start - 2, 0, x.end + 2, canvas.height) for x in xs), palette.WASH)
    bars = defaultdict(list)
    for x, segment in zip(xs, segments, strict=True):
        canvas.badge(x(0), 0, segment.id, shift=(0, -12))
        for row, column in enumerate(columns):
            reading = read(column, segment)
            y = _ROW * (row + 0.5)
            bars[palette.colour(segment.id) if reading.is_real else _SLIGHT].append(
                (x(0), y - 4.5, x(min(max(reading.effect, -limit), limit)), y + 4.5)
            )
            if reading.is_real:
                if result.features[column].type == "asymmetric":  # its share says it all
                    reading = replace(reading, level=None)
                text = _label_bar(canvas, x(0), y, reading, (panel / 2 - 8) / LABEL_SIZE)
                widest = max(widest, width(text))
    for colour, corners in bars.items():
        canvas.boxes(corners, colour)
    canvas.lines(([(x(0), 0), (x(0), canvas.height)] for x in xs), palette.MUTED, 0.8)
    return canvas.markup(panels * min(2 * widest * LABEL_SIZE + 14, panel))


def _label_bar(canvas: Canvas, x: float, y: float, reading: Statistic, ems: float) -> str:
    """The value goes across the line from its bar, where there is always room."""
    text = reading.value
    if reading.level is not None:
        if ems > 8 or width(f"{reading.level} {text}") <= ems:
            text = f"{clip(reading.level, ems - width(f' {text}'))} {text}"
        else:
            text = clip(reading.level if reading.effect > 0 else f"not {reading.level}", ems)
    if reading.effect > 0:
        canvas.label(x, y, text, "end", shift=(-4, 0))
    else:
        canvas.label(x, y, text, "start", shift=(4, 0))
    return text


def distribution(
    study: Study, column: str, title: str, segments: Sequence[Segment]
) -> tuple[Markup, dict[str, str]]:
    """Box plots for a number, or stacked shares for a category, and the shade of each level."""
    result = study.result
    overall = summary_of(result, column, None)
    rows = [(s.id, summary_of(result, column, s)) for s in segments] + [(0, overall)]
    canvas = Canvas(f"{title} by segment", THIRD, 15 * len(rows) + 22, (4, 14, 18, 24))
    y = Scale(-0.5, len(rows) - 0.5, 0, canvas.height)
    for place, segment in enumerate(segments):
        canvas.badge(0, y(place), segment.id, shift=(-14, 0))
    canvas.label(0, y(len(segments)), "All", shift=(-14, 0), strong=True)
    if overall.shares is None:
        _box_plots(canvas, y, rows)
        return canvas.markup(), {}
    is_ordered = column in result.features and result.features[column].type == "ordinal"
    if is_ordered and len(overall.shares) <= _MOST_STEPS:
        key = answer_colours(study, [column])
    else:
        key = _commonest_levels(overall.shares)
    _stacks(canvas, y, [summary.shares or {} for _, summary in rows], key)
    is_whole = sum(overall.shares[level] for level in key) >= 0.999
    return canvas.markup(), key if is_whole else key | {"any other": palette.WASH}


def _commonest_levels(shares: dict[str, float]) -> dict[str, str]:
    """A shade for each, in the levels' own order."""
    commonest = sorted(shares, key=lambda level: -shares[level])[: len(_LEVEL_SHADES)]
    levels = [level for level in shares if level in commonest]
    return {level: palette.shade(s) for level, s in zip(levels, _LEVEL_SHADES, strict=False)}


def _box_plots(canvas: Canvas, y: Scale, rows: Sequence[tuple[int, Summary]]) -> None:
    ends = [end for _, row in rows for end in (row.p5, row.p95) if end is not None]
    x = Scale.covering(ends or [0], 0, canvas.width, pad=0.03)
    canvas.x_axis(x, 4)
    medians = []
    for place, (segment, row) in enumerate(rows):
        five = [x(v) for v in (row.p5, row.q1, row.median, row.q3, row.p95) if v is not None]
        if five:
            low, q1, median, q3, high = five
            middle = y(place)
            whisker, box = (low, middle - 0.6, high, middle + 0.6), (q1, middle - 4, q3, middle + 4)
            canvas.boxes([whisker, box], palette.colour(segment))
            medians.append([(median, middle - 5.5), (median, middle + 5.5)])
    canvas.lines(medians, palette.INK, 1.5)


def _stacks(
    canvas: Canvas, y: Scale, rows: Sequence[dict[str, float]], key: dict[str, str]
) -> None:
    x = Scale(0, 1, 0, canvas.width)
    canvas.x_axis(x, 2, percent)
    canvas.boxes(((0, y(i) - 5, x(1), y(i) + 5) for i in range(len(rows))), palette.WASH)
    starts = [0.0] * len(rows)
    for level, colour in key.items():
        ends = [start + row.get(level, 0) for start, row in zip(starts, rows, strict=True)]
        canvas.boxes(
            ((x(starts[i]), y(i) - 5, x(ends[i]), y(i) + 5) for i in range(len(rows))), colour
        )
        starts = ends
