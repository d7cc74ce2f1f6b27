"""Rows as points on a plane."""

import numpy as np
from markupsafe import Markup

from coterie.report import palette
from coterie.report.canvas import Canvas
from coterie.schemas.study import Map

OUTLINED_SHARE = 0.9
_BADGE_ROOM = 15
_ANGLES = np.linspace(0, 2 * np.pi, 36, endpoint=False)
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)])


def scatter(view: Map, title: str, across: int, *, outlines: bool) -> Markup:
    """Both axes share one scale, so that distances on the page can be compared."""
    canvas = Canvas(
        f"Map of the rows: {title}", across, min(across, 250), (1, 1, 1, 1), keep_shape=True
    )
    size = np.array([canvas.width, canvas.height])
    low, high = view.points.min(0), view.points.max(0)
    zoom = 1 / (((high - low) / (size - 22)).max() or 1)
    points = size / 2 + (view.points - (low + high) / 2) * zoom * (1, -1)
    frame = [(0, 0), (size[0], 0), (size[0], size[1]), (0, size[1]), (0, 0)]
    canvas.lines([frame], palette.RULE, 0.8)

    dot = float(np.clip(0.28 * across / np.sqrt(len(points)), 2.2, 5))
    ids, counts = np.unique(view.segments, return_counts=True)
    centres: list[np.ndarray] = []
    # The smallest segments are drawn last, so that none is buried.
    for segment in ids[np.argsort(-counts, kind="stable")].tolist():
        members = points[view.segments == segment]
        colour = palette.colour(segment)
        if segment:
            away = np.linalg.norm(members - np.median(members, axis=0), axis=1)
            members = members[np.argsort(away, kind="stable")]
            if outlines:
                outline = _outline(members[: int(np.ceil(OUTLINED_SHARE * len(members)))])
                canvas.area(outline, colour, 0.08)
                canvas.lines([outline], colour, 0.8)
            centres.append(_free_spot(members, centres))
            canvas.badge(centres[-1][0], centres[-1][1], segment)
        # Points that would hide one another are drawn once.
        _, distinct = np.unique(np.round(members / (dot * 0.7)), axis=0, return_index=True)
        canvas.dots(members[distinct].tolist(), colour, dot, 0.75)
    return canvas.markup()


def _outline(points: np.ndarray) -> list[tuple[float, float]]:
    """A closed convex outline: the farthest point in each direction."""
    corners = list(dict.fromkeys((points @ _DIRECTIONS).argmax(0).tolist()))
    return [(x, y) for x, y in points[[*corners, corners[0]]]]


def _free_spot(members: np.ndarray, taken: list[np.ndarray]) -> np.ndarray:
    """The first member clear of other numbers. A member, as a ring's own centre is empty."""
    if not taken:
        return members[0]
    clearance = np.abs(members[:, None] - np.array(taken)).max(2).min(1)
    return members[np.minimum(clearance, _BADGE_ROOM).argmax()]
