"""The spec: every setting once, with its range, default and description."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

FeatureType = Literal["numeric", "nominal", "ordinal", "asymmetric"]
MissingPolicy = Literal["impute", "skip", "exclude", "error"]
Distance = Literal["euclidean", "manhattan", "gower"]
Scale = Literal["zscore", "robust", "range", "none"]
Verdict = Literal["separated", "convenience", "none"]
Linkage = Literal[
    "ward.D", "ward.D2", "single", "complete", "average", "mcquitty", "median", "centroid"
]
Share = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0)]

MAX_K = 100


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


class Data(Settings):
    path: str | None = None
    """A file, a folder of Parquet files or an fsspec URL."""
    separator: str | None = None
    """The character between cells; detected when left out."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark; detected when left out."""
    encoding: str | None = None
    """The text encoding; detected when left out."""
    header_row: int | None = Field(None, ge=1)
    """The line that holds the column names, counted from 1; detected when left out."""
    sheet: str | None = None
    """The sheet of a workbook."""
    missing: list[str] = []
    """More cell texts that mean "missing" in any column."""
    url_env: str | None = None
    """The environment variable that holds a SQLAlchemy URL."""
    query: str | None = None
    """The SQL query that gives the table."""


class Feature(Settings):
    type: FeatureType | None = None
    """How the column is compared; inferred when left out."""
    weight: Positive = 1
    """The column's weight in the distance."""
    min: float | None = None
    """The lowest valid value."""
    max: float | None = None
    """The highest valid value."""
    levels: list[str] | None = None
    """The valid levels; for an ordinal column, from lowest to highest."""
    present: str | None = None
    """For an asymmetric column, the value that counts as present."""
    missing: list[str] = []
    """Values that mean "missing" in this column, such as -1."""
    if_missing: MissingPolicy | None = None
    """`impute` the median or commonest level, `skip` the column for that row, `exclude` the row
    or stop with an `error`. By default `skip` under Gower and `impute` otherwise."""
    max_missing: Share = 0.5
    """The largest valid share of missing values."""


class Profile(Settings):
    columns: list[str] = []
    """Columns to describe that take no part in the fit."""
    benchmark: str | None = None
    """A known grouping to compare the segments with."""
    protected: list[str] = []
    """Attributes whose spread across segments is checked."""


class Prepare(Settings):
    scale: Scale = "zscore"
    """How numeric columns are scaled. Gower always divides by the range."""


class KMeans(Settings):
    starts: int = Field(25, ge=1, le=1000)
    """Random starts for each k."""


class Plain(Settings):
    """An algorithm without settings."""


class Hierarchical(Settings):
    linkages: list[Linkage] = Field(["ward.D2", "complete", "average", "single"], min_length=1)
    """The trees to grow, by R's names."""
    height: Positive | None = None
    """Cut each tree at this height instead of at each k."""


class Dbscan(Settings):
    eps: Positive | Literal["auto"] = "auto"
    """The neighbourhood radius; `auto` takes the knee of the neighbour-distance curve."""
    min_points: Annotated[int, Field(ge=2, le=1000)] | Literal["auto"] = "auto"
    """Rows within `eps` of a core row, itself included."""


class Hdbscan(Settings):
    min_size: Annotated[int, Field(ge=2)] | Literal["auto"] = "auto"
    """The smallest group; `auto` tries several sizes."""
    min_points: Annotated[int, Field(ge=1, le=1000)] | Literal["auto"] = "auto"
    """Neighbours that measure a row's density, itself included."""


class Kamila(Settings):
    starts: int = Field(5, ge=1, le=1000)
    """Random starts for each k."""


class Algorithms(Settings):
    kmeans: KMeans | None = None
    pam: Plain | None = None
    hierarchical: Hierarchical | None = None
    diana: Plain | None = None
    dbscan: Dbscan | None = None
    hdbscan: Hdbscan | None = None
    kamila: Kamila | None = None


class KRange(Settings):
    min: int = Field(2, ge=2, le=MAX_K)
    """The fewest segments."""
    max: int = Field(10, ge=2, le=MAX_K)
    """The most segments."""


class Select(Settings):
    rule: Literal["auto", "silhouette", "elbow", "gap"] = "auto"
    """The rule that decides. Under `preset: textbook`, `auto` means the highest silhouette."""
    gap_draws: int = Field(20, ge=0, le=1000)
    """Reference tables for the gap statistic; 0 leaves it out."""


class Sensitivity(Settings):
    seeds: int = Field(10, ge=0, le=1000)
    """Refits with other seeds."""
    bootstrap: int = Field(50, ge=0, le=2000)
    """Refits on resampled rows."""


class Sample(Settings):
    rows: int | None = Field(None, ge=100, le=30_000)
    """The most rows that a quadratic step fits on: 3,000 by default, 10,000 under `textbook`."""


class Require(Settings):
    verdict: Literal["separated", "convenience"] | None = None
    """The weakest acceptable verdict."""
    min_jaccard: Share | None = None
    """The lowest acceptable bootstrap Jaccard of any segment."""
    min_share: Share | None = None
    """The smallest acceptable share of any segment."""
    max_share: Share | None = None
    """The largest acceptable share of any segment."""
    min_silhouette: float | None = Field(None, ge=-1, le=1)
    """The lowest acceptable average silhouette."""


class Refresh(Settings):
    approval: Literal["manual", "auto"] = "manual"
    """`auto` makes a refit live when it meets every requirement."""


class Report(Settings):
    formats: list[Literal["html", "pdf"]] = ["html", "pdf"]
    """The reports to write."""
    title: str | None = None
    """The report's title; the study's name by default."""
    author: str | None = None
    """The person or team named on page one."""
    logo: str | None = None
    """A PNG, JPEG or SVG file for page one."""
    paper: Literal["A4", "Letter"] = "A4"
    """The PDF's paper size."""
    templates: str | None = None
    """A folder whose templates replace the built-in ones of the same name."""
    exemplars: bool = True
    """`false` removes every mention of a single row from the report and `result.json`."""
    tsne: bool | Literal["auto"] = "auto"
    """Draw a t-SNE map; `auto` does where the linear map shows little."""


class Compute(Settings):
    dask: str | None = None
    """`local`, or a scheduler's address, to run the fits on Dask."""


class Spec(Settings):
    name: str | None = None
    """The segmentation's name in the store; the spec's or table's file name by default."""
    data: Data
    """Where the table is: a path, or these keys."""
    id: str | None = None
    """The column that identifies a row; inferred when left out."""
    population: str | None = None
    """Who the rows are, in words, for the report."""
    features: dict[str, Feature] | None = None
    """The clustering columns, with settings or as a list of names; inferred when left out."""
    profile: Profile = Profile()
    preset: Literal["robust", "textbook"] = "robust"
    """`textbook` does no capping, logs, reweighting or gating, so R's numbers come out."""
    prepare: Prepare = Prepare()
    distance: Distance | Literal["auto"] = "auto"
    """`auto` is Euclidean when every feature is numeric, and Gower otherwise."""
    algorithms: Algorithms | None = None
    """Naming any runs only those."""
    k: KRange = KRange()
    """A range of segment counts, or one number."""
    select: Select = Select()
    sensitivity: Sensitivity = Sensitivity()
    sample: Sample = Sample()
    labels: dict[int, str] = {}
    """Names for segments, by id."""
    require: Require = Require()
    refresh: Refresh = Refresh()
    report: Report = Report()
    compute: Compute = Compute()
    seed: int = Field(1, ge=0)
    """The seed of every random step."""
