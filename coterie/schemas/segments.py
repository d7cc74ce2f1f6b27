"""What is known about each segment: profile, words and stability."""

from typing import Literal

from coterie.schemas.record import Record


class Summary(Record):
    """One column among some rows, in raw units. Blanks are left out of every figure.

    One row has no figures, and fewer than five have no spread or quantiles.
    """

    count: int
    mean: float | None = None
    sd: float | None = None
    q1: float | None = None
    median: float | None = None
    q3: float | None = None
    p5: float | None = None
    p95: float | None = None
    shares: dict[str, float] | None = None
    """For a categorical column, the population's commonest levels, if five rows hold them."""
    effect: float = 0
    """The difference from the population in standard deviations; 0.5 or more is a real one."""
    level: str | None = None
    """For a categorical column, the level that `effect` is about."""


class Condition(Record):
    column: str
    operator: Literal["<=", ">=", "==", "!="]
    value: float | str


class Claim(Condition):
    """Something that a label says of its segment's rows."""

    least: float = 0.6
    """It is no longer true when it holds for a smaller share of them."""
    furthest: bool = False
    """The label also says that no other segment lies further out, as "top spend" does."""


class Trait(Record):
    """A statement that sets a segment apart."""

    text: str
    condition: Condition
    share: float
    """Of the segment's members, for whom it is true."""
    population_share: float


class Description(Record):
    """A short rule that describes a segment. It never assigns."""

    text: str
    precision: float
    recall: float


class Exemplar(Record):
    id: str
    values: dict[str, float | str | None]


class SegmentStability(Record):
    """The Jaccard similarity of a segment to its best match in each refit; None if not run."""

    bootstrap: float | None = None
    seeds: float | None = None
    linkages: float | None = None
    fewer: float | None = None
    more: float | None = None
    dropped_feature: float | None = None
    """The lowest over all dropped features."""
    depends_on: str | None = None
    """The feature that gave it."""
    other_preset: float | None = None


Fate = Literal["continued", "split", "merged", "new", "retired"]


class Lineage(Record):
    """What became of a live segment in a refit, or where a new id came from."""

    id: int
    fate: Fate
    related: list[int] = []
    """The segments that it split into or from, or merged with or into."""
    kept: float | None = None
    """The share of the live segment's rows that keep its id."""
    text: str


class Segment(Record):
    id: int
    """From 1. It also fixes the segment's colour."""
    label: str
    named_by: Literal["coterie", "person"] = "coterie"
    """At a refit, a label that is no longer true is made afresh, unless a person gave it."""
    description: str = ""
    """The thresholds of the label and of the strongest traits, in everyday words."""
    evidence: str = ""
    """The thresholds behind the label, and the share of the members within each."""
    claims: list[Claim] = []
    """What the label stood for when it was given. Each refresh checks that it still holds."""
    size: int
    weighted_size: float | None = None
    """The total of its rows' weights, where the spec has `weight`."""
    share: float
    """Of the rows used, by weight where they have one."""
    value_share: float | None = None
    """Of the total of `profile.value` over all rows, those in no segment included."""
    jaccard: float | None
    silhouette: float | None
    margin: float
    """The members' median margin: 0 on a border, 1 where no other segment comes close."""
    narrative: str
    traits: list[Trait]
    """Strongest first; at most four."""
    rule: Description | None
    exemplar: Exemplar | None
    profile: dict[str, Summary]
    """Every feature, then every profile column."""
    stability: SegmentStability


class CrossTable(Record):
    """Segments (rows, in the order of `Result.segments`) against another grouping."""

    column: str
    levels: list[str]
    counts: list[list[int]]
    ari: float
    cramers_v: float
    conclusion: str


class Pair(Record):
    ids: tuple[str, str]
    distance: float
