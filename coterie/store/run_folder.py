"""One run's folder, read only through its manifest."""

import platform
import secrets
from dataclasses import dataclass
from datetime import datetime
from importlib.metadata import version
from pathlib import Path

from ruamel.yaml import YAML

from coterie import DEFAULT_STORE, __version__
from coterie.schemas.audit import LogEntry, Manifest
from coterie.schemas.dataset import Reading
from coterie.schemas.errors import StoreError
from coterie.schemas.model import Model
from coterie.schemas.options import OptionModels
from coterie.schemas.paths import Location, near
from coterie.schemas.reading import FittedReading
from coterie.schemas.result import Result
from coterie.schemas.snapshot import Snapshot
from coterie.spec.files import load_spec, parse_spec
from coterie.spec.settings import Spec
from coterie.store.files import MANIFEST, hash_file
from coterie.store.log import pruned_files, read_log
from coterie.store.migrations import with_named_by
from coterie.store.records import R, damaged, parse
from coterie.store.storage import Storage, locate, storage_at

ASSIGNMENTS = "assignments.csv"
FIGURES = "figures.npz"
HTML = "report.html"
INPUT = "input.parquet"
LOOKBACK = "lookback.parquet"
MODEL = "model.json"
OPTIONS = "options.json"
PDF = "report.pdf"
PROBABILITIES = "probabilities.csv"
PROFILE = "profile.csv"
READING = "reading.json"
REFRESH = "refresh.json"
RESULT = "result.json"
SNAPSHOT = "snapshot.json"
SPEC = "spec.yaml"

RUNS = "runs"

LIBRARIES = (
    "fastcluster",
    "numba",
    "numpy",
    "pandas",
    "pandera",
    "prefect",
    "pyarrow",
    "scikit-learn",
    "scipy",
    "weasyprint",
)


def new_id(started: datetime) -> str:
    return f"{started:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def installed_versions() -> dict[str, str]:
    libraries = {name: version(name) for name in LIBRARIES}
    return {"coterie": __version__, "python": platform.python_version(), **libraries}


def _why_not_a_run(path: Location) -> str:
    """People give a run's id, its report or the folder of all runs."""
    here, default = storage_at(path), Path(DEFAULT_STORE).resolve()
    if here.files() or here.folders():
        problem = f"this is not a run folder, as it holds no {MANIFEST}"
    else:
        is_file = storage_at(path.parent).exists(path.name) if path.name else False
        problem = "this is not a run folder" if is_file else "there is no such folder"
    by_id = [run for run in default.glob(f"*/{RUNS}/*") if run.name == path.name]
    inside = [path / folder / name for folder in (RUNS, "") for name in here.folders(folder)[-1:]]
    for meant in [path.parent, *by_id, *inside]:
        if storage_at(meant).exists(MANIFEST):
            return f"{problem}. Did you mean {near(meant)}?"
    return f"{problem}. `coterie runs` lists the run folders of a store."


@dataclass(frozen=True)
class RunFolder:
    path: Location
    """It may be a URL, so read the run's files with `file` and `record`."""
    manifest: Manifest

    @classmethod
    def open(cls, place: str | Path) -> "RunFolder":
        path = locate(place)
        if (manifest := storage_at(path).read(MANIFEST)) is None:
            raise StoreError("not_a_run", f"{place}: {_why_not_a_run(path)}")
        return cls(path, parse(Manifest, manifest, str(path / MANIFEST)))

    @property
    def id(self) -> str:
        return self.manifest.id

    @property
    def storage(self) -> Storage:
        return storage_at(self.path)

    @property
    def home(self) -> Location | None:
        """Its segmentation's folder, unless it has been copied out of its store."""
        in_place = self.path.parent.name == RUNS and self.path.name == self.id
        return self.path.parent.parent if in_place else None

    def has(self, name: str) -> bool:
        """Whether the run wrote this file, and it has not been pruned."""
        is_own = name in self.manifest.files
        return is_own and (self.storage.exists(name) or name not in self.pruned())

    def file(self, name: str) -> Path:
        """A path on this machine, once the file is known to be as the run wrote it."""
        return self._checked(name, self.storage.local(name))

    def record(self, kind: type[R], name: str) -> R:
        if path := self.storage.local(name):
            # Parsed before it is checked, so that a newer format is named as such.
            record = parse(kind, path.read_bytes(), str(self.path / name))
        self._checked(name, path)
        return record

    def spec(self) -> Spec:
        return load_spec(self.file(SPEC))

    def declared_spec(self) -> Spec:
        """The spec as the user gave it, before anything was inferred."""
        return parse_spec(YAML(typ="safe").load(self.manifest.declared_spec))

    def result(self) -> Result:
        return with_named_by(self.record(Result, RESULT), self.spec)

    def model(self) -> Model:
        return self.record(Model, MODEL)

    def options(self) -> OptionModels:
        return self.record(OptionModels, OPTIONS)

    def reading(self) -> Reading:
        """How the fitted table was read. Release 0.1.0 kept this in the result alone."""
        if READING in self.manifest.files:
            return self.record(FittedReading, READING).reading
        return self.result().reading

    def snapshot(self) -> Snapshot:
        return self.record(Snapshot, SNAPSHOT)

    def fitted(self) -> "RunFolder":
        """The run that holds this one's model: itself, or the live run that a refresh used."""
        if MODEL in self.manifest.files or self.manifest.parent is None:
            return self
        return RunFolder.open(self.path.parent / self.manifest.parent)

    def report(self) -> Location | None:
        return next((self.path / name for name in (HTML, PDF) if name in self.manifest.files), None)

    def pruned(self) -> dict[str, LogEntry]:
        """The files that `prune` has removed, each with the log's entry for that."""
        removed = pruned_files(read_log(self.home)) if self.home else {}
        keys = {name: f"{self.id}/{name}" for name in self.manifest.files}
        return {name: removed[key] for name, key in keys.items() if key in removed}

    def faults(self) -> list[str]:
        """Every way in which the folder differs from its manifest. Hidden files are ignored."""
        listed = [*self.storage.files(), *self.storage.folders()]
        present = {name for name in listed if not name.startswith(".")}
        absent = set(self.manifest.files) - present
        lost = absent and absent - set(self.pruned())
        return [
            f"{self.path / name}: {fault}."
            for name in sorted((present | lost) - {MANIFEST})
            if (fault := self._fault(name, self.storage.hash(name)))
        ]

    def _checked(self, name: str, path: Path | None) -> Path:
        if path is None and (entry := self.pruned().get(name)):
            raise StoreError(
                "pruned",
                f"{self.path / name}: `coterie prune` removed this file on {entry.at:%Y-%m-%d}, "
                "so the run's rows are gone. Use a later run, or run its spec.yaml again.",
            )
        if (fault := self._fault(name, hash_file(path) if path else None)) or path is None:
            raise damaged(str(self.path / name), str(fault))
        return path

    def _fault(self, name: str, found: str | None) -> str | None:
        if name not in self.manifest.files:
            return "the run did not write this file"
        if found is None:
            return "the file is missing"
        if found != self.manifest.files[name]:
            return "the file has changed since the run wrote it"
        return None
