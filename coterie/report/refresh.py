"""A refresh's report as one HTML page."""

from dataclasses import dataclass

import numpy as np
from markupsafe import Markup

from coterie.report.charts.days import lines_by_day
from coterie.report.charts.flows import Stage, ribbons
from coterie.report.charts.sizes import shares_over_time
from coterie.report.formats import clip, day, upper_first
from coterie.report.pages import render_page
from coterie.schemas.disclosure import FEWEST_SHOWN
from coterie.schemas.events import LAPSED_LABEL, segment_shares
from coterie.schemas.limits import MAX_K
from coterie.schemas.model import SegmentName
from coterie.schemas.refresh import Migration, Refresh, moment
from coterie.spec.delivery import Report

LIMITS = {"reasons": 6, "features": 40, "dates": 6, "findings": 30, "grid": 12}
MOST_MOVES = 12


@dataclass(frozen=True)
class Grid:
    """The migration table: rows by earlier segment (down) and later one."""

    before: list[int]
    after: list[int]
    counts: list[list[int]]
    chart: Markup


@dataclass(frozen=True)
class Overview:
    """The segments on show: a candidate's, or else those that are published."""

    sizes: dict[int, int]
    shares: dict[int, float]
    shares_before: dict[int, float]


def render_refresh(record: Refresh, settings: Report) -> str:
    title = clip(settings.title or upper_first(record.name), 48)
    as_of = record.notes.as_of and f"as of {day(moment(record.notes.as_of))}"
    facts = (settings.author, day(record.run.created), as_of)
    byline = " · ".join(clip(fact, 80) for fact in facts if fact)
    history = [at.model_copy(update={"at": moment(at.as_of or at.at)}) for at in record.history]
    past = sorted({id for at in record.history for id in at.sizes})
    moves = None if record.decision == "held" else record.migration
    grid = _grid(moves) if moves and moves.shared else None
    live, refit = record.segments, record.refit.segments if record.refit else []
    ids = sorted({0, *past, *(s.id for s in (*live, *refit)), *(grid.before if grid else ())})
    live_names, new_names = _names(record, ids, live), _names(record, ids, [*live, *refit])
    at_fault = {name for r in (*record.reasons, *record.overridden) for name in r.columns}
    return render_page(
        "refresh.html",
        settings,
        title=title,
        segment_ids=ids,
        run=record.run,
        byline=byline,
        record=record,
        noun="customer" if record.from_log else "row",
        overview=_overview(record),
        days_chart=_days_chart(record),
        limits=LIMITS | _room_on_page_one(record),
        totals=record.totals,
        between=[m for m in record.movers if m.kind == "moved" and m.rows >= FEWEST_SHOWN],
        live_names=live_names,
        new_names=new_names,
        names=new_names if record.decision == "refitted" else live_names,
        at_fault=at_fault,
        features=sorted(record.features, key=lambda f: (f.name not in at_fault, -f.since_fit)),
        past=past,
        sizes_chart=shares_over_time(history, past) if len(record.history) > 1 else None,
        grid=grid,
    )


def _names(record: Refresh, ids: list[int], named: list[SegmentName]) -> dict[int, SegmentName]:
    """A candidate may give a live segment another name, which is not in use until its approval."""
    labels = {0: LAPSED_LABEL if record.from_log else "In no segment"}
    labels |= {segment.id: segment.label for segment in named}
    return {id: SegmentName(id=id, label=labels.get(id, "Retired")) for id in ids}


def _overview(record: Refresh) -> Overview:
    sizes = record.refit.sizes if record.refit else record.history[-1].sizes
    # Today's table ends the history only if it was published.
    earlier = record.history[:-1] if record.rows else record.history
    before = earlier[-1].sizes if earlier and record.decision != "held" else {}
    shares = (segment_shares(counts, from_log=record.from_log) for counts in (sizes, before))
    return Overview(sizes, *shares)


def _days_chart(record: Refresh) -> Markup | None:
    earlier = record.history if record.decision == "held" else record.history[:-1]
    last_published = earlier[-1].as_of if earlier else None
    return lines_by_day(record.recent_lines, last_published) if record.recent_lines else None


def _room_on_page_one(record: Refresh) -> dict[str, int]:
    """About how many segments and moves fit, beside the reasons and the notices."""
    reasons = record.reasons[: LIMITS["reasons"]]
    notices = [
        bool(record.overridden),
        any(finding.code == "stale_label" for finding in record.findings),
        bool(record.refit and record.refit.changes),
    ]
    room = 18 - sum(1 + (len(r.message) > 110) for r in reasons) - 2 * sum(notices)
    if record.refit or not record.movers:
        has_days = record.decision == "held" and bool(record.recent_lines)
        return {"segments": max(room - 7 * has_days, 4), "moves": MOST_MOVES}
    # The segments follow on page two, so the moves have the room, but for their totals.
    return {"segments": MAX_K + 1, "moves": max(room - 6, 2)}


def _grid(migration: Migration) -> Grid:
    before = sorted({move.before for move in migration.moves})
    after = sorted({move.after for move in migration.moves} | set(migration.arrivals))
    counts = np.zeros((len(before), len(after)), int)
    for move in migration.moves:
        counts[before.index(move.before), after.index(move.after)] = move.rows
    reached = counts.any(axis=0)
    stages = [Stage("Before", before), Stage("After", np.array(after)[reached].tolist())]
    chart = ribbons("How rows moved between segments", stages, [counts[:, reached]])
    return Grid(before, after, counts.tolist(), chart)
