"""The base of every stored record, and the small records that many of them share."""

from typing import Literal

from pydantic import BaseModel, ConfigDict


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Finding(Record):
    """Something a reader should know: an inference, a change to the data or a weakness."""

    code: str
    message: str
    severity: Literal["note", "warning"] = "note"
    columns: list[str] = []
    segments: list[int] = []
    """The ids of those that it is about."""


class Check(Record):
    """One test with its outcome; `found` and `needed` are ready to print."""

    name: str
    passed: bool
    found: str
    needed: str
    columns: list[str] = []
    """Those that failed it."""
