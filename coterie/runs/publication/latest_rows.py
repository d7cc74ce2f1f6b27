"""A study that is approved late assigns the last refresh's rows, in place of its older ones."""

from collections.abc import Sequence
from datetime import date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from coterie.runs.publication.matching import Assigned
from coterie.schemas.audit import APPROVED, LogEntry
from coterie.store.run_folder import ASSIGNMENTS, INPUT, RunFolder
from coterie.store.study_store import StudyStore
from coterie.tables.write.files import assignment_chunks

_READING = {"id", "features", "dates", "events"}


def day_of(run: RunFolder) -> date:
    """The day that a run's assignments describe."""
    return run.spec().as_of or run.manifest.started.date()


def newer_refresh(
    study: RunFolder, tables: Sequence[LogEntry], study_store: StudyStore
) -> RunFolder | None:
    """The refresh that published the last of `tables`, if the study's rows are older than that."""
    if not tables or tables[-1].event == APPROVED or not study_store.has_run(str(tables[-1].run)):
        return None
    refresh = study_store.run(str(tables[-1].run))
    if refresh.manifest.data_hash == study.manifest.data_hash:
        return None
    # A revision has the rows of the study that it started from.
    while (revision := study.result().revision) and study_store.has_run(revision.parent):
        study = study_store.run(revision.parent)
    return refresh if _read_at(refresh) > _read_at(study) else None


def can_assign(study: RunFolder, refresh: RunFolder) -> bool:
    """Whether the refresh kept its rows, and read them as the study read its own."""
    own, theirs = (
        run.spec().model_dump(include=_READING, exclude={"events": {"categories"}})
        for run in (study, refresh)
    )
    return own == theirs and all(refresh.has(name) for name in (INPUT, ASSIGNMENTS))


def assign_rows_of(refresh: RunFolder, study: RunFolder, folder: Path) -> Path:
    """Write the refresh's rows under the study's model. Only rows that were sticky may stay so."""
    from coterie.runs.applying.assigning import assign_dataset
    from coterie.runs.applying.lapsed import lapsed_parts
    from coterie.runs.applying.stickiness import STICKY, Stickiness
    from coterie.runs.storing.counting import write_parts
    from coterie.runs.storing.inputs import kept_dataset

    dataset, model = kept_dataset(refresh), study.model()
    assert dataset is not None
    rows = pa.concat_tables(assignment_chunks(refresh.file(ASSIGNMENTS)))
    stayers = Assigned.of([rows.filter(pc.match_substring(rows["flags"], STICKY))])
    sticky = Stickiness(refresh.spec().refresh.stickiness, stayers)
    assigned = sticky.applied(model, dataset.frame, assign_dataset(model, dataset))
    write_parts([assigned, *lapsed_parts(dataset)], folder)
    return folder / ASSIGNMENTS


def _read_at(run: RunFolder) -> tuple[date, datetime]:
    return day_of(run), run.manifest.started
