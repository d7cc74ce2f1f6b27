"""Settings for an order log: a table with many rows to a customer."""

import re
from collections.abc import Callable
from datetime import date, datetime
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from coterie.schemas.text import quoted
from coterie.spec.types import Settings, Text, Texts, as_list

DateOrder = Literal["day_first", "month_first", "year_first"]
_UNITS = {"day": (0, 1), "week": (0, 7), "month": (1, 0), "quarter": (3, 0), "year": (12, 0)}
_WINDOW = re.compile(rf"([1-9]\d{{0,3}}) ?({'|'.join(_UNITS)})s?")


def _check_window(given: str) -> str:
    window = " ".join(given.lower().split())
    if window != "all" and not _WINDOW.fullmatch(window):
        raise ValueError("is not a length of time\nWrite it as in 12 months or 90 days, or all.")
    return window


def _check_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("is not a known time zone\nWrite it as in Europe/Berlin or UTC.") from None
    return name


def as_day(given: Any) -> date:
    """The day of a date, a timestamp or ISO text."""
    try:
        return datetime.fromisoformat(str(given).strip()).date()
    except ValueError:
        raise ValueError("is not a date\nWrite the year first, as in 2026-12-31.") from None


Day = Annotated[date, BeforeValidator(as_day)]
Factors = Annotated[
    list[Text],
    Field(max_length=2),
    BeforeValidator(as_list, json_schema_input_type=list[Text] | Text),
]


class Events(Settings):
    customer: Text | None = None
    """The column that says who ordered. It becomes the id. If this or `date` is left out, the
    columns that are not named are inferred."""
    date: Text | None = None
    """The column that says when."""
    amount: Factors | None = None
    """The column of money, or two to multiply, as in `[quantity, price]`."""
    order: Text | None = None
    """The column of order numbers; without it, a customer's lines of one day are one order."""
    category: Text | None = None
    """A column such as the department. Each main category gives a share of the spend."""
    categories: Texts | None = None
    """The categories that get a share; by default the largest, at most eight."""
    window: Annotated[str, AfterValidator(_check_window)] = "12 months"
    """Orders count if they are after `as_of` minus this, up to `as_of`. Or `all`."""
    skip: dict[Text, Texts] = {}
    """Lines to leave out, by a column's values, as in `{status: [cancelled]}`."""
    repeats: Literal["keep", "drop"] | None = None
    """Lines that equal another in every column. By default they are dropped if each order has
    one line, and otherwise kept, as two of the same item."""
    date_order: DateOrder | None = None
    """Whether `01/02/2026` has the day or the month first; by default the whole column decides."""
    time_zone: Annotated[str, AfterValidator(_check_zone)] | None = None
    """The zone whose days count, for times that state their own; by default the day as written."""

    @property
    def columns(self) -> list[str]:
        named = [self.customer, self.date, *(self.amount or ()), self.order, self.category]
        return [name for name in (*named, *self.skip) if name]

    @property
    def in_words(self) -> str:
        """Which column is which."""
        parts = {
            "customer": quoted(self.customer),
            "date": quoted(self.date),
            "amount": " times ".join(map(quoted, self.amount or ())),
            "order": self.order and quoted(self.order),
            "category": self.category and quoted(self.category),
        }
        taken = ", ".join(f"{name} as the {key}" for key, name in parts.items() if name)
        return taken if self.amount else f"{taken}, and no amount"

    def renamed(self, rename: Callable[[str], str]) -> Self:
        """With another name for each of its columns."""
        single = {key: getattr(self, key) for key in ("customer", "date", "order", "category")}
        names: dict[str, Any] = {key: rename(name) for key, name in single.items() if name}
        if self.amount:
            names["amount"] = list(map(rename, self.amount))
        if self.skip:
            names["skip"] = {rename(name): values for name, values in self.skip.items()}
        return self.model_copy(update=names)

    @property
    def length(self) -> tuple[int, int] | None:
        """The window in months and days; None for the whole log."""
        if not (match := _WINDOW.fullmatch(self.window)):
            return None
        months, days = _UNITS[match[2]]
        return int(match[1]) * months, int(match[1]) * days
