"""What today's table is compared with. Each part is read when it is first needed, and once."""

from collections.abc import Iterator
from datetime import date, datetime, timedelta
from functools import cached_property
from itertools import islice, pairwise

import pandas as pd

from coterie.runs.publication.history_columns import adds_history, has_own_rows, last_assigned
from coterie.runs.publication.matching import Assigned
from coterie.schemas.audit import APPROVED, LogEntry, now
from coterie.schemas.record import Finding
from coterie.schemas.refresh import DecisionNotes, Refresh, Sizes, moment
from coterie.schemas.snapshot import Snapshot
from coterie.store.run_folder import REFRESH, SNAPSHOT, RunFolder
from coterie.store.study_store import StudyStore

HISTORY = 24
RECENT = 3
YEAR = timedelta(days=365)
HALF_A_MONTH = timedelta(days=16)


def notes_of(entry: LogEntry) -> DecisionNotes:
    return DecisionNotes.model_validate(entry.details)


def moment_of(entry: LogEntry) -> datetime:
    return moment(notes_of(entry).as_of or entry.at)


def a_year_before(entries: list[LogEntry], today: datetime) -> LogEntry | None:
    """The entry of the same month last year, if there is one."""
    gaps = [abs(today - YEAR - moment_of(entry)) for entry in entries]
    return entries[gaps.index(min(gaps))] if gaps and min(gaps) <= HALF_A_MONTH else None


def needed_runs(study_store: StudyStore) -> set[str]:
    """The runs whose rows make up what is published."""
    needed = set()
    for entry in reversed(study_store.publications()):
        needed.add(str(entry.run))
        if not adds_history(entry):
            break
    return needed


def needed_snapshots(study_store: StudyStore) -> set[str]:
    """The runs that a coming refresh will take for the same month last year."""
    logged = study_store.publications()
    return {
        str(entry.run)
        for entry in logged
        if moment_of(logged[-1]) - moment_of(entry) <= YEAR + HALF_A_MONTH
    }


class Baseline:
    """The live run and the latest publications, but for those whose folders have been deleted."""

    def __init__(self, study_store: StudyStore, live: RunFolder) -> None:
        self.study_store, self.live = study_store, live
        self.model, self.result = live.model(), live.result()
        self.entries = study_store.entries()
        self._logged = [entry for entry in self.entries if entry.published]
        stored = set(study_store.run_ids())
        tables = list(filter(has_own_rows, self._logged))
        self._stored = [entry for entry in tables if entry.run in stored]
        self._runs: dict[str | None, RunFolder] = {live.id: live}
        self._snapshots: dict[str, Snapshot] = {}
        whole = (pair for pair in self._latest() if pair[1].has(SNAPSHOT))
        self.last_entry, self.last = next(whole, (self._logged[-1], live))
        message = (
            f"The folder of run {tables[-1].run} is gone, so the columns are compared with "
            f"those of run {self.last.id}."
        )
        self.is_last_gone = self.last_entry is not tables[-1]
        self.findings = [Finding(code="run_deleted", message=message)] * self.is_last_gone

    @property
    def since_approval(self) -> list[LogEntry]:
        approvals = [at for at, entry in enumerate(self.entries) if entry.event == APPROVED]
        return self.entries[approvals[-1] + 1 :]

    def snapshot(self, run: RunFolder | None = None) -> Snapshot:
        """By default the last published table's."""
        run = run or self.last
        if run.id not in self._snapshots:
            self._snapshots[run.id] = run.snapshot()
        return self._snapshots[run.id]

    def snapshot_a_year_before(self, as_of: date | None) -> Snapshot | None:
        """Only if it is still kept, and has the live model's columns."""
        entry = a_year_before(self._stored, moment(as_of or now()))
        if not (entry and self._run(entry).has(SNAPSHOT)):
            return None
        then, fitted = self.snapshot(self._run(entry)), self.snapshot(self.live)
        columns = [[(c.name, c.levels is None) for c in s.columns] for s in (then, fitted)]
        return then if columns[0] == columns[1] else None

    @cached_property
    def published(self) -> Assigned:
        return last_assigned(self.study_store, self._logged)

    def history(self) -> list[Sizes]:
        """Oldest first. A late approval changes the sizes of the table before it."""
        history = self._recorded_history()
        if history and not has_own_rows(self._logged[-1]):
            sizes = pd.Series(self.published.segments).value_counts().sort_index().to_dict()
            history[-1] = history[-1].model_copy(update={"sizes": sizes})
        return history

    def _recorded_history(self) -> list[Sizes]:
        """The last refresh recorded all that came before it."""
        later: list[Sizes] = []
        for entry, run in islice(self._latest(), HISTORY):
            if run.has(REFRESH):
                return [*run.record(Refresh, REFRESH).history, *later][1 - HISTORY :]
            if run.has(SNAPSHOT):
                sizes, as_of = self.snapshot(run).sizes, run.spec().as_of
                later.insert(0, Sizes(run=run.id, at=entry.at, as_of=as_of, sizes=sizes))
        return later

    def usually_replaced(self) -> float:
        """The largest share of ids that a recent refresh replaced, and 1 if there was none."""
        # A table that is published twice says nothing of how ids carry over.
        refreshes = (
            run
            for (_, run), (_, before) in pairwise(self._latest())
            if run.manifest.data_hash != before.manifest.data_hash and run.has(REFRESH)
        )
        moves = [run.record(Refresh, REFRESH).migration for run in islice(refreshes, RECENT)]
        return max((min(m.joined, m.left) / (m.shared + m.left) for m in moves if m), default=1)

    def _latest(self) -> Iterator[tuple[LogEntry, RunFolder]]:
        return ((entry, self._run(entry)) for entry in reversed(self._stored))

    def _run(self, entry: LogEntry) -> RunFolder:
        if entry.run not in self._runs:
            self._runs[entry.run] = self.study_store.run(str(entry.run))
        return self._runs[entry.run]
