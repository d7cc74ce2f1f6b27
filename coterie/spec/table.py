"""Settings that say where the table is and what its columns mean."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from coterie.spec.types import (
    Encoding,
    Levels,
    Location,
    Separator,
    Settings,
    Share,
    Text,
    Texts,
    Variable,
)

FeatureType = Literal["numeric", "nominal", "ordinal", "asymmetric"]
MissingPolicy = Literal["impute", "skip", "exclude", "error"]

TYPES_OF_KEYS: dict[str, tuple[FeatureType, ...]] = {
    "min": ("numeric",),
    "max": ("numeric",),
    "levels": ("nominal", "ordinal"),
    "present": ("asymmetric",),
    "tick_box": ("asymmetric",),
    "separator": ("asymmetric",),
    "position": ("numeric",),
    "coordinate": ("numeric",),
}


class Place(Settings):
    path: Location | None = None
    """A file or an fsspec URL. As `data`, also a folder of Parquet files."""
    url_env: Variable | None = None
    """The environment variable that holds a SQLAlchemy URL, or a file's URL with credentials."""
    url_secret: Variable | None = None
    """The Prefect Secret block that holds such a URL."""

    @model_validator(mode="after")
    def _check_one_place(self) -> Self:
        if sum(place is not None for place in (self.path, self.url_env, self.url_secret)) > 1:
            raise ValueError("names more than one place\nKeep one of path, url_env and url_secret.")
        return self

    @property
    def has_url(self) -> bool:
        return bool(self.url_env or self.url_secret)


Secrets = Callable[[Place | None], str | None]
"""Gives the value of a place's `url_secret`, which only Prefect can read."""


class Data(Place):
    separator: Separator | None = None
    """The character between cells; detected when left out."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark; detected when left out."""
    encoding: Encoding | None = None
    """The text encoding; detected when left out."""
    header_row: int | None = Field(None, ge=1, le=1000)
    """The line that holds the column names, counted from 1; detected when left out."""
    header_rows: int | None = Field(None, ge=0, le=20)
    """How many rows the header has; detected when left out. With 0 the columns are `column_1`,
    `column_2` and so on. When it is set, the next row is data, even if it looks like a total."""
    skip_rows: list[Annotated[int, Field(ge=1)]] = []
    """Lines to leave out, counted from 1."""
    footer_rows: int | None = Field(None, ge=0)
    """How many rows to leave out at the end, not counting empty ones. When left out, totals, notes
    and a second table are detected; 0 keeps them all."""
    sheet: str | None = None
    """The sheet of a workbook; by default the one with the named columns, or the largest."""
    missing: Texts = []
    """More cell texts that mean "missing" in any column."""
    query: str | None = None
    """The SQL query that gives the table."""

    @model_validator(mode="after")
    def _check_query(self) -> Self:
        if self.query and not self.has_url:
            raise ValueError("has a query but no database\nAdd url_env or url_secret.")
        return self


class Feature(Settings):
    type: FeatureType | None = None
    """How the column is compared; inferred when left out."""
    weight: float = Field(1, ge=0.0001, le=10_000)
    """The column's weight in the distance."""
    min: float | None = None
    """The lowest valid value."""
    max: float | None = None
    """The highest valid value."""
    levels: Levels | None = None
    """The valid levels; for an ordinal column, from lowest to highest."""
    present: Text | None = None
    """For an asymmetric column, the value that counts as present."""
    missing: Texts = []
    """Values that mean "missing" in this column, such as -1."""
    if_missing: MissingPolicy | None = None
    """`impute` the median or commonest level, `skip` the column for that row, `exclude` the row
    or stop with an `error`. By default `skip` under Gower and `impute` otherwise."""
    max_missing: Share = 0.5
    """The largest valid share of missing values."""
    question: str | None = None
    """The question that the column answers. The columns of a battery share theirs."""
    item: str | None = None
    """What the column stands for within its question, such as one statement or option."""
    tick_box: bool | None = None
    """A blank means "not ticked". Where every box of a question is blank, it was not answered."""
    column: str | None = None
    """The column that the feature is a part of; needs `separator` or `position`."""
    separator: Literal[";", "|", ",", "/", "+", " ", "\n"] | None = None
    """The mark between the choices in a cell of `column`. The choice to look for is `present`."""
    position: int | None = Field(None, ge=1)
    """Which number to take from each vector in `column`, counted from 1."""
    coordinate: Literal["latitude", "longitude"] | None = None
    """In degrees. The first latitude and the first longitude are one place, and so on."""

    @model_validator(mode="after")
    def _check_keys_agree(self) -> Self:
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("has min above max\nSwap them.")
        for key, types in TYPES_OF_KEYS.items():
            if getattr(self, key) is not None and self.implied_type not in types:
                raise ValueError(
                    f"is {self.implied_type}, so it cannot have {key}\n"
                    f"Remove {key}, or set type to {' or '.join(types)}."
                )
        is_choice = bool(self.separator and self.present)
        if (self.column or self.separator or self.position) and not (
            self.column and (is_choice or self.position)
        ):
            raise ValueError(
                "does not say which part of which column it is\n"
                "Give column with separator and present, or column with position."
            )
        return self

    @property
    def implied_type(self) -> FeatureType | None:
        """The stated type, or the one that the other keys call for."""
        implied = (t[0] for key, t in TYPES_OF_KEYS.items() if getattr(self, key) is not None)
        return self.type or next(implied, None)


class ProfileSettings(Settings):
    columns: Texts = []
    """Columns to describe that take no part in the fit."""
    benchmark: str | None = None
    """A known grouping to compare the segments with."""
    protected: Texts = []
    """Attributes whose spread across segments is checked."""
    value: str | None = None
    """A column of amounts, such as revenue. Each segment gets its share of the total."""

    @property
    def names(self) -> list[str]:
        names = [*self.columns, self.benchmark, *self.protected, self.value]
        return list(dict.fromkeys(filter(None, names)))
