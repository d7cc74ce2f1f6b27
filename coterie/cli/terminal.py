"""What the command line prints. Users' text is never markup, and never moves the cursor."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from coterie.schemas.paths import near
from coterie.schemas.text import inert, quoted

if TYPE_CHECKING:
    from coterie.runs.applying.assigning import Tally
    from coterie.runs.applying.explaining import Explanation
    from coterie.runs.audit.comparing import Change, Difference
    from coterie.runs.audit.listing import History
    from coterie.runs.audit.verifying import Verification
    from coterie.runs.publication.approving import Approval
    from coterie.schemas.dataset import Dataset
    from coterie.schemas.record import Finding

MOST_WARNINGS = 5


def lines(*parts: str | Sequence[str]) -> str:
    """Each part is a line or a list of lines."""
    flat = [line for part in parts for line in ([part] if isinstance(part, str) else part)]
    return "\n".join(map(inert, flat)).strip("\n")


def table(
    header: Sequence[str], rows: Sequence[Sequence[object]], *, left: int | None
) -> list[str]:
    """Aligned lines. Columns from `left` on are aligned left, and those before it right."""
    from rich.cells import cell_len

    cells = [[inert(cell) for cell in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]

    def pad(position: int, cell: str) -> str:
        gap = " " * (widths[position] - cell_len(cell))
        return cell + gap if left is not None and position >= left else gap + cell

    return [("  " + "  ".join(pad(*cell) for cell in enumerate(row))).rstrip() for row in cells]


def warn(problems: Sequence[str]) -> None:
    for problem in problems:
        print(lines(problem.split("\n")), file=sys.stderr)


@contextmanager
def progress() -> Iterator[None]:
    """A spinner with the current step on a terminal; elsewhere only the first run's notice."""
    from coterie.tasks.progress import FIRST_RUN, watching

    if not sys.stderr.isatty():
        with watching(lambda activity: warn([activity] if activity == FIRST_RUN else [])):
            yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False)
    with Progress(*columns, console=Console(stderr=True), transient=True) as display:
        line = display.add_task("Starting")
        with watching(lambda activity: display.update(line, description=inert(activity))):
            yield


def written(paths: Sequence[Path]) -> str:
    """The first is a spec."""
    from coterie.spec.files import load_spec

    events = load_spec(paths[0]).events
    return lines(
        [f"Wrote {path}" for path in paths],
        [f"It reads an order log, with {events.in_words}. Correct any that is wrong."]
        if events
        else [],
        f"Next: coterie run {shlex.quote(str(paths[0]))}",
    )


def dataset(checked: Dataset) -> str:
    columns = [(str(feature.type), name) for name, feature in (checked.spec.features or {}).items()]
    roles = {checked.ids.name: "id"} | dict.fromkeys(checked.frame, "profile")
    columns += [
        (roles[name], name) if name in roles else ("left out", f"{name}: {why.removeprefix('is ')}")
        for name, why in checked.left_out.items()
    ]
    return lines(
        f"No problems in {len(checked.frame):,} rows, identified by {quoted(checked.ids.name)}.",
        "",
        table(["Use", "Column"], columns, left=0),
        "",
        [f"{finding.severity.title()}: {finding.message}" for finding in checked.findings],
    )


def segment_sizes(sizes: dict[int, int], labels: dict[int, str], *, from_log: bool) -> list[str]:
    from coterie.schemas.events import segment_shares

    shares = segment_shares(sizes, from_log=from_log)
    rows = [
        (id, f"{sizes[id]:,}", f"{shares[id]:.1%}" if id in shares else "", labels[id])
        for id in sorted(sizes, key=lambda id: (not id, id))
    ]
    return table(["Segment", "Customers" if from_log else "Rows", "Share", "Label"], rows, left=3)


def assigned(tally: Tally) -> str:
    from coterie.schemas.events import LAPSED_FLAG

    sizes, labels = ({s.id: getattr(s, f) for s in tally.segments} for f in ("size", "label"))
    return lines(
        segment_sizes(sizes, labels, from_log=LAPSED_FLAG in tally.flags),
        "",
        [f"Flagged {flag}: {n:,}" for flag, n in tally.flags.items() if flag != LAPSED_FLAG],
        [f"{finding.severity.title()}: {finding.message}" for finding in tally.findings],
        f"Wrote {tally.rows:,} rows to {near(tally.out)}",
    )


def approved(approval: Approval) -> str:
    from coterie.runs.publication.history_columns import AS_OF, ROWS_OF

    entry = approval.entry
    before = f", in place of {approval.replaced}" if approval.replaced else ""
    if approval.replaced == entry.run:
        before = ", as it was before"
    return lines(
        f"Run {entry.run} is live{before}. Approved by {entry.by}.",
        [f"Overridden: {objection}" for objection in entry.overridden],
        [f"Warning: {warning}" for warning in approval.warnings],
        [f"The model was applied to the last refresh's rows, as of {entry.details[AS_OF]}."]
        if ROWS_OF in entry.details
        else [],
        f"Published: {near(approval.published)}",
        [f"Published: {approval.also_published}"] if approval.also_published else [],
    )


def history(found: History) -> str:
    runs = [
        (run.status, "yes" if run.published else "", run.kind, near(run.run_dir), run.summary)
        for run in found.runs
    ]
    events = [
        (f"{e.at:%Y-%m-%d %H:%M}", name, e.event, e.run or "", e.by, e.reason or "")
        for name, entries in found.logs.items()
        for e in entries
    ]
    if not (runs or found.damaged):
        return "The store holds no runs."
    return lines(
        table(["Status", "Published", "Kind", "Run", "Summary"], runs, left=0),
        [f"  Damaged: {near(folder)}" for folder in found.damaged],
        "",
        table(["UTC", "Name", "Event", "Run", "By", "Reason"], events, left=0) if events else [],
    )


def difference(found: Difference) -> str:
    parts = [
        f"From {found.a} to {found.b}",
        f"Data: {'the same' if found.same_data else 'different'}",
        *_changes("Spec", found.spec),
        *_changes("Libraries", found.versions),
        *_changes("Result", found.result),
    ]
    if not (rows := found.rows):
        return lines(parts, [f"Rows: not compared, as run {id} was pruned." for id in found.pruned])
    renumbered = ", though the groups are the same" if rows.moved and rows.same_groups else ""
    counts = {(move.a, move.b): f"{move.rows:,}" for move in rows.moves}
    after = sorted({b for _, b in counts})
    grid = [[a, *(counts.get((a, b), "") for b in after)] for a in sorted({a for a, _ in counts})]
    return lines(
        parts,
        f"Rows: {rows.moved:,} of {rows.shared:,} changed segment{renumbered}; "
        f"{rows.only_a:,} are gone and {rows.only_b:,} are new",
        "",
        table(["From", *(f"to {b}" for b in after)], grid, left=None) if rows.moved else [],
    )


def explanation(found: Explanation) -> str:
    def cell(value: float | str | None) -> str:
        return f"{value:,.10g}" if isinstance(value, float) else str(value)

    distances = [(d.segment, f"{d.distance:.3f}", d.label) for d in found.distances]
    reasons = [(f"{r.pull:+z.0%}", cell(r.value), r.column) for r in found.reasons]
    pulls = [
        f"Each feature's pull towards segment {distances[0][0] if distances else 0} "
        f"and away from segment {found.rival}:",
        *table(["Pull", "Value", "Feature"], reasons, left=2),
    ]
    return lines(
        f"{found.id} is in segment {found.segment}: {found.label}",
        [] if found.margin is None else [f"Margin: {found.margin:.2f} (0 is on a border, 1 firm)"],
        [f"Flags: {found.flags}"] if found.flags else [],
        [f"Segment {distances[0][0]} is nearer, but by less than refresh.stickiness."]
        if "sticky" in found.flags
        else [],
        "",
        [] if distances else ["There is no order in the window, so the model was not applied."],
        table(["Segment", "Distance", "Label"], distances, left=2)
        if reasons or found.segment
        else [],
        "",
        pulls if reasons else [],
    )


def verification(outcome: Verification) -> str:
    return lines(
        [f"ok      {text}" for text in outcome.confirmed],
        [f"FAILED  {text}" for text in outcome.problems],
        [f"note    {text}" for text in outcome.notes],
    )


def _changes(title: str, changes: Sequence[Change]) -> list[str]:
    def shown(value: object) -> str:
        if isinstance(value, dict):
            value = {key: part for key, part in value.items() if part not in (None, [])}
        return "(none)" if value is None else json.dumps(value, ensure_ascii=False)

    if not changes:
        return [f"{title}: the same"]
    return [f"{title}:", *(f"  {c.key}: {shown(c.a)} -> {shown(c.b)}" for c in changes)]


def warnings(findings: Sequence[Finding]) -> list[str]:
    """But for those about a missing report, which `exit_status` prints."""
    from coterie.schemas.audit import REPORT_MISSING

    shown = [f for f in findings if f.code not in REPORT_MISSING]
    messages = [f"Warning: {f.message}" for f in shown if f.severity == "warning"]
    more = len(messages) - MOST_WARNINGS
    return [*messages[:MOST_WARNINGS], f"... and {more} more warnings."] if more > 0 else messages
