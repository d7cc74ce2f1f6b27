"""One name's folder in a store: its runs, its log and its published assignments.

STORE/NAME/runs/ID/          a run
STORE/NAME/log.jsonl         who approved and published what; it alone says what is live
STORE/NAME/assignments.csv   the published file
STORE/NAME/.unsent-*         present while what is published may be behind the log
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from coterie.schemas.audit import APPROVED, STUDY, LogEntry, Manifest, now
from coterie.schemas.errors import StoreError
from coterie.schemas.paths import Location, Url, near
from coterie.store import log
from coterie.store.files import MANIFEST, hash_file, hash_text, write_text
from coterie.store.log import LOG
from coterie.store.races import Overtaken
from coterie.store.records import seal
from coterie.store.run_folder import ASSIGNMENTS, RUNS, SPEC, RunFolder, installed_versions
from coterie.store.storage import Storage, locate, storage_at

UNSENT = ".unsent-"
LONGEST_NAME = 60


def folder_name(name: str) -> str:
    """A single, visible path component, which two different names never share."""
    plain = re.sub(r"[^\w .-]+", "-", name)[:LONGEST_NAME].strip(" .-")
    return name if name and plain == name else f"{plain or 'study'}-{hash_text(name)[:8]}"


def is_run_folder(path: Location) -> bool:
    return all(storage_at(path).exists(name) for name in (MANIFEST, SPEC))


def store_root(store: str | Path) -> Location:
    root = locate(store)
    if isinstance(root, Path) and root.is_file():
        raise StoreError("not_a_store", f"{store}: a store is a folder, but this is a file.")
    return root


@dataclass(frozen=True)
class StudyStore:
    path: Location
    spec_file: str | None = field(default=None, compare=False)
    """The spec that new runs come from."""

    @classmethod
    def named(cls, store: str | Path, name: str) -> "StudyStore":
        return cls(store_root(store) / folder_name(name))

    @classmethod
    def all_in(cls, store: str | Path) -> list["StudyStore"]:
        root = store_root(store)
        found = [cls(root / name) for name in storage_at(root).folders()]
        return [study_store for study_store in found if study_store.exists()]

    @classmethod
    def holding(cls, run: RunFolder) -> "StudyStore | None":
        """None for a run folder that has been copied out of its store."""
        return cls(run.home) if run.home else None

    @classmethod
    def of(cls, run: RunFolder) -> "StudyStore":
        """For a command that adds to the run's store."""
        if run.home is None:
            raise StoreError(
                "not_in_store",
                f"{near(run.path)}: this run has been moved out of its store, where the change "
                f"would be recorded. Use it where it was written, in STORE/NAME/runs/{run.id}.",
            )
        return cls(run.home)

    @property
    def storage(self) -> Storage:
        return storage_at(self.path)

    @property
    def published(self) -> Location:
        """It may be a URL, so read it with `published_file`."""
        return self.path / ASSIGNMENTS

    @property
    def log_path(self) -> Location:
        return self.path / LOG

    def exists(self) -> bool:
        return self.storage.exists(LOG) or RUNS in self.storage.folders()

    def published_file(self) -> Path | None:
        return self.storage.local(ASSIGNMENTS)

    def way_to(self, file: str | Path) -> str | None:
        return None if isinstance(self.path, Url) else os.path.relpath(file, self.path)

    def run_path(self, run_id: str) -> Location:
        return self.path / RUNS / run_id

    def has_run(self, run_id: str) -> bool:
        return self.storage.exists(f"{RUNS}/{run_id}/{MANIFEST}")

    def run(self, run_id: str) -> RunFolder:
        return RunFolder.open(self.run_path(run_id))

    def runs(self, ids: Iterable[str] | None = None) -> list[RunFolder]:
        """All or some, oldest first, without those whose manifest is damaged or gone."""
        return sorted(self.newest_runs(ids), key=lambda run: run.manifest.created)

    def newest_runs(self, ids: Iterable[str] | None = None) -> Iterator[RunFolder]:
        """By the time at which they started. Each is read only when it is asked for."""
        for run_id in sorted(self.run_ids() if ids is None else ids, reverse=True):
            try:
                yield self.run(run_id)
            except StoreError as error:
                if error.code not in ("damaged", "not_a_run"):
                    raise

    def run_ids(self) -> list[str]:
        """From one listing, in the order in which they started."""
        return self.storage.folders(RUNS)

    def run_paths(self) -> list[Location]:
        return [self.run_path(run_id) for run_id in self.run_ids()]

    def entries(self) -> list[LogEntry]:
        return log.read_log(self.path)

    def publications(self) -> list[LogEntry]:
        return [entry for entry in self.entries() if entry.published]

    def live(self) -> RunFolder | None:
        """The run that was approved last."""
        approvals = [entry for entry in self.entries() if entry.event == APPROVED]
        if not approvals:
            return None
        run = self.run(str(approvals[-1].run))
        if run.manifest.hash != approvals[-1].manifest_hash:
            raise StoreError("damaged", f"{run.path}: this is not the run that the log records.")
        return run

    def locked(self) -> AbstractContextManager[Path]:
        """A turn at writing. On a disk others wait; in a bucket, see `again_if_overtaken`."""
        return self.storage.turn()

    @contextmanager
    def drafting(self, run_id: str) -> Iterator[Path]:
        """A hidden folder to fill and then `commit`; otherwise it is removed."""
        try:
            with self.locked() as work:
                (work / run_id).mkdir()
                yield work / run_id
        except Overtaken:
            self._withdraw(run_id)
            raise

    def commit(self, draft: Path, manifest: Manifest) -> RunFolder:
        """Complete the manifest and make the draft a run, in one step."""
        files = sorted(path for path in draft.iterdir() if path.name != MANIFEST)
        facts = {
            "created": now(),
            "spec_file": self.spec_file,
            "spec_from_store": self.spec_file and self.way_to(self.spec_file),
            "versions": installed_versions(),
            "files": {path.name: hash_file(path) for path in files},
            "log_head": log.head(self.entries()),
        }
        sealed = seal(manifest.model_copy(update=facts))
        write_text(draft / MANIFEST, sealed.model_dump_json(indent=2))
        self.storage.put(draft, f"{RUNS}/{manifest.id}")
        return RunFolder(self.run_path(manifest.id), sealed)

    def record(self, entry: LogEntry) -> LogEntry:
        """Add an entry to the log, tied to the manifest of the run that it names."""
        with self.locked():
            content = self.storage.read(LOG) or b""
            ties = {
                "manifest_hash": entry.run and self.run(entry.run).manifest.hash,
                "previous": log.head(log.parse_log(content, str(self.log_path))),
            }
            entry = seal(entry.model_copy(update=ties))
            lines = [*content.splitlines(), entry.model_dump_json().encode(), b""]
            self.storage.update(LOG, b"\n".join(lines))
        return entry

    def unsent(self) -> list[str]:
        """A marker for each publication that is under way or was interrupted."""
        return [name for name in self.storage.files() if name.startswith(UNSENT)]

    def published_is_intact(self) -> bool:
        """An unfinished publication leaves an earlier one in place."""
        hashes = [None, *(entry.published for entry in self.publications())]
        return self.storage.hash(ASSIGNMENTS) in (hashes if self.unsent() else hashes[-1:])

    def _withdraw(self, run_id: str) -> None:
        """Remove a refresh whose decision came too late. A study may have been approved already."""
        is_unlogged = all(entry.run != run_id for entry in self.entries())
        if is_unlogged and self.has_run(run_id) and self.run(run_id).manifest.kind != STUDY:
            self.storage.remove_run(f"{RUNS}/{run_id}")
