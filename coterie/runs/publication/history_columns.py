"""The columns that a publication adds to assignments: where each row was, and since when."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import JsonValue

from coterie.runs.publication.latest_rows import assign_rows_of, can_assign, day_of, newer_refresh
from coterie.runs.publication.matching import (
    AS_OF,
    ENTERED_ON,
    NOBODY,
    PREVIOUS_SEGMENT,
    UNKNOWN,
    Assigned,
    Turnover,
)
from coterie.schemas.audit import APPROVED, LogEntry
from coterie.schemas.errors import StoreError
from coterie.schemas.model import Model
from coterie.store.files import hash_file
from coterie.store.run_folder import ASSIGNMENTS, RunFolder
from coterie.store.study_store import StudyStore
from coterie.tables.write.files import assignment_chunks, write_chunks

RENAMES, ROWS_OF = "renames", "rows_of"


def history_columns(turnover: Turnover, as_of: date) -> pa.Table:
    """For each of today's rows, in their order."""
    last, earlier, today = turnover.last, turnover.earlier, np.datetime64(as_of)
    assert last.entered is not None
    previous = np.append(last.segments, UNKNOWN)[earlier]
    # A rollback goes back in time, and nobody has entered a segment after that.
    entered = np.minimum(np.append(last.entered, today)[earlier], today)
    return pa.table(
        {
            PREVIOUS_SEGMENT: pa.array(previous, mask=previous == UNKNOWN),
            ENTERED_ON: np.where(previous == turnover.today.segments, entered, today),
            AS_OF: np.full(len(earlier), today),
        }
    )


def approval_details(
    run: RunFolder, study_store: StudyStore
) -> tuple[dict[str, JsonValue], list[str]]:
    """Which rows an approval publishes, and a warning if they are older than the published ones.

    They are the last published rows under new names, a later refresh's, or else the run's own.
    """
    logged = study_store.publications()
    if logged and _only_renames(run, logged[-1], study_store) and _chunks(study_store, logged):
        return {AS_OF: logged[-1].details.get(AS_OF), RENAMES: True}, []
    own: dict[str, JsonValue] = {AS_OF: day_of(run).isoformat()}
    # A rollback is also how a bad table is taken back.
    if any(entry.run == run.id for entry in logged) and logged[-1].run != run.id:
        return own, []
    if not (refresh := newer_refresh(run, list(filter(has_own_rows, logged)), study_store)):
        return own, []
    if can_assign(run, refresh):
        return {AS_OF: day_of(refresh).isoformat(), ROWS_OF: refresh.id}, []
    return own, [
        f"The rows that this run studied are published, in place of those of {day_of(refresh)}. "
        "Run `coterie refresh` now, to publish today's."
    ]


def _only_renames(run: RunFolder, last: LogEntry, study_store: StudyStore) -> bool:
    """Whether the run places every row as the live model does, under other names."""
    if last.run == run.id:
        return RENAMES in last.details  # The same approval once more.
    try:
        live = study_store.live()
        old, new = live.model() if live else None, run.model()
    except StoreError:  # The live run is damaged or gone.
        return False

    def placing(model: Model) -> tuple[object, ...]:
        return model.preparation, model.rule, model.changes, [s.id for s in model.segments]

    return old is not None and old.segments != new.segments and placing(old) == placing(new)


def adds_history(entry: LogEntry) -> bool:
    """A refresh stores its rows as it publishes them. A study cannot know what it will follow."""
    return entry.event == APPROVED and AS_OF in entry.details


def has_own_rows(entry: LogEntry) -> bool:
    """Otherwise it is an approval that published the table before it again."""
    return RENAMES not in entry.details and ROWS_OF not in entry.details


def last_assigned(study_store: StudyStore, publications: Sequence[LogEntry]) -> Assigned:
    """The rows of the last of `publications` that can still be read."""
    for count in range(len(publications), 0, -1):
        # Approving a sound run is how a store recovers from a damaged one.
        with suppress(StoreError):
            if chunks := _chunks(study_store, publications[:count]):
                last = Assigned.of(chunks)
                if last.entered is None:  # Published before the column was.
                    day = np.datetime64(publications[count - 1].at.date())
                    return Assigned(last.ids, last.segments, np.full(len(last.ids), day))
                return last
    return NOBODY


def write_publication(study_store: StudyStore, publications: Sequence[LogEntry], out: Path) -> None:
    """Write what the last of `publications`, an approval, publishes."""
    if not (chunks := _chunks(study_store, publications)):
        problem = "the published file is gone, and so are the rows that it was made of"
        raise StoreError("damaged", f"{study_store.path}: {problem}. Refresh to publish anew.")
    write_chunks(chunks, out)


def published_by(entry: LogEntry, study_store: StudyStore) -> Path | None:
    """The store's published file, if it holds this publication."""
    file = study_store.published_file()
    return file if file and hash_file(file) == entry.published else None


def _chunks(study_store: StudyStore, entries: Sequence[LogEntry]) -> Iterator[pa.Table] | None:
    """What the last of `entries` published, from the store's own file or else made again."""
    entry = entries[-1]
    if file := published_by(entry, study_store):
        return assignment_chunks(file)
    if RENAMES in entry.details:
        chunks = _chunks(study_store, entries[:-1])
        return (_renamed(chunk, entry.segments) for chunk in chunks) if chunks else None
    ids = str(entry.run), str(entry.details.get(ROWS_OF, entry.run))
    if not all(study_store.has_run(id) and study_store.run(id).has(ASSIGNMENTS) for id in ids):
        return None
    run, table = map(study_store.run, ids)
    if not adds_history(entry):
        return assignment_chunks(run.file(ASSIGNMENTS))
    return _with_history(run, table, last_assigned(study_store, entries[:-1]))


def _renamed(chunk: pa.Table, labels: dict[int, str]) -> pa.Table:
    at = pc.index_in(chunk["segment"], pa.array(list(labels), pa.int64()))
    names = pc.coalesce(pa.array(list(labels.values())).take(at), chunk["label"])
    return chunk.set_column(chunk.schema.get_field_index("label"), "label", names)


def _with_history(study: RunFolder, table: RunFolder, last: Assigned) -> Iterator[pa.Table]:
    """The rows of the run `table`, which may be the study itself, under the study's model."""
    with tempfile.TemporaryDirectory(prefix="coterie-") as scratch:
        is_own, start = table.id == study.id, 0
        file = study.file(ASSIGNMENTS) if is_own else assign_rows_of(table, study, Path(scratch))
        history = history_columns(Turnover.between(last, Assigned.read(file)), day_of(table))
        for chunk in assignment_chunks(file):
            columns = [*chunk.columns, *history.slice(start, len(chunk)).columns]
            yield pa.table(columns, names=[*chunk.column_names, *history.column_names])
            start += len(chunk)
