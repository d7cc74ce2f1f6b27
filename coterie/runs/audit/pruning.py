"""Removing the files of old runs that hold single rows, and logging it."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

import pandas as pd

from coterie.runs.audit.listing import segmentations
from coterie.schemas.audit import PRUNED, LogEntry, now
from coterie.schemas.errors import CoterieError
from coterie.schemas.record import Record
from coterie.schemas.text import counted, quoted
from coterie.store.log import live_run, proposed_run, pruned_files, published_run
from coterie.store.races import again_if_overtaken
from coterie.store.run_folder import (
    ASSIGNMENTS,
    FIGURES,
    INPUT,
    LOOKBACK,
    OPTIONS,
    PROBABILITIES,
    RUNS,
    SNAPSHOT,
)
from coterie.store.study_store import StudyStore

ROW_LEVEL = (ASSIGNMENTS, FIGURES, INPUT, LOOKBACK, OPTIONS, PROBABILITIES, SNAPSHOT)


@dataclass(frozen=True)
class Needed:
    """What later refreshes will read. Each function gives the ids of runs."""

    runs: Callable[[StudyStore], set[str]]
    snapshots: Callable[[StudyStore], set[str]]


class PrunedRun(Record):
    run_dir: str
    files: list[str]


class SparedRun(Record):
    run_dir: str
    reason: str


class Pruning(Record):
    before: datetime
    dry_run: bool
    removed: list[PrunedRun] = []
    kept: list[SparedRun] = []
    """Runs that are old enough, but still needed."""
    snapshots_kept: list[str] = []
    """The folders of other old runs, in which only the snapshot is still needed."""


def prune(store: str | Path, older_than: str, *, by: str, dry_run: bool, needed: Needed) -> Pruning:
    outcome = Pruning(before=_cutoff(older_than), dry_run=dry_run)
    if not by.strip():
        raise CoterieError("bad_command", "--by is empty. Name who prunes, or leave it out.")
    for study_store in segmentations(store):
        if dry_run:
            plan = _plan(study_store, outcome.before, needed)
        else:
            plan = _prune(study_store, outcome.before, needed, by.strip())
        outcome.kept.extend(plan.kept)
        outcome.snapshots_kept.extend(str(study_store.run_path(id)) for id in plan.snapshots_kept)
        outcome.removed.extend(
            PrunedRun(run_dir=str(study_store.run_path(run_id)), files=files)
            for run_id, files in plan.removed.items()
        )
    return outcome


@dataclass(frozen=True)
class _Plan:
    removed: dict[str, list[str]] = field(default_factory=dict)
    """The files, by their run's id."""
    kept: list[SparedRun] = field(default_factory=list)
    snapshots_kept: list[str] = field(default_factory=list)


@again_if_overtaken
def _prune(study_store: StudyStore, before: datetime, needed: Needed, by: str) -> _Plan:
    """The log comes first, so a file is never gone without its entry. A second try finishes."""
    with study_store.locked():
        logged = pruned_files(study_store.entries())
        plan = _plan(study_store, before, needed)
        files = [f"{run_id}/{name}" for run_id, names in plan.removed.items() for name in names]
        if new := [file for file in files if file not in logged]:
            reason = f"Removed {counted(len(new), 'file')} of runs made before {before:%Y-%m-%d}."
            details = {"before": before.isoformat(), "files": new}
            study_store.record(LogEntry(event=PRUNED, by=by, reason=reason, details=details))
        for file in files:
            study_store.storage.remove(f"{RUNS}/{file}")
    return plan


def _plan(study_store: StudyStore, before: datetime, needed: Needed) -> _Plan:
    entries, snapshots, plan = study_store.entries(), needed.snapshots(study_store), _Plan()
    in_use = {
        proposed_run(entries): "it awaits approval",
        published_run(entries): "it is published",
        live_run(entries): "it is live",
    }
    reasons = dict.fromkeys(needed.runs(study_store), "a refresh will read it") | in_use
    for run in study_store.runs():
        if run.manifest.created >= before:
            break
        if run.id in reasons:
            plan.kept.append(SparedRun(run_dir=str(run.path), reason=reasons[run.id]))
            continue
        files = sorted({*run.storage.files()} & {*run.manifest.files} & {*ROW_LEVEL})
        if run.id in snapshots and SNAPSHOT in files:
            files.remove(SNAPSHOT)
            plan.snapshots_kept.append(run.id)
        if files:
            plan.removed[run.id] = files
    return plan


def _cutoff(age: str) -> datetime:
    found = re.fullmatch(r"(\d+) ?(second|minute|hour|day|week|month|year)s?", age.strip().lower())
    with suppress(ValueError, OverflowError):
        if found:
            offset = pd.DateOffset(**{f"{found[2]}s": int(found[1])})  # type: ignore[arg-type]
            return (pd.Timestamp(now()) - offset).to_pydatetime()
    raise CoterieError(
        "bad_command",
        f'--older-than: {quoted(age)} is not an age. Write one such as "24 months" or "90 days".',
    )
