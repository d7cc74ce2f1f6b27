"""Reporting, storing and publishing a refresh, or repeating the last one."""

from pathlib import Path
from typing import get_args

from coterie.refresh.drift import Drift
from coterie.refresh.feed import Feed
from coterie.refresh.spec_changes import changed_keys
from coterie.runs.publication import approving, publishing
from coterie.runs.storing import writing
from coterie.schemas.audit import PRUNED, LogEntry, Manifest
from coterie.schemas.refresh import REFRESH, Decision, Override, Reason, Refresh, Refreshed
from coterie.spec.files import dump_spec
from coterie.spec.settings import Spec
from coterie.spec.table import Secrets
from coterie.store import run_folder
from coterie.store.files import write_text
from coterie.store.run_folder import RunFolder
from coterie.store.study_store import StudyStore

AUTOMATIC = "coterie refresh"


def repeat_last(
    study_store: StudyStore, declared: Spec, feed: Feed, override: Override | None, secrets: Secrets
) -> Refreshed | None:
    """The last refresh's outcome, if it saw this table and spec and nothing has happened since."""
    last = next((e for e in reversed(study_store.entries()) if e.event != PRUNED), None)
    if not last or last.event not in get_args(Decision) or (override and last.event == "held"):
        return None
    if not all(
        study_store.has_run(str(id)) for id in (last.run, last.details.get("candidate")) if id
    ):
        return None
    run = study_store.run(str(last.run))
    if run.manifest.data_hash != feed.digest or changed_keys(run, declared):
        return None
    record = run.record(Refresh, run_folder.REFRESH)
    # A log goes stale without changing.
    if record.notes.as_of != feed.as_of or (feed.log_faults and record.decision != "held"):
        return None
    if record.decision == "refitted":
        same = Reason(code="no_change", message="The live model was fitted on this very table.")
        record = record.model_copy(update={"decision": "kept", "reasons": [same], "refit": None})
    if record.decision != "held":
        publishing.republish(study_store, secrets=secrets)
    elif feed.dataset is None:  # The stored reasons lack their details.
        record = record.model_copy(update={"reasons": feed.faults})
    return _outcome(study_store, run, record, repeated=True)


def write_reports(record: Refresh, spec: Spec, draft: Path) -> Refresh:
    def page() -> str:
        from coterie.report.refresh import render_refresh

        return render_refresh(record, spec.report)

    failures = writing.write_pages(page, record, run_folder.REFRESH, spec.report.formats, draft)
    return record.model_copy(update={"findings": [*record.findings, *failures]})


def store_refresh(
    study_store: StudyStore,
    record: Refresh,
    feed: Feed,
    drift: Drift | None,
    declared: Spec,
    draft: Path,
) -> RunFolder:
    if record.decision == "held":
        for name in (run_folder.ASSIGNMENTS, run_folder.INPUT):
            (draft / name).unlink(missing_ok=True)
    if drift:
        write_text(draft / run_folder.SNAPSHOT, drift.snapshot.model_dump_json())
    write_text(draft / run_folder.REFRESH, record.model_dump_json(indent=2))
    write_text(draft / run_folder.SPEC, dump_spec(feed.spec))
    rows = "" if record.rows is None else f", {record.rows:,} rows"
    manifest = Manifest(
        id=record.run.id,
        name=record.name,
        kind=REFRESH,
        summary=record.decision.replace("_", " ") + rows,
        parent=record.live or (record.refit.run if record.refit else None),
        data_hash=record.run.data_hash,
        spec_hash=record.run.spec_hash,
        declared_spec=dump_spec(declared),
        seed=feed.spec.seed,
        started=record.run.created,
    )
    return study_store.commit(draft, manifest)


def publish_decision(
    study_store: StudyStore, run: RunFolder, record: Refresh, secrets: Secrets
) -> Refreshed:
    """Log the decision, and publish what it says to."""
    override, refit = record.override, record.refit
    entry = LogEntry(
        event=record.decision,
        by=override.by if override else AUTOMATIC,
        reason=override.reason if override else " ".join(r.message for r in record.reasons),
        run=run.id,
        overridden=[reason.message for reason in record.overridden],
        details=record.notes.model_dump(mode="json", exclude_defaults=True),
    )
    if refit and record.decision == "refitted":
        reason = "refresh.approval is auto, and every requirement is met"
        approving.approve(study_store.run(refit.run), by=AUTOMATIC, reason=reason, secrets=secrets)
    if record.decision != "refitted" and run_folder.ASSIGNMENTS in run.manifest.files:
        publishing.publish(study_store, entry, run.spec().publish, secrets=secrets)
    else:
        study_store.record(entry)
    return _outcome(study_store, run, record, repeated=False)


def _outcome(
    study_store: StudyStore, run: RunFolder, record: Refresh, *, repeated: bool
) -> Refreshed:
    report, is_published = run.report(), study_store.storage.exists(run_folder.ASSIGNMENTS)
    return Refreshed(
        decision=record.decision,
        reasons=[text for r in record.reasons for text in r.details or [r.message]],
        joined=record.migration.joined if record.migration else None,
        left=record.migration.left if record.migration else None,
        columns=list(dict.fromkeys(name for r in record.reasons for name in r.columns)),
        published=str(study_store.published) if is_published else None,
        run_dir=str(study_store.run_path(record.refit.run) if record.refit else run.path),
        refresh_dir=str(run.path),
        report=str(report) if report else None,
        repeated=repeated,
        details=record,
    )
