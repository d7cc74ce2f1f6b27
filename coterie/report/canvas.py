"""A small drawing surface: SVG for the marks, HTML for the words.

WeasyPrint sets SVG text one letter at a time, which is slow and breaks joined scripts. Words laid
over the drawing are shaped properly, and keep their size while a chart narrows on a phone.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from markupsafe import Markup, escape

from coterie.report import palette
from coterie.report.formats import number

# In CSS pixels on paper, where one rem is 12.
REM = 12
FULL, HALF, THIRD = 658, 317, 203
LABEL_SIZE = 9

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]


@dataclass(frozen=True)
class Scale:
    """Maps values between `low` and `high` to positions between `start` and `end`."""

    low: float
    high: float
    start: float
    end: float

    @classmethod
    def covering(
        cls, values: Iterable[float], start: float, end: float, *, pad: float = 0.06
    ) -> "Scale":
        known = list(values)
        low, high = min(known), max(known)
        room = (high - low) * pad if high > low else abs(low) / 10 or 1
        return cls(low - room, high + room, start, end)

    def __call__(self, value: float) -> float:
        return self.start + (value - self.low) / (self.high - self.low) * (self.end - self.start)

    def ticks(self, most: int = 5) -> list[float]:
        """Round values within the range."""
        least = (self.high - self.low) / most
        unit = 10 ** math.floor(math.log10(least))
        step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
        first, last = math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9)
        return [i * step for i in range(first, last + 1)]

    def text(self, tick: float) -> str:
        return number(tick, (self.high - self.low) / 4)


class Canvas:
    """A chart `width` by `height`, with y running down from the plot's top left corner.

    `margins` (top, right, bottom, left) leave room for labels. They and the height stay fixed on
    a narrow screen while the plot's width gives way, unless `keep_shape` is set.
    """

    def __init__(
        self,
        description: str,
        width: float,
        height: float,
        margins: tuple[float, float, float, float] = (8, 8, 18, 36),
        *,
        keep_shape: bool = False,
    ) -> None:
        self.width = width - margins[1] - margins[3]
        self.height = height - margins[0] - margins[2]
        self._description = description
        self._margins = margins
        self._keep_shape = keep_shape
        self._marks: list[str] = []
        self._words: list[str] = []

    def lines(
        self,
        runs: Iterable[Sequence[Point]],
        colour: str,
        width: float = 1,
        *,
        dashed: bool = False,
    ) -> None:
        dashes = ' stroke-dasharray="4 3"' if dashed else ""
        self._stroke("".join(map(_through, runs)), colour, width, dashes)

    def dots(self, points: Iterable[Point], colour: str, size: float, opacity: float = 1) -> None:
        # Round line ends stay round when the plot is stretched, and cost far less than circles.
        path = "".join(f"M{x:.1f} {y:.1f}h.01" for x, y in points)
        self._stroke(path, colour, size, f' stroke-linecap="round" stroke-opacity="{opacity}"')

    def boxes(self, corners: Iterable[tuple[float, float, float, float]], colour: str) -> None:
        """Rectangles, each given as left, top, right and bottom."""
        self.fill(
            "".join(f"M{a:.1f} {b:.1f}H{c:.1f}V{d:.1f}H{a:.1f}z" for a, b, c, d in corners), colour
        )

    def area(self, outline: Sequence[Point], colour: str, opacity: float = 1) -> None:
        self.fill(_through(outline) + "z", colour, opacity)

    def fill(self, path: str, colour: str, opacity: float = 1) -> None:
        if path:
            self._marks.append(f'<path d="{path}" fill="{colour}" fill-opacity="{opacity}"/>')

    def image(self, address: str) -> None:
        self._marks.append(
            f'<image href="{address}" width="{self.width:g}" height="{self.height:g}" '
            'preserveAspectRatio="none" image-rendering="pixelated"/>'
        )

    def label(
        self,
        x: float,
        y: float,
        text: str,
        anchor: Anchor = "middle",
        *,
        shift: Point = (0, 0),
        strong: bool = False,
    ) -> None:
        """Words centred on `y`. `shift` moves them by a distance that never stretches."""
        self._place(x, y, escape(text), f"{anchor} strong" if strong else anchor, shift)

    def badge(self, x: float, y: float, segment: int, *, shift: Point = (0, 0)) -> None:
        """A segment's number on its colour."""
        self._place(x, y, str(segment), f"pin s{segment}", shift)

    def y_axis(
        self, scale: Scale, most: int = 5, text: Callable[[float], str] | None = None
    ) -> None:
        ticks = scale.ticks(most)
        self.lines(([(0, scale(t)), (self.width, scale(t))] for t in ticks), palette.RULE, 0.6)
        for tick in ticks:
            self.label(0, scale(tick), (text or scale.text)(tick), "end", shift=(-5, 0))

    def x_axis(
        self, scale: Scale, most: int = 5, text: Callable[[float], str] | None = None
    ) -> None:
        ticks = scale.ticks(most)
        self.lines(([(scale(t), 0), (scale(t), self.height)] for t in ticks), palette.RULE, 0.6)
        for tick in ticks:
            self.below(scale(tick), (text or scale.text)(tick))

    def below(self, x: float, text: str, *, strong: bool = False) -> None:
        self.label(x, self.height, text, shift=(0, 10), strong=strong)

    def markup(self, least_width: float = 0) -> Markup:
        """The plot narrows to `least_width`, then scrolls in a parent of the class `scroll`."""
        padding = " ".join(map(_rem, self._margins))
        height = "auto" if self._keep_shape else _rem(self.height)
        return Markup(
            f'<div class="chart" style="padding:{padding};min-width:{_rem(least_width)}">'
            '<div class="plot">'
            f'<svg viewBox="0 0 {self.width:g} {self.height:g}" preserveAspectRatio="none" '
            f'style="height:{height}" role="img"><title>{escape(self._description)}</title>'
            f"{''.join(self._marks)}</svg>{''.join(self._words)}</div></div>"
        )

    def _stroke(self, path: str, colour: str, width: float, more: str) -> None:
        if path:
            self._marks.append(
                f'<path d="{path}" fill="none" stroke="{colour}" stroke-width="{width}"{more}/>'
            )

    def _place(self, x: float, y: float, content: str, kind: str, shift: Point) -> None:
        style = f"left:{x / self.width:.1%};top:{y / self.height:.1%}"
        if any(shift):
            style += f";transform:translate({_rem(shift[0])},{_rem(shift[1])})"
        self._words.append(f'<span class="{kind}" style="{style}">{content}</span>')


def _through(points: Sequence[Point]) -> str:
    return "M" + "L".join(f"{x:.1f} {y:.1f}" for x, y in points)


def _rem(pixels: float) -> str:
    return f"{pixels / REM:.3g}rem"
