"""A segmentation's log: one JSON entry a line, each holding the hash of the one before."""

from typing import cast

from coterie.schemas.audit import APPROVED, PRUNED, REJECTED, LogEntry
from coterie.schemas.paths import Location
from coterie.store.records import damaged, parse
from coterie.store.storage import storage_at

LOG = "log.jsonl"


def read_log(folder: Location) -> list[LogEntry]:
    return parse_log(storage_at(folder).read(LOG) or b"", str(folder / LOG))


def parse_log(content: bytes, where: str) -> list[LogEntry]:
    """The entries, oldest first. A changed, removed or reordered line is an error."""
    entries: list[LogEntry] = []
    for number, line in enumerate(content.splitlines(), 1):
        entry = parse(LogEntry, line, f"{where}:{number}")
        if entry.previous != head(entries):
            raise damaged(f"{where}:{number}", "this entry does not follow the one before it")
        entries.append(entry)
    return entries


def head(entries: list[LogEntry]) -> str | None:
    return entries[-1].hash if entries else None


def live_run(entries: list[LogEntry]) -> str | None:
    """The id of the run that was approved last."""
    return next((entry.run for entry in reversed(entries) if entry.event == APPROVED), None)


def published_run(entries: list[LogEntry]) -> str | None:
    return next((entry.run for entry in reversed(entries) if entry.published), None)


def proposed_run(entries: list[LogEntry]) -> str | None:
    """The id of the candidate that awaits an answer. Approving any run answers it."""
    waiting = None
    for entry in entries:
        if entry.event == "refit_proposed":
            waiting = cast(str | None, entry.details.get("candidate"))
        elif entry.event == APPROVED or (entry.event == REJECTED and entry.run == waiting):
            waiting = None
    return waiting


def pruned_files(entries: list[LogEntry]) -> dict[str, LogEntry]:
    """The entry that removed each file, by `RUN/FILE`."""
    return {
        file: entry
        for entry in entries
        if entry.event == PRUNED
        for file in cast(list[str], entry.details["files"])
    }
