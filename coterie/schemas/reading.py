"""`reading.json`: how the fitted table was read, with every level, for later tables to follow."""

from typing import Literal

from coterie.schemas.dataset import Reading
from coterie.schemas.record import Finding, Record


class FittedReading(Record):
    schema_version: Literal[1] = 1
    reading: Reading
    findings: list[Finding] = []
    """What reading and checking it found, which a revision repeats."""
