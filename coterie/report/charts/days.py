"""An order log's last days, in which a gap or a doubled day shows at a glance."""

from collections.abc import Mapping
from datetime import date

from markupsafe import Markup

from coterie.report import palette
from coterie.report.canvas import FULL, Canvas, Scale


def lines_by_day(lines: Mapping[date, int], last_published: date | None) -> Markup:
    """A bar for each day. Those up to `last_published` are grey."""
    canvas = Canvas("The log's lines on each of its last days", FULL, 130, (8, 24, 20, 40))
    x = Scale(0, len(lines), 0, canvas.width)
    y = Scale(0, 1.05 * max(*lines.values(), 3), canvas.height, 0)
    canvas.y_axis(y, 3)
    bars: dict[str, list[tuple[float, float, float, float]]] = {palette.GREY: [], palette.NAVY: []}
    for i, (day, count) in enumerate(lines.items()):
        colour = palette.GREY if last_published and day <= last_published else palette.NAVY
        bars[colour].append((x(i + 0.1), y(count), x(i + 0.9), y(0)))
        if (len(lines) - 1 - i) % 14 == 0:
            canvas.below(x(i + 0.5), f"{day.day} {day:%b}")
    for colour, corners in bars.items():
        canvas.boxes(corners, colour)
    return canvas.markup()
