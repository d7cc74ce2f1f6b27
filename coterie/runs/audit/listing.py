"""The history of a store: its runs, and what the logs say of them."""

from datetime import datetime
from pathlib import Path
from typing import Literal

from coterie.schemas.audit import APPROVED, REJECTED, LogEntry
from coterie.schemas.errors import StoreError
from coterie.schemas.record import Record
from coterie.store.log import live_run, proposed_run, published_run
from coterie.store.study_store import StudyStore, store_root

_STATUS = {APPROVED: "replaced", REJECTED: "rejected"}


class ListedRun(Record):
    name: str
    id: str
    kind: str
    created: datetime
    summary: str
    status: Literal["live", "replaced", "proposed", "rejected", "stored"]
    """A `replaced` run was live once, and a `proposed` one awaits an answer."""
    published: bool
    """Whether the published file holds this run's assignments."""
    run_dir: str


class History(Record):
    runs: list[ListedRun]
    """Oldest first within each name."""
    logs: dict[str, list[LogEntry]]
    """By the segmentation's folder name."""
    damaged: list[str]
    """Run folders whose manifest cannot be read."""


def segmentations(store: str | Path) -> list[StudyStore]:
    root, found = store_root(store), StudyStore.all_in(store)
    if not (found or (isinstance(root, Path) and root.is_dir())):
        raise StoreError(
            "not_a_store",
            f"{store}: there is no store here. `coterie run` makes one; --store names another.",
        )
    return found


def history(store: str | Path) -> History:
    runs, logs = [], {}
    folders: list[str] = []
    for study_store in segmentations(store):
        entries = logs[study_store.path.name] = study_store.entries()
        status = {entry.run: _STATUS[entry.event] for entry in entries if entry.event in _STATUS}
        status |= {proposed_run(entries): "proposed", live_run(entries): "live"}
        folders += map(str, study_store.run_paths())
        runs += [
            ListedRun(
                **run.manifest.model_dump(include={"name", "id", "kind", "created", "summary"}),
                status=status.get(run.id, "stored"),
                published=run.id == published_run(entries),
                run_dir=str(run.path),
            )
            for run in study_store.runs()
        ]
    damaged = sorted(set(folders) - {run.run_dir for run in runs})
    return History(runs=runs, logs=logs, damaged=damaged)
