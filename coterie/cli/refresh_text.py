"""What the command line prints about a refresh or a backtest."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING

from coterie.cli.terminal import lines, segment_sizes, table, warnings
from coterie.schemas.events import LAPSED_LABEL
from coterie.schemas.paths import near

if TYPE_CHECKING:
    from coterie.schemas.backtest import Backtest
    from coterie.schemas.refresh import Refresh, Refreshed


_COMING_AND_GOING = ("new", "won back", "lapsed", "left")


def refreshed(outcome: Refreshed) -> str:
    record = outcome.details
    refit = record.refit
    sizes = refit.sizes if refit else record.history[-1].sizes
    labels = {s.id: s.label for s in (refit.segments if refit else record.segments)}
    labels[0] = LAPSED_LABEL if record.from_log else "Unassigned"
    is_held = outcome.decision == "held"
    return lines(
        record.headline,
        ["This table was refreshed before, so nothing new was stored."] if outcome.repeated else [],
        [f"  {line}" for reason in outcome.reasons for line in reason.split("\n")],
        "",
        [f"The candidate ({refit.method}; verdict: {refit.verdict}):"] if refit else [],
        [] if is_held else [*segment_sizes(sizes, labels, from_log=record.from_log), ""],
        refit.changes if refit else [],
        _moves(record),
        [f"Objection: {objection}" for objection in refit.objections] if refit else [],
        warnings(record.findings),
        [f"Report:    {near(outcome.report)}"] if outcome.report else [],
        [f"Published: {near(outcome.published)}"] if outcome.published and not is_held else [],
        [f"Candidate: {near(outcome.run_dir)}"] if refit else [],
        _next_step(outcome),
    )


def _moves(record: Refresh) -> list[str]:
    if not (migration := record.migration):
        return []
    if not record.movers:
        return [migration.came_and_went] if migration.joined or migration.left else []
    rows = {kind: total.rows for kind, total in record.totals.items()}
    others = [f"{n:,} {kind}" for kind, n in rows.items() if n and kind in _COMING_AND_GOING]
    moved = f"{rows['moved']:,} of {rows['moved'] + rows['stayed']:,} changed segment"
    return [f"Since the last publication: {', '.join([moved, *others])}."]


def _next_step(outcome: Refreshed) -> list[str]:
    if outcome.decision == "refit_proposed":
        refit = outcome.details.refit
        override = ' --override --reason "..."' if refit and refit.objections else ""
        return [
            "`coterie reject` turns the candidate down.",
            f"Next: coterie approve {shlex.quote(near(outcome.run_dir))} --by NAME{override}",
        ]
    if outcome.decision == "held" and outcome.details.rows:
        return ['If this is real change, refresh again with --override --by NAME --reason "...".']
    return []


def backtested(backtest: Backtest) -> str:
    header = ["As of", "Decision", "Gain", "Moved", "Bounced", "New", "Won back", "Lapsed"]
    rows = [
        (
            refresh.as_of,
            refresh.in_words,
            f"{refresh.gain:.0%}",
            *(f"{n / max(refresh.stayed_active, 1):.1%}" for n in (refresh.moved, refresh.bounced)),
            *(f"{n:,}" for n in (refresh.new, refresh.won_back, refresh.lapsed)),
        )
        for refresh in backtest.refreshes
    ]
    return lines(
        backtest.headline,
        f"First model: {backtest.method}, as of {backtest.start}; verdict: {backtest.verdict}.",
        "",
        table(header, rows, left=None),
        "",
        [f"{r.as_of}: {' '.join(r.reasons)}" for r in backtest.refreshes if r.is_news],
        warnings(backtest.findings),
        [f"Report: {near(backtest.report)}"] if backtest.report else [],
    )
