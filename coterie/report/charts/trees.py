"""Dendrograms: labelled when each leaf is a named row, and condensed otherwise."""

from collections import defaultdict
from itertools import groupby

from markupsafe import Markup

from coterie.report import palette
from coterie.report.canvas import FULL, LABEL_SIZE, Canvas, Point, Scale
from coterie.report.formats import clip, number, width
from coterie.schemas.study import Tree

_ROW_HEIGHT = 11
_SIZE_BARS = 22


def dendrogram(tree: Tree) -> Markup:
    """The whole width of the page, with an axis and the segments' numbers."""
    return _labelled(tree, tree.names) if tree.names else condensed(tree, FULL, 230, axis=True)


def condensed(tree: Tree, across: float, height: float, *, axis: bool = False) -> Markup:
    """Leaves along the bottom, each with a bar for its rows."""
    margins = (18, 4, 20, 36) if axis else (4, 2, 2, 2)
    canvas = Canvas(f"Dendrogram of {tree.family}", across, height, margins)
    order, links = _arrange(tree)
    x = Scale(-0.5, len(order) - 0.5, 0, canvas.width)
    floor = canvas.height - _SIZE_BARS
    y = Scale(0, _top(tree), floor, 0)
    if axis:
        canvas.y_axis(y)
    for colour, runs in links.items():
        canvas.lines(([(x(a), y(b)) for a, b in run] for run in runs), colour, 1.1 if axis else 0.8)
    canvas.lines([[(0, y(tree.cut)), (canvas.width, y(tree.cut))]], palette.BAD, dashed=True)

    bars = defaultdict(list)
    for place, leaf in enumerate(order):
        depth = 2 + (_SIZE_BARS - 4) * tree.sizes[leaf] / tree.sizes.max()
        bars[tree.segments[leaf]].append(
            (x(place - 0.4), floor + 2, x(place + 0.4), floor + 2 + depth)
        )
    for segment, corners in bars.items():
        canvas.boxes(corners, palette.colour(segment))
    if axis:
        cut = f"dashed: the cut at {number(tree.cut)}"
        canvas.label(canvas.width, 0, cut, "end", shift=(0, -9), strong=True)
        for segment, middle, length in _runs(tree, order):
            if length * canvas.width / len(order) >= 18:
                canvas.badge(x(middle), canvas.height, segment, shift=(0, 11))
    return canvas.markup()


def _labelled(tree: Tree, names: list[str]) -> Markup:
    """Leaves down the side, so that their names read across."""
    order, links = _arrange(tree)
    names = [clip(name, 13) for name in names]
    left = max(map(width, names)) * LABEL_SIZE + 34
    height = _ROW_HEIGHT * len(order) + 36
    canvas = Canvas(f"Dendrogram of {tree.family}", FULL, height, (18, 14, 18, left))
    x = Scale(0, _top(tree), 0, canvas.width)
    y = Scale(-0.5, len(order) - 0.5, 0, canvas.height)
    canvas.x_axis(x, 7)
    for colour, runs in links.items():
        canvas.lines(([(x(b), y(a)) for a, b in run] for run in runs), colour, 1.2)
    canvas.lines([[(x(tree.cut), 0), (x(tree.cut), canvas.height)]], palette.BAD, dashed=True)
    canvas.label(x(tree.cut), 0, f"cut at {number(tree.cut)}", shift=(0, -9), strong=True)
    for place, leaf in enumerate(order):
        canvas.label(0, y(place), names[leaf], "end", shift=(-24, 0))
    for segment, middle, length in _runs(tree, order):
        ends = [(0, y(middle - length / 2) + 1), (0, y(middle + length / 2) - 1)]
        canvas.lines([ends], palette.colour(segment), 4)
        canvas.badge(0, y(middle), segment, shift=(-12, 0))
    return canvas.markup()


def _top(tree: Tree) -> float:
    return 1.04 * max(float(tree.linkage[:, 2].max()), tree.cut) or 1


def _arrange(tree: Tree) -> tuple[list[int], dict[str, list[list[Point]]]]:
    """The leaves in drawing order and, by colour, each link as (place, height) corners."""
    leaves = len(tree.sizes)
    order: list[int] = []
    links: dict[str, list[list[Point]]] = defaultdict(list)

    def visit(node: int) -> tuple[float, float, int]:
        if node < leaves:
            order.append(node)
            return len(order) - 1, 0, int(tree.segments[node])
        first, second, height = tree.linkage[node - leaves, :3]
        a, a_height, a_segment = visit(int(first))
        b, b_height, b_segment = visit(int(second))
        segment = a_segment if a_segment == b_segment and height <= tree.cut else 0
        colour = palette.colour(segment) if segment else palette.MUTED
        links[colour].append([(a, a_height), (a, height), (b, height), (b, b_height)])
        return (a + b) / 2, height, segment

    visit(2 * leaves - 2)
    return order, links


def _runs(tree: Tree, order: list[int]) -> list[tuple[int, float, int]]:
    """The segment, middle place and length of each run of leaves from one segment."""
    runs = []
    for segment, group in groupby(range(len(order)), lambda place: tree.segments[order[place]]):
        places = list(group)
        runs.append((int(segment), (places[0] + places[-1]) / 2, len(places)))
    return runs
