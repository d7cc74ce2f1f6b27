"""What the command line prints about a study."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from coterie.cli.terminal import lines, table, warnings
from coterie.schemas.events import LAPSED_LABEL, ORDERS, RECENCY, SPEND
from coterie.schemas.paths import near
from coterie.schemas.titles import row_noun, titles_of

if TYPE_CHECKING:
    from collections.abc import Sequence

    from coterie.schemas.result import Result
    from coterie.spec.settings import Spec
    from coterie.store.run_folder import RunFolder

_ABOUT_THE_TABLE = ("inferred_events", "summed_log", "dates_as_days")
_MEDIANS = {RECENCY: "Days", ORDERS: "Orders", SPEND: "Spend"}
_LONGEST_LIST = 150


def studied(result: Result, run: RunFolder) -> str:
    spec, rows = run.spec(), result.rows
    titles = titles_of(spec)
    unused = [name for name in result.left_out if name not in (result.id_column, *result.overall)]
    left_out = [f"{name} ({result.left_out[name].removeprefix('is ')})" for name in unused]
    unmet = [check for check in result.requirements if not check.passed]
    is_whole = rows.used + rows.lapsed == rows.read
    return lines(
        result.headline,
        [result.revision.text] if result.revision else [],
        f"Verdict: {result.verdict}. Chosen: {result.chosen.name}."
        + f" Rows used: {rows.used:,} of {rows.read:,}." * (not is_whole),
        "",
        _segments(result, spec),
        "",
        [finding.message for finding in result.findings if finding.code in _ABOUT_THE_TABLE],
        f"Features: {_some([titles.get(name, name) for name in result.features])}",
        [f"Left out: {_some(left_out)}"] if left_out else [],
        warnings(result.findings),
        [f"Unmet: {c.name}: found {c.found}, needed {c.needed}" for c in unmet],
        "",
        [f"Report: {near(report)}"] if (report := run.report()) else [],
        f"Run:    {near(run.path)}",
        _next_steps(result, shlex.quote(near(run.path))),
    )


def _segments(result: Result, spec: Spec) -> list[str]:
    segments, value = result.segments, spec.profile.value
    medians = {n: title for n, title in _MEDIANS.items() if spec.events and n in result.features}
    columns = {
        "Segment": [str(s.id) for s in segments],
        f"{row_noun(spec).title()}s": [f"{s.size:,}" for s in segments],
        "Share": [f"{s.share:.1%}" for s in segments],
        "Of spend" if value == SPEND else "Value": [
            _figure(s.value_share, ".1%") for s in segments
        ],
        **{
            title: [_figure(s.profile[name].median, ",.0f") for s in segments]
            for name, title in medians.items()
        },
        "Stability": [_figure(s.jaccard, ".2f") for s in segments],
        "Label": [s.label for s in segments],
    }
    shown = {name: cells for name, cells in columns.items() if any(cells)}
    rows = list(zip(*shown.values(), strict=True))
    if result.rows.lapsed:
        rows.append(("0", f"{result.rows.lapsed:,}", *[""] * (len(shown) - 3), LAPSED_LABEL))
    words = ", ".join(titles_of(spec).get(name, name) for name in medians)
    note = [f"  Shown as medians: {words}."] if medians else []
    return [*table(list(shown), rows, left=len(shown) - 1), *note]


def _next_steps(result: Result, run: str) -> list[str]:
    steps = []
    if others := [str(o.k) for o in result.options if o.passes and not o.chosen]:
        revise = f"coterie revise {run} --k {others[-1]}"
        steps.append(f"Also sound: k = {', '.join(others)}. To take one: {revise}")
    if result.verdict != "none" and result.requirements_met:
        steps.append(f"To publish these segments: coterie approve {run} --by NAME")
    return steps


def _some(names: Sequence[str]) -> str:
    """As many as fit a long line. Semicolons part names that hold commas."""
    comma, count = "; " if any("," in name for name in names) else ", ", 1
    while count < len(names) and len(comma.join(names[: count + 1])) <= _LONGEST_LIST:
        count += 1
    return comma.join(names[:count]) + f" and {len(names) - count} more" * (count < len(names))


def _figure(value: float | None, form: str) -> str:
    return "" if value is None else format(value, form)
