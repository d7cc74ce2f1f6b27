"""A reviewer's answer to a study: making it the live one, or turning it down."""

from contextlib import suppress

from coterie.runs.publication.history_columns import approval_details
from coterie.runs.publication.publishing import publish
from coterie.runs.storing.name_clashes import have_one_spec
from coterie.schemas.audit import APPROVED, REJECTED, STUDY, LogEntry
from coterie.schemas.errors import StoreError
from coterie.schemas.record import Record
from coterie.schemas.result import Result
from coterie.spec.delivery import Publish
from coterie.spec.table import Secrets
from coterie.store.log import live_run
from coterie.store.races import again_if_overtaken
from coterie.store.run_folder import ASSIGNMENTS, RunFolder
from coterie.store.study_store import StudyStore


class Approval(Record):
    run_dir: str
    replaced: str | None
    """The id of the run that was live before."""
    published: str
    """The path of the live assignments file."""
    also_published: str | None
    """Where the spec's `publish` sent them."""
    entry: LogEntry
    warnings: list[str]


class Rejection(Record):
    run_dir: str
    live: str | None
    """The id of the run that stays live."""
    entry: LogEntry


def objections(result: Result) -> list[str]:
    """Why a run may not be approved without an override."""
    unmet = [check for check in result.requirements if not check.passed]
    reasons = [f"{check.name}: found {check.found}, needed {check.needed}" for check in unmet]
    return ["The verdict is none", *reasons] if result.verdict == "none" else reasons


@again_if_overtaken
def approve(
    run: RunFolder, *, by: str, reason: str | None = None, override: bool = False, secrets: Secrets
) -> Approval:
    """Log the approval and publish the run's assignments, or do neither."""
    study_store = StudyStore.of(run)
    if run.manifest.kind != STUDY:
        raise _not_a_study(run, "holds no model to approve")
    result = run.result()
    overridden = objections(result)
    _check_request(by, reason, override, overridden)
    if faults := run.faults():
        raise StoreError("damaged", [*faults, "A damaged run cannot be approved."])
    entry = LogEntry(
        event=APPROVED,
        by=by.strip(),
        reason=reason,
        run=run.id,
        overridden=overridden,
        segments={segment.id: segment.label for segment in result.segments},
    )
    with study_store.locked():
        entries = study_store.entries()
        if pruned := run.pruned().get(ASSIGNMENTS):
            raise StoreError(
                "pruned",
                f"{run.path}: `coterie prune` removed this run's rows on {pruned.at:%Y-%m-%d}, so "
                "it has nothing to publish. Run its spec.yaml on today's table, and approve that.",
            )
        approvals = [old for old in entries if old.event == APPROVED]
        target, warnings = target_for(run, study_store)
        warnings += _about_ids(run, entry, approvals, study_store) + _about_rejection(run, entries)
        details, about_rows = approval_details(run, study_store)
        if warnings := warnings + about_rows:
            details["warning"] = " ".join(warnings)
        entry = entry.model_copy(update={"details": details})
        entry, place = publish(study_store, entry, target, secrets=secrets)
    return Approval(
        run_dir=str(run.path),
        replaced=approvals[-1].run if approvals else None,
        published=str(study_store.published),
        also_published=place,
        entry=entry,
        warnings=warnings,
    )


@again_if_overtaken
def reject(run: RunFolder, *, by: str, reason: str) -> Rejection:
    """Log that a study, or the one that a refresh proposed, was turned down."""
    study_store = StudyStore.of(run)
    if not (by.strip() and reason.strip()):
        raise StoreError("bad_command", "A rejection needs --by and --reason, for the log.")
    with study_store.locked():
        entries = study_store.entries()
        study = run.id if run.manifest.kind == STUDY else _proposed_by(run, entries)
        live = live_run(entries)
        if study == live:
            raise StoreError(
                "is_live",
                f"Run {study} is live, so it cannot be rejected. To take it out of use, approve "
                "another run. `coterie runs` lists them.",
            )
        entry = LogEntry(event=REJECTED, by=by.strip(), reason=reason, run=study)
        entry = study_store.record(entry)
    return Rejection(run_dir=str(study_store.run_path(study)), live=live, entry=entry)


def target_for(run: RunFolder, study_store: StudyStore) -> tuple[Publish | None, list[str]]:
    """Where the run's spec published last: a rollback must reach the place that readers use today.

    The warning is about a later run's target, which may be another spec's.
    """
    made = run.manifest.created
    published_since = {str(entry.run) for entry in study_store.publications() if entry.at > made}
    own = run.spec().publish
    warnings: list[str] = []
    for later in reversed(study_store.runs(published_since)):
        # Approving a sound run is how a store recovers from a damaged one.
        with suppress(StoreError):
            if later.manifest.created > made:
                place = later.spec().publish
                if have_one_spec(run, later):
                    return place, warnings
                if place and place != own and not warnings:
                    warnings.append(
                        f"Run {later.id} may be from another spec, so its target was left alone."
                    )
    return own, warnings


def _about_ids(
    run: RunFolder, entry: LogEntry, approvals: list[LogEntry], study_store: StudyStore
) -> list[str]:
    """A run's ids follow the model that was live when it was made, which may not be today's."""
    if any(old.run == run.id for old in approvals):
        return []  # A rollback gives its ids the meaning that they had.
    parent, approved = run.manifest.parent, {old.run for old in approvals}
    while parent and parent not in approved and study_store.has_run(parent):
        parent = study_store.run(parent).manifest.parent  # A revision passes its ids on.
    parents = [at for at, old in enumerate(approvals) if old.run == parent]
    known = approvals[parents[-1]].segments if parents else {}
    unseen = approvals[parents[-1] + 1 :] if parents else approvals
    clashing = {id for old in unseen for id in old.segments if id in entry.segments} - set(known)
    if not clashing:
        return []
    return [
        f"This run was made before run {unseen[-1].run} was approved and was not matched to it, so "
        f"these ids may now stand for other segments: {', '.join(map(str, sorted(clashing)))}. "
        "A study that is run while a model is live takes over its ids."
    ]


def _about_rejection(run: RunFolder, entries: list[LogEntry]) -> list[str]:
    answers = [old for old in entries if old.run == run.id and old.event in (APPROVED, REJECTED)]
    return [
        f"{last.by} rejected this run on {last.at:%Y-%m-%d}: {last.reason}"
        for last in answers[-1:]
        if last.event == REJECTED
    ]


def _proposed_by(refresh: RunFolder, entries: list[LogEntry]) -> str:
    for entry in entries:
        if entry.run == refresh.id and entry.details.get("candidate"):
            return str(entry.details["candidate"])
    raise _not_a_study(refresh, "proposed nothing to reject")


def _not_a_study(run: RunFolder, problem: str) -> StoreError:
    advice = "`coterie runs` lists the studies."
    return StoreError("not_a_study", f"{run.path}: this {run.manifest.kind} {problem}. {advice}")


def _check_request(by: str, reason: str | None, override: bool, overridden: list[str]) -> None:
    if not by.strip():
        raise StoreError("bad_command", "--by is empty. Name the person who approves.")
    if overridden and not (override and reason and reason.strip()):
        advice = 'To approve it anyway, add --override --reason "..."; both are logged.'
        raise StoreError("needs_override", [*(f"{text}." for text in overridden), advice])
