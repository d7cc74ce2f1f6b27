"""`result.json`: the one record behind the report, the terminal summary and the artifacts."""

from datetime import datetime
from typing import Literal

from coterie.schemas.dataset import Reading
from coterie.schemas.latent_classes import Likelihood
from coterie.schemas.options import Option
from coterie.schemas.outcomes import Outcomes
from coterie.schemas.record import Check, Finding, Record
from coterie.schemas.revision import Revision
from coterie.schemas.segments import CrossTable, Lineage, Pair, Segment, Summary
from coterie.spec.delivery import Verdict
from coterie.spec.method import Distance
from coterie.spec.table import FeatureType, MissingPolicy

REAL_EFFECT = 0.5


class RunInfo(Record):
    id: str
    created: datetime
    version: str
    data_hash: str
    spec_hash: str
    command: str
    """The command that repeats the run."""
    folder: str = "RUN"
    """The run folder, as a command takes it."""


class Rows(Record):
    read: int
    used: int
    left_out: dict[str, int] = {}
    """Counts by reason."""
    lapsed: int = 0
    """A log's customers with no order in the window. They are among `left_out`."""
    noise: int = 0
    """Rows that were used but belong to no segment."""
    far: int = 0
    sample: int
    """Rows that the quadratic steps were fitted on."""
    weighted: float | None = None
    """The total weight of the rows used."""
    effective: float | None = None
    """Kish's effective sample size: as many rows of equal weight would be as precise."""


class FeatureUse(Record):
    type: FeatureType
    preparation: str
    """In words."""
    missing: int
    if_missing: MissingPolicy
    distance_share: float
    separation: float
    """The share of the column's variation that lies between segments."""


class Candidate(Record):
    name: str
    """In words, with k: "k-means, k = 4"."""
    family: str
    """In words, without k: "ward.D2 linkage"."""
    algorithm: str
    linkage: str | None = None
    free_shaped: bool = False
    """The method follows density, so the silhouette is unfair to it."""
    k: int
    settings: dict[str, float | int | str] = {}
    silhouette: float | None
    dunn: float | None
    objective: float | None = None
    likelihood: Likelihood | None = None
    sizes: list[int]
    """Among the rows that were scored, largest first."""
    noise_share: float = 0
    jaccard: float | None = None
    """The weakest segment's, where the gate was run."""
    valley: float | None = None
    """Density at the least clear border over density inside; lower is clearer."""
    rejected_because: str | None = None


class KPoint(Record):
    k: int
    objective: float | None = None
    silhouette: float | None = None
    gap: float | None = None
    gap_se: float | None = None


class Selection(Record):
    rule: str
    rule_text: str
    """The rule in one paragraph."""
    reason: str
    """Why this candidate, in a sentence or two."""
    case: Literal["groups", "continuum"] | None = None
    """Whether the default rule found real groups or divided a continuum, if it chose k."""
    strongest_coarser: int | None = None
    """Of the options with fewer segments that pass the gates, the k with the highest silhouette."""
    curve_family: str | None
    """The family that `curve` and `votes` are about."""
    curve: list[KPoint]
    votes: dict[str, int]
    """The k that `elbow`, `silhouette` and `gap` each prefer, where they were run."""
    runner_up: Candidate | None
    skipped: dict[str, str]
    """The reason for each algorithm that was not run."""


class Structure(Record):
    """The evidence for the verdict."""

    checks: list[Check]
    null_draws: int


class Agreement(Record):
    """Each family's fit at or nearest to the chosen k, the chosen one first."""

    names: list[str]
    ari: list[list[float]]
    tables: list[CrossTable]
    """The chosen segments against each of the others."""


class SumsOfSquares(Record):
    within: list[float]
    """In the order of `Result.segments`."""
    between: float
    total: float


class Validation(Record):
    conclusion: str
    silhouette: float | None
    silhouette_se: float | None
    """Set when the silhouette comes from a stratified sample."""
    silhouette_rows: int
    negative_share: float
    """Of rows that lie closer to another segment than to their own."""
    dunn: float | None
    calinski_harabasz: float | None
    gap: float | None
    sums_of_squares: SumsOfSquares | None
    structure: Structure
    agreement: Agreement


class Refit(Record):
    name: str
    k: int | None = None
    """The groups that it found."""
    ari: float
    moved: float
    """The share of rows that change segment, after the best matching."""
    jaccard: list[float]
    """In the order of `Result.segments`."""
    note: str | None = None
    """For another k, which segments split or merge."""


class Trial(Record):
    """One kind of sensitivity check. With no refits, `conclusion` says why it did not run."""

    conclusion: str
    rows: int = 0
    refits: list[Refit] = []


class Bootstrap(Record):
    conclusion: str
    rows: int = 0
    draws: int = 0
    jaccard: list[float] = []
    jaccard_se: list[float] = []
    dissolved: list[float] = []
    """The share of draws in which each segment's Jaccard was 0.5 or less."""


class SensitivityResult(Record):
    conclusion: str
    seeds: Trial
    linkages: Trial
    adjacent_k: Trial
    dropped_features: Trial
    other_preset: Trial
    bootstrap: Bootstrap


class Result(Record):
    schema_version: Literal[2] = 2
    name: str
    run: RunInfo | None = None
    """Set when the run is stored."""
    revision: Revision | None = None
    """Set when `coterie revise` made the run."""
    population: str | None
    reading: Reading
    """Without levels and spellings, which are stored beside the model."""
    id_column: str
    rows: Rows
    features: dict[str, FeatureUse]
    left_out: dict[str, str]
    """The reason for each column that is not a feature."""
    preset: str
    distance: Distance
    seed: int
    verdict: Verdict
    headline: str
    """The verdict in one plain sentence."""
    caveat: str
    method: list[str]
    """Three lines: preparation, distance, algorithm."""
    chosen: Candidate
    candidates: list[Candidate]
    selection: Selection
    options: list[Option] = []
    """The best fit at each k of the range, the chosen one among them."""
    validation: Validation
    segments: list[Segment]
    """In the order of their ids."""
    lineage: list[Lineage] = []
    """How they carry on the segments that were live, if any were."""
    outcomes: Outcomes | None = None
    """For an order log that is long enough: what the segments of a quarter ago did next."""
    overall: dict[str, Summary]
    """The population's profile, with the same keys as each segment's."""
    benchmark: CrossTable | None
    protected: list[CrossTable]
    most_similar: Pair | None
    least_similar: Pair | None
    sensitivity: SensitivityResult
    data_checks: list[Check]
    requirements: list[Check]
    findings: list[Finding]
    limits: list[str]

    @property
    def requirements_met(self) -> bool:
        return all(check.passed for check in self.requirements)
