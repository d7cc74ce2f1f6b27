"""An order log that has been opened once, and can be summed as of any date."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from coterie.schemas.dataset import Reading
from coterie.schemas.errors import DataError
from coterie.schemas.events import LogDays
from coterie.schemas.record import Finding
from coterie.schemas.text import quoted
from coterie.spec.events import Events
from coterie.tables.events import summing
from coterie.tables.events.engines import LogEngine
from coterie.tables.events.summing import LINES, ORDER_DAYS, ORDER_SUMS, PERIOD, LineCells

MOST_CATEGORIES, LEAST_CATEGORY_SHARE = 8, 0.02
# A few lines this long after all the others are slips, such as 2062 for 2026.
STRAY_GAP_DAYS, MOST_STRAY_SHARE = 180, 0.002


@dataclass(frozen=True)
class OrderLog:
    engine: LogEngine
    events: Events
    """With its columns, `repeats` and `date_order` filled in."""
    reading: Reading
    days: pd.DataFrame
    """The counts of the `summing` queries by day, and `repeats`."""
    undated: int
    """Lines with a customer but no date that can be read."""
    findings: list[Finding] = field(default_factory=list)
    profile: Sequence[str] = ()
    """The log's own columns that the spec lists under `profile`."""

    @property
    def first_day(self) -> date:
        return self.days.index[0].date()

    @cached_property
    def last_day(self) -> date:
        """The last day with lines, but for strays. It is the default as-of date."""
        lines, days = self.days["n_lines"], self.days.index.to_series()
        is_late = lines[::-1].cumsum()[::-1] <= MOST_STRAY_SHARE * lines.sum()
        is_stray = (is_late & (days.diff().dt.days > STRAY_GAP_DAYS)).cummax()
        return days[~is_stray].iloc[-1].date()

    def customers(self, events: Events, as_of: date) -> pd.DataFrame:
        """Everyone with a line up to `as_of`, indexed by id and sorted, with `net` spend too."""
        self._set_period(events, as_of)
        return _by_customer(self.engine.fetch(summing.customers(events)))

    def last_profile(self, events: Events, as_of: date) -> pd.DataFrame:
        """The `profile` columns as text, as they were on each active customer's last order."""
        self._set_period(events, as_of)
        found = self.engine.fetch(summing.last_profile(len(self.profile))).to_pandas()
        return found.set_index(found.columns[0]).set_axis(list(self.profile), axis=1)

    def later_orders(self, after: date, until: date) -> pd.DataFrame:
        return _by_customer(self.engine.fetch(summing.later_orders(after, until)))

    def main_categories(self, events: Events, as_of: date) -> list[str]:
        self._set_period(events, as_of)
        totals = self.engine.fetch(summing.category_totals(events)).to_pandas()
        totals = totals[totals["total"] >= LEAST_CATEGORY_SHARE * totals["total"].sum()].dropna()
        totals = totals[totals["category"] != ""]
        largest = totals.sort_values(["total", "category"], ascending=[False, True])
        return largest["category"].head(MOST_CATEGORIES).tolist()

    def days_until(self, as_of: date) -> LogDays:
        days = self.days[: pd.Timestamp(as_of)].rename(columns={"n_lines": "lines"})
        counts = {name: days[name].tolist() for name in LogDays.model_fields if name != "day"}
        return LogDays(day=[day.date() for day in days.index], **counts)

    def _set_period(self, events: Events, as_of: date) -> None:
        self.engine.define(PERIOD, summing.period(events, as_of))


def sum_orders(
    engine: LogEngine,
    cells: LineCells,
    events: Events,
    reading: Reading,
    findings: list[Finding],
    as_of: date | None,
) -> OrderLog:
    """Do the part of the summing that is the same for every as-of date."""

    def orders_by_day(*, drop_repeats: bool) -> pd.DataFrame:
        engine.define(LINES, summing.lines(cells, drop_repeats=drop_repeats))
        engine.define(ORDER_SUMS, summing.order_sums(), keep=True)
        may_span = bool(cells.order) and engine.may_span_days()
        engine.define(ORDER_DAYS, summing.order_days(may_span_days=may_span), keep=may_span)
        return engine.by_day(summing.orders_by_day())

    days = engine.by_day(summing.delivered_by_day(cells))
    undated = days[days.index.isna()]
    days = days.assign(repeats=engine.repeats_by_day(cells, days["n_lines"]))
    days = days[days.index.notna()].sort_index()
    has_repeats, is_told = bool(days["repeats"].any()), events.repeats is not None
    sums = orders_by_day(drop_repeats=has_repeats and events.repeats == "drop")
    if not sums["orders"].sum():
        problem = (
            f"{reading.source} has no order with both a {quoted(events.customer)} and a "
            f"{quoted(events.date)}. Check the export, and the columns under events."
        )
        raise DataError("empty_table", problem)
    if not is_told:
        counts = days.join(sums)[: as_of and pd.Timestamp(as_of)].sum()
        others = counts[["no_customer", "skipped", "returned", "repeats"]].sum()
        is_one_each = counts["n_lines"] - others <= 1.01 * counts["orders"]
        repeats = "drop" if cells.order and is_one_each else "keep"
        events = events.model_copy(update={"repeats": repeats})
        if has_repeats and repeats == "drop":
            sums = orders_by_day(drop_repeats=True)
    days = days.join(sums).join(engine.customers_by_day(sums["orders"])).fillna(0)
    days = days.astype({name: int for name in days if name not in ("amount", "typical")})
    unplaced = int((undated["n_lines"] - undated["no_customer"] - undated["skipped"]).sum())
    return OrderLog(engine, events, reading, days, unplaced, findings)


def _by_customer(table: pa.Table) -> pd.DataFrame:
    """Shorter ids come first, so that numbers are in the same order as text or as integers."""
    ids = table.column(0)
    keys = [ids] if pa.types.is_integer(ids.type) else [pc.utf8_length(ids.cast(pa.string())), ids]
    names = list(map(str, range(len(keys))))
    table = table.take(pc.sort_indices(pa.table(keys, names), [(n, "ascending") for n in names]))
    numbers = {name: table[name].cast(pa.float64(), safe=False) for name in table.column_names[1:]}
    return pa.table(numbers).to_pandas().set_axis(pd.Index(table.column(0).to_pandas()))
