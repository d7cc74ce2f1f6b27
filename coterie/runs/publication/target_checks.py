"""The target of a segmentation: opening it, and refusing one that must not be overwritten."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from coterie.runs.publication.history_columns import published_by
from coterie.schemas.audit import LogEntry
from coterie.schemas.errors import DataError, SpecError
from coterie.schemas.paths import would_change
from coterie.spec.delivery import Publish
from coterie.spec.settings import Spec
from coterie.spec.table import Data, Place, Secrets
from coterie.store.run_folder import ASSIGNMENTS, RUNS
from coterie.store.study_store import StudyStore, is_run_folder

if TYPE_CHECKING:
    from coterie.tables.write.ownership import Publications
    from coterie.tables.write.targets import Target


def check_target(study_store: StudyStore, spec: Spec, id_column: str, *, secrets: Secrets) -> None:
    """Refuse a spec whose `publish` would destroy something. Nothing is written."""
    if spec.publish:
        check_place(study_store, spec.data, spec.publish, secrets)
        open_place(spec.publish, secrets).check(own_publications(study_store), id_column)


def open_place(place: Publish, secrets: Secrets) -> "Target":
    from coterie.tables.write.targets import open_target

    return open_target(place, secrets(place))


def own_publications(study_store: StudyStore) -> "Publications":
    from coterie.tables.write.ownership import Publications

    entries = study_store.publications()[::-1]
    hashes = {str(entry.published) for entry in entries}
    return Publications(hashes, _PublishedFiles(study_store, entries))


@dataclass(frozen=True)
class _PublishedFiles:
    """Those that are left, newest first. Each is fetched only if the ones before it do not do."""

    study_store: StudyStore
    entries: list[LogEntry]

    def __iter__(self) -> Iterator[Path]:
        if self.entries and (own := published_by(self.entries[0], self.study_store)):
            yield own
        for run in dict.fromkeys(entry.run for entry in self.entries):
            if file := self.study_store.storage.local(f"{RUNS}/{run}/{ASSIGNMENTS}"):
                yield file


def check_place(study_store: StudyStore, data: Data, place: Publish, secrets: Secrets) -> None:
    """Some places are wrong even for a new file."""
    from coterie.tables.remote import address_of, public_name

    def real(place: Place) -> str | None:
        address = (address_of(place, secrets(place)) or "").removeprefix("file://")
        return public_name(address) if "://" in address else address and os.path.realpath(address)

    if place.table:
        return
    written, table = str(real(place)), None
    with suppress(SpecError):  # An approval does not need the table's credentials.
        table = None if data.query else real(data) or None
    if would_change(table, written):
        fault = "would overwrite the data, or add a file to its folder"
    elif written.startswith(f"{study_store.path / RUNS}/") or is_run_folder(Path(written).parent):
        fault = "lies in a run folder, which never changes"
    else:
        return
    raise DataError("foreign_target", f"publish: {written} {fault}. Publish to another place.")
