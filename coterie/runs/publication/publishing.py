"""Publishing a run's assignments: to the store's own file, and to the spec's target.

The log is written when everything is ready and before a reader can see any of it. So what is
published is always in the log, and what is in the log can be published again at any time.
In a bucket a slow writer may overwrite a later publication, so each looks at the log once more
when it has written, and sends whatever has been logged since.
"""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from coterie.runs.publication.history_columns import adds_history, published_by, write_publication
from coterie.runs.publication.target_checks import check_place, open_place, own_publications
from coterie.schemas.atomic import writing_to
from coterie.schemas.audit import APPROVED, LogEntry
from coterie.schemas.errors import CoterieError, SetupError
from coterie.spec.delivery import Publish
from coterie.spec.table import Secrets
from coterie.store.files import hash_file
from coterie.store.migrations import may_guard_too_many_ids, unlogged_target
from coterie.store.races import Overtaken
from coterie.store.run_folder import ASSIGNMENTS
from coterie.store.study_store import UNSENT, StudyStore

if TYPE_CHECKING:
    from coterie.tables.write.targets import Target


def publish(
    study_store: StudyStore, entry: LogEntry, place: Publish | None, *, secrets: Secrets
) -> tuple[LogEntry, str | None]:
    """Log `entry` and publish the run that it names. Gives the logged entry and the target's name.

    A target that is refused or cannot be written leaves the log as it was.
    """
    run = study_store.run(str(entry.run))
    details = dict(entry.details)
    if place:
        check_place(study_store, run.spec().data, place, secrets)
        details["target"] = place.model_dump(exclude_none=True)
    target = open_place(place, secrets) if place else None
    with study_store.locked() as work, _Delivery(study_store, work, secrets) as delivery:
        entry, staged = entry.model_copy(update={"details": details}), work / ASSIGNMENTS
        logged = _earlier_try(entry, study_store)
        _copy_with_true_ids(delivery.rows_of(logged or entry), staged)
        entry = entry.model_copy(update={"published": hash_file(staged)})
        with delivery.sending(staged, target):
            entry = logged or study_store.record(entry)
            with _after_the_log():
                study_store.storage.put(staged, ASSIGNMENTS)
        with _after_the_log():
            delivery.catch_up(study_store.publications().index(entry) + 1)
    return entry, target.name if target else None


def republish(study_store: StudyStore, *, secrets: Secrets) -> None:
    """Make the store's file and the target hold what the log last published. Nothing is logged."""
    with study_store.locked() as work, _Delivery(study_store, work, secrets) as delivery:
        delivery.catch_up(len(study_store.publications()[:-1]))


def finish_publishing(study_store: StudyStore, *, secrets: Secrets) -> None:
    """Send what an interrupted command logged. A target that is still down stays marked."""
    if study_store.unsent():
        with suppress(CoterieError):
            republish(study_store, secrets=secrets)


@dataclass(frozen=True)
class _Delivery:
    """Writing what readers see. Until that has ended well, a marker says that it may be behind."""

    study_store: StudyStore
    work: Path
    secrets: Secrets
    marker: str = field(default_factory=lambda: UNSENT + os.urandom(4).hex())

    def __enter__(self) -> "_Delivery":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        storage = self.study_store.storage
        if isinstance(error, Overtaken):
            storage.remove(self.marker)
        elif error is None:
            for marker in self.study_store.unsent():
                if marker == self.marker or storage.is_abandoned(marker):
                    storage.remove(marker)

    @contextmanager
    def sending(self, source: Path, target: "Target | None") -> Iterator[None]:
        """The target changes once the block, which writes the log, has ended well."""
        with ExitStack() as stack:
            if target:
                stack.enter_context(target.staged(source, own_publications(self.study_store)))
            with writing_to(self.study_store.path):  # Else the target takes the blame.
                self.study_store.storage.write(self.marker, b"")
                yield
            with _after_the_log():
                stack.close()

    def catch_up(self, sent: int) -> None:
        """Send each target its last publication, of those that follow the first `sent`."""
        while later := self.study_store.publications()[sent:]:
            by_target = {str(entry.details.get("target")): entry for entry in later}
            try:
                self._restore(later[-1])
                for entry in by_target.values():
                    self._resend(entry)
            except CoterieError:
                # A target may have been refused for holding a publication that is later still.
                if self.study_store.publications()[-1] == later[-1]:
                    raise
            else:
                sent += len(later)

    def _restore(self, entry: LogEntry) -> None:
        storage, staged = self.study_store.storage, self.work / ASSIGNMENTS
        if storage.hash(ASSIGNMENTS) != entry.published:
            source = self.rows_of(entry)
            is_as_logged = hash_file(source) == entry.published
            (shutil.copyfile if is_as_logged else _copy_with_true_ids)(source, staged)
            storage.write(self.marker, b"")
            storage.put(staged, ASSIGNMENTS)

    def _resend(self, entry: LogEntry) -> None:
        if place := _place_of(entry, self.study_store):
            _copy_with_true_ids(self.rows_of(entry), staged := self.work / ASSIGNMENTS)
            with self.sending(staged, open_place(place, self.secrets)):
                pass

    def rows_of(self, entry: LogEntry) -> Path:
        """What an entry publishes, whether or not it has been logged yet."""
        # The run's folder may have been deleted, so the store's own file is tried first.
        if entry.published and (own := published_by(entry, self.study_store)):
            return own
        if not adds_history(entry):
            return self.study_store.run(str(entry.run)).file(ASSIGNMENTS)
        earlier = takewhile(lambda other: other != entry, self.study_store.publications())
        write_publication(self.study_store, [*earlier, entry], file := self.work / "history.csv")
        return file


@contextmanager
def _after_the_log() -> Iterator[None]:
    try:
        yield
    except CoterieError as error:
        advice = (
            "The publication is in the log, but has not reached its target. "
            "The next `approve`, `refresh` or `run` completes it."
        )
        problems = dict.fromkeys([*error.problems, advice])
        raise SetupError("publish_unfinished", list(problems)) from None


def _earlier_try(entry: LogEntry, study_store: StudyStore) -> LogEntry | None:
    """A second try at a publication that was logged but not sent adds no second line."""
    last = next(reversed(study_store.entries()), None)
    if last is None or _request(last) != _request(entry):
        return None
    # Unlike a refresh, an approval may be given twice, even at the same moment.
    is_interrupted = any(map(study_store.storage.is_abandoned, study_store.unsent()))
    return last if is_interrupted or entry.event != APPROVED else None


def _request(entry: LogEntry) -> dict[str, object]:
    return entry.model_dump(include={"event", "run", "by", "reason", "details"})


def _place_of(entry: LogEntry, study_store: StudyStore) -> Publish | None:
    if "target" in entry.details:
        return Publish.model_validate(entry.details["target"])
    run = str(entry.run)
    return unlogged_target(
        entry, lambda: study_store.run(run).spec() if study_store.has_run(run) else None
    )


def _copy_with_true_ids(source: Path, copy: Path) -> None:
    if may_guard_too_many_ids(source):
        from coterie.tables.write.files import assignment_chunks, write_chunks

        write_chunks(assignment_chunks(source), copy)
    else:
        shutil.copyfile(source, copy)
