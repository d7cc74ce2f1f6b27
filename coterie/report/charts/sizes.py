"""Segments' shares from one publication to the next."""

from collections.abc import Sequence

from markupsafe import Markup

from coterie.report import palette
from coterie.report.canvas import FULL, Canvas, Scale
from coterie.report.formats import percent
from coterie.schemas.refresh import Sizes

_MOST_DATES = 8
_BADGE = 14.0


def shares_over_time(history: Sequence[Sizes], ids: Sequence[int]) -> Markup:
    """A line for each segment, which ends at its number. Publications are evenly spaced."""
    tall = max(210, _BADGE * len(ids) + 28)
    canvas = Canvas(
        "Each segment's share of the rows at each publication", FULL, tall, (8, 40, 20, 40)
    )
    shares = [{id: n / sum(at.sizes.values()) for id, n in at.sizes.items()} for at in history]
    x = Scale(0, len(history) - 1, 0, canvas.width)
    y = Scale(0, 1.08 * max(max(at.values()) for at in shares), canvas.height, 0)
    canvas.y_axis(y, text=percent)
    ends = []
    for id in ids:
        points = [(x(i), y(at[id])) for i, at in enumerate(shares) if id in at]
        canvas.lines([points], palette.colour(id), 1.8)
        canvas.dots(points, palette.colour(id), 5)
        ends.append((points[-1], id))
    for right in {x for (x, _), _ in ends}:
        column = sorted((height, id) for (x, height), id in ends if x == right)
        floor = -_BADGE
        for place, (height, id) in enumerate(column, 1):
            # Below the one before, yet with room left for those to come.
            room = canvas.height - _BADGE * (len(column) - place)
            floor = min(max(height, floor + _BADGE), room)
            canvas.badge(right, floor, id, shift=(14, 0))
    same_day = history[0].at.date() == history[-1].at.date()
    for i in range(len(history) - 1, -1, -(1 + (len(history) - 1) // _MOST_DATES)):
        at = history[i].at
        canvas.below(x(i), f"{at:%H:%M}" if same_day else f"{at.day} {at:%b %y}")
    return canvas.markup()
