"""What summing an order log leaves beside the customer table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

from coterie.schemas.errors import SpecError
from coterie.schemas.record import Record

if TYPE_CHECKING:
    import pandas as pd

RECENCY, ORDERS, SPEND = "recency_days", "orders", "spend"
AVERAGE_ORDER, TENURE = "average_order", "tenure_days"
SHARE_PREFIX = "share_"
LAPSED_LABEL, LAPSED_FLAG = "Lapsed", "lapsed"


def refuse_lapsed_label(labels: Iterable[str]) -> None:
    """Raise an error if a person gives a log's segment the name of segment 0."""
    if any(label.strip().casefold() == LAPSED_LABEL.casefold() for label in labels):
        raise SpecError(
            "shared_label",
            f'"{LAPSED_LABEL}" is the name of segment 0, the customers with no order in the '
            'window. Choose another label, such as "Lapsing".',
        )


def segment_shares(sizes: Mapping[int, int], *, from_log: bool) -> dict[int, float]:
    """As in a study, a log's lapsed customers have no share, and count in nobody's."""
    counted = {id: size for id, size in sizes.items() if id or not from_log}
    return {id: size / (sum(counted.values()) or 1) for id, size in counted.items()}


class LogDays(Record):
    """A log up to its as-of date, with one entry in each list for each day that has lines."""

    day: list[date]
    lines: list[int]
    """As delivered: repeated lines and those without a customer are included."""
    no_customer: list[int]
    """Lines that name nobody."""
    repeats: list[int]
    """Lines that equal an earlier one in every column."""
    orders: list[int]
    customers: list[int]
    """Those who placed the orders."""
    single: list[int]
    """Customers with just one order; none are left if a day is loaded again with new numbers."""
    amount: list[float]
    """Of the lines that count, less returns; 0 if the log has no amounts."""
    typical: list[float]
    """The geometric mean of the orders above 0, or 0 if there are none."""
    unpaid: list[int]
    """Orders whose amount is not above 0."""


@dataclass(frozen=True)
class Lookback:
    """The customers as they were at an earlier date, and what they did from then to as-of."""

    as_of: date
    customers: pd.DataFrame
    """The columns of the customer table, for those with an order in the window then."""
    later: pd.DataFrame
    """`orders`, and `spend` if the log has amounts, for the same rows."""


@dataclass(frozen=True)
class SummedLog:
    lapsed: pd.DataFrame
    """The id, and the customer table's columns, of customers with no order in the window."""
    last_day: date | None = None
    """Of the whole log."""
    is_as_of_given: bool = True
    """Otherwise it is the last day."""
    days: LogDays | None = None
    """None if the table came already summed, as a run's `input.parquet` does."""
    lookback: Lookback | None = None
    """None if the log is too short."""
