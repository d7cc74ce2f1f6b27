"""The audit trail: a run's manifest and the entries of a segmentation's log."""

from datetime import UTC, datetime
from typing import Literal

from pydantic import Field, JsonValue

from coterie.schemas.record import Record

APPROVED = "approved"
REJECTED = "rejected"
PRUNED = "pruned"
STUDY = "study"

# Codes of the findings that say a run folder lacks a report.
PDF_UNAVAILABLE = "pdf_unavailable"
REPORT_FAILED = "report_failed"
REPORT_MISSING = (PDF_UNAVAILABLE, REPORT_FAILED)


def now() -> datetime:
    return datetime.now(UTC)


class Manifest(Record):
    """`manifest.json`. The store fills in the fields from `created` on."""

    schema_version: Literal[2] = 2
    id: str
    name: str
    kind: str = STUDY
    summary: str
    """One line for `coterie runs`."""
    parent: str | None = None
    """The live run that this one was derived from."""
    data_hash: str
    spec_hash: str
    """Of `spec.yaml`, in which every inference is filled in."""
    declared_spec: str
    """The spec before any inference, as YAML."""
    seed: int
    started: datetime
    created: datetime = Field(default_factory=now)
    spec_file: str | None = None
    """Where the spec was, if it was a file. It tells apart two specs that have one name."""
    spec_from_store: str | None = None
    """The same place as seen from a local store, which stays true when both are copied."""
    versions: dict[str, str] = {}
    files: dict[str, str] = {}
    """The SHA-256 of every other file in the folder."""
    log_head: str | None = None
    """The hash of the log's last entry at the time, which shows if the log is later cut short."""
    hash: str = ""


class LogEntry(Record):
    """One line of `log.jsonl`. The store fills in the fields from `manifest_hash` on."""

    schema_version: Literal[1] = 1
    event: str
    """`approved` makes `run` the live one, and `rejected` turns it down."""
    at: datetime = Field(default_factory=now)
    by: str
    reason: str | None = None
    run: str | None = None
    overridden: list[str] = []
    """The objections that `by` chose to override."""
    segments: dict[int, str] = {}
    """The ids and labels that an approval froze."""
    details: dict[str, JsonValue] = {}
    manifest_hash: str | None = None
    published: str | None = None
    """The SHA-256 of the assignments that this entry published."""
    previous: str | None = None
    hash: str = ""
