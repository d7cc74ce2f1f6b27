"""`refresh.json`: one refresh's decision, and everything that it rests on."""

from datetime import UTC, date, datetime, time
from typing import Literal, Self

from pydantic import Field

from coterie.schemas.errors import CoterieError
from coterie.schemas.model import SegmentName
from coterie.schemas.record import Check, Finding, Record
from coterie.schemas.result import RunInfo
from coterie.schemas.segments import Lineage

REFRESH = "refresh"
Decision = Literal["kept", "refit_proposed", "refitted", "held"]
MoveKind = Literal["stayed", "moved", "new", "won back", "lapsed", "still lapsed", "left"]
_HEADLINES = {
    "kept": "Kept: the live model's new assignments are published.",
    "refit_proposed": "Refit proposed: the live model's assignments are published, and a "
    "candidate awaits approval.",
    "refitted": "Refitted: the new model is live, and its assignments are published.",
    "held": "Held: nothing was published, and the last good assignments stand.",
}


def moment(when: date) -> datetime:
    """A day as a time, so that as-of dates and the times of refreshes can be compared."""
    return when if isinstance(when, datetime) else datetime.combine(when, time(), UTC)


class Reason(Record):
    code: str
    message: str
    columns: list[str] = []
    details: list[str] = Field(default=[], exclude=True)
    """A reader's own words, for the terminal. They may quote cells, so they are never stored."""


class Override(Record):
    """A person's word that what held a refresh is real change."""

    by: str
    reason: str

    @classmethod
    def requested(cls, by: str | None, reason: str | None) -> Self | None:
        if by is None and reason is None:
            return None
        if not (by and by.strip() and reason and reason.strip()):
            problem = 'To release a hold, give all of --override --by NAME --reason "...".'
            raise CoterieError("bad_command", problem)
        return cls(by=by.strip(), reason=reason.strip())


class FeatureDrift(Record):
    name: str
    typical: list[float | str | None]
    """The median or the commonest level: in the fitted table, the last published one and today."""
    blank: list[float]
    """The share of blanks in the same three."""
    since_fit: float
    """The largest gap between today's and the fitted cumulative shares, or level shares."""
    since_last: float
    loss: float
    """The largest share of its rows that a range of values has lost since the last table."""
    persistence: float
    """The correlation of each id's last value with today's; lower as ids come and go."""
    advances: bool = False
    """It was taken to advance with the calendar."""


class Move(Record):
    before: int
    after: int
    rows: int


class Migration(Record):
    """From the last published assignments to today's, or to those of a candidate just made."""

    shared: int
    joined: int
    left: int
    moves: list[Move]
    """Of the shared rows, unmoved ones included."""
    arrivals: dict[int, int]
    """The rows that have joined, by segment."""
    by_customer: int
    """Rows that moved, and that the live model moves to the same place."""
    by_model: int
    """Rows that moved, and that the live model leaves where they were."""
    by_both: int

    @property
    def came_and_went(self) -> str:
        return f"Since the last published table, {self.joined:,} came and {self.left:,} went."

    @property
    def moved(self) -> int:
        return self.by_customer + self.by_model + self.by_both


class Movers(Record):
    """Customers who made the same move, or kind of move, since the last publication."""

    kind: MoveKind
    before: int | None = None
    after: int | None = None
    """The segments. A newcomer had none, a leaver has none, and a total has neither."""
    rows: int
    value_before: float | None = None
    value: float | None = None
    """Their total of the value column then and now, if it is known and they are five or more."""


class Sizes(Record):
    run: str
    at: datetime
    as_of: date | None = None
    sizes: dict[int, int]


class Proposal(Record):
    """The candidate study that a refresh made."""

    run: str
    folder: str
    method: str
    verdict: str
    objections: list[str]
    """Why it cannot be approved without an override."""
    requirements_met: bool
    segments: list[SegmentName]
    sizes: dict[int, int]
    lineage: list[Lineage]
    would_move: float | None = None
    """The share of customers that it put in another segment than the live model did."""

    @property
    def changes(self) -> list[str]:
        """What becomes of the live segments. The parts of a split are named with their origin."""
        return [
            entry.text
            for entry in self.lineage
            if entry.fate != "continued" and not (entry.fate == "split" and entry.kept is None)
        ]


class DecisionNotes(Record):
    """The `details` of a refresh's log entry, by which later refreshes remember it."""

    as_of: date | None = None
    """Only if the log or the user gave it."""
    gain: float = 0
    """The share of the live model's error that a trial refit removed."""
    new_groups: list[float] = []
    """Their shares."""
    candidate: str | None = None
    """The study that the refresh proposed, or pointed to."""
    would_move: float | None = None
    failed: str | None = None
    """The study that it made, and did not propose as it failed its gates."""


class Refresh(Record):
    schema_version: Literal[2] = 2
    name: str
    run: RunInfo
    live: str | None
    """The run whose model was live when the refresh began."""
    decision: Decision
    reasons: list[Reason]
    override: Override | None = None
    overridden: list[Reason] = []
    rows: int | None = None
    """None if the table could not be read."""
    segments: list[SegmentName] = []
    """The live model's."""
    checks: list[Check] = []
    features: list[FeatureDrift] = []
    history: list[Sizes] = []
    """Earlier publications, oldest first, and then today's if it is published."""
    migration: Migration | None = None
    movers: list[Movers] = []
    """Every move in what is published, staying included, the most valuable first."""
    totals: dict[MoveKind, Movers] = {}
    value_column: str | None = None
    from_log: bool = False
    """The table was summed from an order log, so segment 0 holds the lapsed customers."""
    recent_lines: dict[date, int] = {}
    """A log's lines on each of its last days, as delivered."""
    notes: DecisionNotes = DecisionNotes()
    refit: Proposal | None = None
    findings: list[Finding] = []

    @property
    def headline(self) -> str:
        if self.decision == "refit_proposed" and self.rows is None:
            return "A study awaits approval. Nothing is published until then."
        return _HEADLINES[self.decision]


class Refreshed(Record):
    """What `refresh` returns."""

    decision: Decision
    reasons: list[str]
    columns: list[str]
    """Those at fault in a hold."""
    joined: int | None
    left: int | None
    """Customers who came and went since the last publication; None if either table is lacking."""
    published: str | None
    """The path of the live assignments file, once there is one."""
    run_dir: str
    """The candidate, if there is one, or else this refresh's own folder."""
    refresh_dir: str
    report: str | None
    repeated: bool
    """The same data was refreshed before, so nothing new was stored."""
    details: Refresh

    @property
    def ok(self) -> bool:
        """Not held, and no candidate has failed a requirement."""
        refit = self.details.refit
        return self.decision != "held" and (refit is None or refit.requirements_met)
