"""Ribbons that show how rows pass from one grouping to the next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from coterie.report import palette
from coterie.report.canvas import FULL, Canvas
from coterie.schemas.study import Flow

_MOST_STEPS = 7
_NODE_WIDTH = 14
# Thinner ribbons cannot be seen.
THINNEST_RIBBON = 0.003


@dataclass(frozen=True)
class Stage:
    """One column of a ribbon chart."""

    title: str
    segments: Sequence[int]
    """The segment whose colour each group takes, from top to bottom."""
    numbered: bool = True
    """Whether the groups are those segments, rather than only coloured like them."""


def ribbons(description: str, stages: Sequence[Stage], counts: Sequence[np.ndarray]) -> Markup:
    """`counts[i]` holds the rows that pass from each group of stage i to each of stage i + 1."""
    most = max(len(stage.segments) for stage in stages)
    canvas = Canvas(description, FULL, min(max(200, 22 * most), 420), (8, 22, 24, 22))
    xs = np.linspace(0, canvas.width, len(stages))
    shares = [table / table.sum() for table in counts]
    gap = min(7, 0.3 * canvas.height / most)
    span = canvas.height - gap * (most - 1)

    def tops(sizes: np.ndarray) -> np.ndarray:
        spare = canvas.height - span - gap * (len(sizes) - 1)
        return spare / 2 + span * (np.cumsum(sizes) - sizes) + gap * np.arange(len(sizes))

    for i, table in enumerate(shares):
        leaving = tops(table.sum(1))[:, None] + span * (table.cumsum(1) - table)
        arriving = tops(table.sum(0))[None, :] + span * (table.cumsum(0) - table)
        left, right, middle = xs[i], xs[i + 1], (xs[i] + xs[i + 1]) / 2
        for source, target in np.argwhere(table >= THINNEST_RIBBON):
            a, b = leaving[source, target], arriving[source, target]
            depth = span * table[source, target]
            segment = stages[i].segments[source] or stages[i + 1].segments[target]
            canvas.fill(
                f"M{left:.1f} {a:.1f}C{middle:.1f} {a:.1f} {middle:.1f} {b:.1f} {right:.1f} {b:.1f}"
                f"v{depth:.1f}C{middle:.1f} {b + depth:.1f} {middle:.1f} {a + depth:.1f} "
                f"{left:.1f} {a + depth:.1f}z",
                palette.colour(segment),
                0.3,
            )

    sizes = [table.sum(1) for table in shares] + [shares[-1].sum(0)]
    for x, stage, size in zip(xs, stages, sizes, strict=True):
        half = _NODE_WIDTH / (2 if stage.numbered else 5)
        for segment, top, depth in zip(stage.segments, tops(size), span * size, strict=True):
            canvas.boxes([(x - half, top, x + half, top + depth)], palette.colour(segment))
            if stage.numbered and depth + gap >= 13:
                canvas.badge(x, top + depth / 2, segment)
        canvas.label(x, canvas.height, stage.title, shift=(0, 15), strong=stage.numbered)
    return canvas.markup()


def k_flows(flows: Sequence[Flow], ids: Sequence[int]) -> Markup | None:
    """The groups at each k near the chosen one, coloured by the segment that fills most of them."""
    by_k = {flow.k: flow.counts for flow in flows}
    chosen = len(ids)
    first = last = chosen
    while last - first < _MOST_STEPS and (first - 1 in by_k or last in by_k):
        if first - 1 in by_k and (last not in by_k or chosen - first <= last - chosen):
            first -= 1
        else:
            last += 1
    if first == last:
        return None

    # Working outwards, each group is placed and coloured by its neighbours nearer the chosen k.
    order = {chosen: np.arange(chosen)}
    mixture = {chosen: np.eye(chosen)}
    steps = [(k + 1, k, by_k[k].T) for k in range(chosen, last)]
    steps += [(k, k + 1, by_k[k]) for k in range(chosen - 1, first - 1, -1)]
    for k, nearer, table in steps:
        weights = table / np.maximum(table.sum(1, keepdims=True), 1)
        order[k] = np.argsort(weights @ np.argsort(order[nearer]), kind="stable")
        mixture[k] = weights @ mixture[nearer]

    stages = [
        Stage(
            f"k = {k}",
            [ids[row.argmax()] if row.max() >= 0.7 else 0 for row in mixture[k][order[k]]],
            numbered=k == chosen,
        )
        for k in range(first, last + 1)
    ]
    counts = [by_k[k][np.ix_(order[k], order[k + 1])] for k in range(first, last)]
    return ribbons("How groups split and merge from one k to the next", stages, counts)
