"""How well the segments stand apart: the silhouette plot and the ordered distance matrix."""

import io
from collections.abc import Sequence

import numpy as np
from markupsafe import Markup
from PIL import Image

from coterie.report import palette
from coterie.report.assets import data_address
from coterie.report.canvas import HALF, Canvas, Scale
from coterie.report.formats import score
from coterie.schemas.segments import Segment

_HEIGHT = 290
_SHADES = 16
_LEAST_PIXELS = 300


def silhouettes(
    widths: dict[int, np.ndarray], segments: Sequence[Segment], average: float | None
) -> Markup | None:
    drawn = [segment for segment in segments if len(widths.get(segment.id, ()))]
    if not drawn:
        return None
    canvas = Canvas("Silhouette widths by segment", HALF, _HEIGHT, (18, 8, 18, 24))
    lowest = min(float(widths[segment.id][-1]) for segment in drawn)
    x = Scale(min(lowest, 0) - 0.02, 1, 0, canvas.width)
    canvas.x_axis(x, 7)
    # Every segment gets room for its number; the rest of the height goes by size.
    least = min(15, canvas.height / len(drawn))
    spare = (canvas.height - least * len(drawn)) / sum(segment.size for segment in drawn)
    top = 0.0
    for segment in drawn:
        depth = least + spare * segment.size
        bottom = top + depth - least / 5
        quantiles = widths[segment.id]
        steps = np.linspace(0, len(quantiles) - 1, max(2, int(depth))).round().astype(int)
        ys = np.linspace(top, bottom, len(steps))
        edge = [(x(width), y) for width, y in zip(quantiles[steps], ys, strict=True)]
        canvas.area([(x(0), top), *edge, (x(0), bottom)], palette.colour(segment.id))
        if depth >= 12:
            canvas.badge(0, (top + bottom) / 2, segment.id, shift=(-13, 0))
        top += depth
    if average is not None:
        canvas.lines([[(x(average), 0), (x(average), canvas.height)]], palette.INK, dashed=True)
        canvas.label(
            x(min(average, 0.85)), 0, f"average {score(average)}", shift=(0, -9), strong=True
        )
    return canvas.markup()


def distance_matrix(distances: np.ndarray, segments: np.ndarray) -> Markup:
    margins = (18, _HEIGHT / 12, 2, 24)
    canvas = Canvas("Distances between rows, by segment", HALF, _HEIGHT, margins, keep_shape=True)
    canvas.image(_heat_map(distances))
    x = Scale(0, len(segments), 0, canvas.width)
    y = Scale(0, len(segments), 0, canvas.height)
    starts = np.flatnonzero(np.diff(segments, prepend=-1)).tolist()
    for start, end in zip(starts, [*starts[1:], len(segments)], strict=True):
        segment = int(segments[start])
        left, right, top, bottom = x(start), x(end), y(start), y(end)
        block = [(left, top), (right, top), (right, bottom), (left, bottom), (left, top)]
        canvas.lines([block], palette.colour(segment), 1.5)
        if bottom - top >= 12:
            canvas.badge(0, (top + bottom) / 2, segment, shift=(-13, 0))
        if right - left >= 17:
            canvas.badge((left + right) / 2, 0, segment, shift=(0, -10))
    return canvas.markup()


def _heat_map(distances: np.ndarray) -> str:
    # A few far rows would otherwise take up the whole scale.
    near, far = np.quantile(distances, [0.02, 0.9])
    closeness = np.clip((far - distances) / ((far - near) or 1), 0, 1)
    image = Image.fromarray(np.round(closeness * (_SHADES - 1)).astype(np.uint8))
    shades = (palette.shade((i / (_SHADES - 1)) ** 1.4) for i in range(_SHADES))
    image.putpalette(b"".join(map(palette.channels, shades)))
    # Some PDF readers blur a small picture as they enlarge it.
    side = len(distances) * -(-_LEAST_PIXELS // len(distances))
    file = io.BytesIO()
    image.resize((side, side), Image.Resampling.NEAREST).save(file, "PNG")
    return data_address(file.getvalue(), "image/png")
