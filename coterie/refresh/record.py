"""Building `refresh.json` from what a refresh has found and decided."""

import shlex
from datetime import date, datetime, timedelta

from coterie import __version__
from coterie.analysis.profile.labels import STALE_LABEL
from coterie.refresh.baseline import Baseline
from coterie.refresh.decision import Case, decide
from coterie.refresh.drift import Drift
from coterie.refresh.feed import Feed
from coterie.refresh.moves import count_movers, kept_values, todays_values
from coterie.refresh.refitting import K_EXCEEDED
from coterie.refresh.row_faults import about_ids
from coterie.runs.publication.approving import objections
from coterie.runs.publication.matching import Assigned
from coterie.schemas.dataset import Dataset
from coterie.schemas.events import LogDays
from coterie.schemas.model import SegmentName
from coterie.schemas.paths import near
from coterie.schemas.record import Check, Finding
from coterie.schemas.refresh import Migration, MoveKind, Movers, Proposal, Reason, Refresh, Sizes
from coterie.schemas.result import RunInfo
from coterie.schemas.text import counted, listed
from coterie.spec.files import dump_spec
from coterie.store.files import hash_text
from coterie.store.run_folder import ASSIGNMENTS, RunFolder
from coterie.store.study_store import StudyStore

_RECENT_DAYS = 91


def describe_run(study_store: StudyStore, feed: Feed, run_id: str, started: datetime) -> RunInfo:
    return RunInfo(
        id=run_id,
        created=started,
        version=__version__,
        data_hash=feed.digest,
        spec_hash=hash_text(dump_spec(feed.spec)),
        command=shlex.join(["coterie", "verify", near(study_store.run_path(run_id)), "--replay"]),
    )


def build_record(
    run: RunInfo,
    baseline: Baseline | None,
    case: Case,
    drift: Drift | None,
    study: RunFolder | None,
) -> Refresh:
    """`study` is the candidate that this refresh has made, if it has."""
    feed, notes, proposed = case.feed, case.notes, None
    if study and drift and feed.dataset and study.result().id_column == feed.dataset.ids.name:
        proposed = Assigned.read(study.file(ASSIGNMENTS))
        notes = notes.model_copy(update={"would_move": _would_move(drift, feed.dataset, proposed)})
    candidate = study or case.pending
    refit = _proposal(candidate, notes.would_move) if candidate else None
    decision, reasons = decide(case, refit)
    if decision == "kept":
        notes = notes.model_copy(update={"failed": study and study.id})
        study, refit, proposed = None, None, None
    pending = study or case.pending
    notes = notes.model_copy(update={"candidate": pending and pending.id})

    history = baseline.history() if baseline else []
    if study and decision == "refitted":
        sizes = study.snapshot().sizes
        history.append(Sizes(run=study.id, at=run.created, as_of=feed.as_of, sizes=sizes))
    elif drift and not case.is_held:
        sizes = drift.snapshot.sizes
        history.append(Sizes(run=run.id, at=run.created, as_of=feed.as_of, sizes=sizes))

    migration = drift.turnover.migration(proposed) if drift else None
    movers: list[Movers] = []
    totals: dict[MoveKind, Movers] = {}
    if baseline and drift and feed.dataset and not case.is_held:
        refitted = proposed if decision == "refitted" else None
        movers, totals = _movers(baseline, drift, feed.dataset, refitted)
    return Refresh(
        name=str(feed.spec.name),
        run=run,
        live=baseline.live.id if baseline else None,
        decision=decision,
        reasons=reasons,
        override=case.release,
        overridden=case.faults if case.release else [],
        rows=drift.snapshot.rows if drift else None,
        segments=sorted(baseline.model.segments, key=lambda s: s.id) if baseline else [],
        checks=_checks(case, drift) if baseline else [],
        features=drift.assessment.features if drift else [],
        history=history,
        migration=migration,
        movers=movers,
        totals=totals,
        value_column=feed.spec.profile.value,
        from_log=bool(feed.spec.events),
        recent_lines=_recent_lines(drift.snapshot.days, feed.as_of) if drift else {},
        notes=notes,
        refit=refit,
        findings=_findings(case, drift, migration, study),
    )


def _recent_lines(days: LogDays | None, as_of: date | None) -> dict[date, int]:
    if not (days and as_of):
        return {}
    lines = dict(zip(days.day, days.lines, strict=True))
    recent = (as_of - timedelta(ago) for ago in reversed(range(_RECENT_DAYS)))
    return {day: lines.get(day, 0) for day in recent if day >= days.day[0]}


def _would_move(drift: Drift, dataset: Dataset, proposed: Assigned) -> float:
    """Of the customers that a model places, which the lapsed are not."""
    today, lapsed = drift.turnover.today, len(dataset.log.lapsed) if dataset.log else 0
    return float(
        (proposed.segments_of(today.ids) != today.segments).sum() / (len(today.ids) - lapsed)
    )


def _movers(
    baseline: Baseline, drift: Drift, dataset: Dataset, refitted: Assigned | None
) -> tuple[list[Movers], dict[MoveKind, Movers]]:
    today, name = drift.turnover.today, dataset.spec.profile.value
    segments = refitted.segments_of(today.ids) if refitted else today.segments
    now = todays_values(dataset)
    then = None if now is None or baseline.is_last_gone else kept_values(baseline.last, name)
    if then is not None and not dataset.log and len(then) != len(drift.turnover.gone):
        then = None  # That study kept only a sample.
    return count_movers(drift.turnover, segments, then, now, from_log=bool(dataset.log))


def _findings(
    case: Case, drift: Drift | None, migration: Migration | None, study: RunFolder | None
) -> list[Finding]:
    feed = case.feed
    findings = [*feed.findings, *(drift.findings if drift else ())]
    if case.is_held or study:
        findings = [finding for finding in findings if finding.code != STALE_LABEL]
    if study:
        findings += [f for f in study.result().findings if f.code in (STALE_LABEL, K_EXCEEDED)]
    if case.is_held and case.override:
        message = "An override cannot release a table that cannot be read. Correct it first."
        findings.append(Finding(code="not_released", message=message, severity="warning"))
    if drift and migration and feed.dataset and not case.is_held:
        numbered = feed.dataset.reading.numbered
        findings += about_ids(migration, drift.assessment.features, numbered=numbered)
    return findings


def _checks(case: Case, drift: Drift | None) -> list[Check]:
    def check(name: str, signs: list[str]) -> Check:
        return Check(name=name, passed=not signs, found=listed(signs) or "none", needed="none")

    def signs(faults: list[Reason]) -> list[str]:
        return [fault.code.replace("_", " ") for fault in faults]

    feed = case.feed
    found = counted(len(feed.faults), "problem") if feed.faults else "met"
    schema = Check(name="The approved schema", passed=not feed.faults, found=found, needed="met")
    if drift is None:
        return [schema]
    rows = Check(
        name="Rows and ids, against the last published table",
        passed=not drift.row_faults,
        found="; ".join(
            [f"{drift.snapshot.rows:,} ({0 - drift.turnover.lost:+.1%})", *signs(drift.row_faults)]
        ),
        needed=f"at most {feed.spec.refresh.hold.rows_lost:.0%} fewer, not cut off, ids as before",
    )
    if drift.snapshot.days:
        cells = check(
            "Missing, doubled or rewritten days, blanks, or another unit", signs(feed.log_faults)
        )
    else:
        named = [name for fault in drift.assessment.faults for name in fault.columns]
        cells = check("Broken or swapped columns", named)
    return [schema, rows, cells, *case.grounds.checks]


def _proposal(candidate: RunFolder, would_move: float | None) -> Proposal:
    result = candidate.result()
    return Proposal(
        run=candidate.id,
        folder=near(candidate.path),
        method=result.chosen.name,
        verdict=result.verdict,
        objections=objections(result),
        requirements_met=result.requirements_met,
        segments=[SegmentName(id=segment.id, label=segment.label) for segment in result.segments],
        sizes={segment.id: segment.size for segment in result.segments},
        lineage=result.lineage,
        would_move=would_move,
    )
