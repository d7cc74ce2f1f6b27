"""The whole spec, made of the sections in `table`, `method` and `delivery`."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PrivateAttr

from coterie.schemas.limits import MAX_COLUMNS
from coterie.spec.delivery import Publish, RefreshSettings, Report, Require
from coterie.spec.events import DateOrder, Day, Events
from coterie.spec.method import (
    Algorithms,
    Compute,
    Count,
    Distance,
    KRange,
    Prepare,
    Sample,
    Select,
    Sensitivity,
)
from coterie.spec.table import (
    Data,
    Feature,
    FeatureType,
    ProfileSettings,
)
from coterie.spec.types import Name, Origin, Settings, Share, Text, names_as_keys, short_for


def _or_short(section: Any, short: Any, expand: Any) -> BeforeValidator:
    return BeforeValidator(expand, json_schema_input_type=section | short)


def _events(given: Any) -> Any:
    """Checked here, so that a faulty section is not also blamed for not being `false`."""
    return given if given is False else Events.model_validate({} if given is True else given)


Features = Annotated[
    dict[str, Annotated[Feature, _or_short(Feature, FeatureType | None, short_for("type"))]],
    Field(min_length=1, max_length=MAX_COLUMNS),
]


class Spec(Settings):
    name: Name | None = None
    """The segmentation's name in the store; the spec's or table's file name by default."""
    data: Annotated[Data, _or_short(Data, str, short_for("path"))]
    """Where the table is: a path, or these keys."""
    events: Annotated[Events | Literal[False], BeforeValidator(_events)] | None = None
    """The table is an order log, to be summed by customer; recognised when left out. `false`
    segments the rows as they are."""
    as_of: Day | None = None
    """The day on which a log is summed, and from which dates are counted; by default the last."""
    id: str | None = None
    """The column that identifies a row; inferred when left out. `row` numbers the rows."""
    population: str | None = None
    """Who the rows are, in words, for the report."""
    features: Annotated[Features, _or_short(Features, list[Text], names_as_keys)] | None = None
    """The clustering columns, with settings or as a list of names; inferred when left out."""
    profile: Annotated[
        ProfileSettings, _or_short(ProfileSettings, list[Text], short_for("columns"))
    ] = ProfileSettings()
    """Columns that describe the segments."""
    dates: dict[str, DateOrder] = {}
    """Features that are dates, each `day_first`, `month_first` or `year_first`; found when left
    out. A date becomes the days from it to `as_of`."""
    weight: str | None = None
    """A column of row weights: each row counts that many times."""
    min_answered: Share | None = None
    """Rows that answer a smaller share of the questions get no segment; inferred for a survey."""
    preset: Literal["robust", "textbook"] = "robust"
    """`textbook` does no capping, logs, reweighting or gating, so R's numbers come out."""
    prepare: Prepare = Prepare()
    """How features are prepared."""
    distance: Distance | Literal["auto"] = "auto"
    """`auto` is Euclidean when every feature is numeric, cosine for a column of vectors, and Gower
    otherwise."""
    algorithms: Annotated[Algorithms, _or_short(Algorithms, list[str], names_as_keys)] | None = None
    """Naming any runs only those."""
    k: Annotated[KRange, _or_short(KRange, Count, short_for("min", "max"))] = KRange()
    """A range of segment counts, or one number."""
    select: Select = Select()
    """How k is chosen."""
    sensitivity: Sensitivity = Sensitivity()
    """How the result is tested for stability."""
    sample: Sample = Sample()
    """When steps use a sample of the rows."""
    labels: dict[
        Annotated[int, Field(ge=1)], Annotated[str, Field(min_length=1, max_length=200)]
    ] = {}
    """Names for segments, by id."""
    require: Require = Require()
    """Conditions; if one is unmet, the exit code is 1 and nothing is published."""
    refresh: RefreshSettings = RefreshSettings()
    """When a refresh is held, and when it proposes a refit."""
    publish: Annotated[Publish, _or_short(Publish, str, short_for("path"))] | None = None
    """Where the live assignments also go: a CSV or Parquet path, or these keys. The target must
    be new, empty or written by this segmentation."""
    report: Report = Report()
    """The report's formats and appearance."""
    compute: Compute = Compute()
    """Where the fits run."""
    keep_input: bool = True
    """Keep the id and the columns that a run used in its folder, so that it can be repeated."""
    seed: int = Field(1, ge=0, lt=2**32)
    """The seed of every random step."""

    _origin: Origin = PrivateAttr(default_factory=Origin)

    @property
    def origin(self) -> Origin:
        return self._origin
