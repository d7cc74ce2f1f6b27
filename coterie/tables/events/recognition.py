"""Whether a table is an order log, and which column is which, by names and by values."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from coterie.schemas.errors import SpecError
from coterie.schemas.text import listed
from coterie.spec.events import Events
from coterie.spec.files import dump_yaml
from coterie.tables.dates import DateReader
from coterie.tables.events import column_names as words
from coterie.tables.events.cells import as_keys
from coterie.tables.events.column_names import fits, rank
from coterie.tables.infer.numbers import Numbers, encode, matching
from coterie.tables.read.source import is_list

# With no name to go by, only a table that holds little else is taken for a log.
_NARROW = 5
_GLANCE = 200
_FEWEST_PRICES = 100


class _Column:
    def __init__(self, name: str, cells: pa.ChunkedArray) -> None:
        self.name, self.cells = name, cells

    @cached_property
    def _encoded(self) -> tuple[np.ndarray, pa.Array]:
        return encode(as_keys(self.cells, ()))

    @cached_property
    def keys(self) -> pd.Series:
        """A number for each distinct value, and NaN for a blank."""
        codes = pd.Series(self._encoded[0])
        return codes.where(codes >= 0)

    @property
    def texts(self) -> pa.Array:
        return self._encoded[1]

    @cached_property
    def lowered(self) -> pd.Series:
        """Each row's text as `skip` compares it."""
        return self.keys.map(dict(enumerate(text.lower() for text in self.texts.to_pylist())))

    @property
    def repeats(self) -> bool:
        return len(self.texts) < self.keys.count()

    @cached_property
    def days(self) -> pd.Series | None:
        """None unless it holds dates."""
        for cells in (self.cells.drop_null()[:_GLANCE], self.cells):
            both, is_blank = DateReader().read(cells)
            days = max(map(pd.Series, both.values()), key=pd.Series.count)
            if days.count() <= 0.8 * (~is_blank).sum():
                return None
        # Any five digits could be a spreadsheet's day, so a number needs a date's name.
        is_number = self.numbers is not None and not self.numbers.dropna().between(19e6, 21e6).all()
        return None if is_number and not fits(self.name, words.DATE) else days

    @cached_property
    def numbers(self) -> pd.Series | None:
        """None unless it holds numbers."""
        if pa.types.is_temporal(self.cells.type):
            return None
        read = Numbers(self.cells)
        values, unreadable = read.read(read.likely_mark)
        return pd.Series(values) if np.isfinite(values).sum() > 4 * len(unreadable) else None

    @property
    def has_fractions(self) -> bool:
        return self.numbers is not None and bool((self.numbers % 1 > 0).any())


def _guests(customer: _Column) -> list[str]:
    lines = customer.lowered.value_counts()
    is_far_busiest = len(lines) > 1 and lines.iloc[0] > 10 * lines.iloc[1]
    shared = [id for id in lines.index[:1] if is_far_busiest and id in words.GUEST_NUMBERS]
    return [*shared, *filter(words.GUEST.fullmatch, lines.index)]


def _numbers(column: _Column) -> pd.Series:
    assert column.numbers is not None
    return column.numbers


def _is_unit_price(column: _Column, quantities: list[_Column], totals: list[_Column]) -> bool:
    """Whether another total is this one times a quantity, as beside QuickBooks' "Sales Price"."""
    return any(
        np.isclose(_numbers(column) * _numbers(quantity), _numbers(total), rtol=0.02).mean() > 0.9
        for quantity in quantities
        for total in totals
        if total is not column and (_numbers(quantity) > 1).mean() > 0.1
    )


def _is_line_price(price: _Column, quantity: _Column) -> bool:
    """Whether it is in proportion to the quantity, as Amazon's "item-price" is."""
    prices, units = _numbers(price), _numbers(quantity)
    one, several = prices[units == 1], (prices / units)[units > 1]
    is_told = fits(price.name, words.PRICE[:1]) or min(len(one), len(several)) < _FEWEST_PRICES
    return not is_told and abs(several.median() - one.median()) < 0.25 * one.median()


class Recogniser:
    """Judges the first rows of a table. `given` holds what the spec says, in its columns' names."""

    def __init__(self, head: pa.Table, source: str, given: Events) -> None:
        self.source, self.given = source, given
        self.columns = {n: _Column(n, head[n]) for n in head.column_names if not is_list(head[n])}
        self.doubts: dict[str, str] = {}

    def events(self, *, is_log: bool) -> Events | None:
        """None for another kind of table, unless the spec says that it `is_log`.

        Raises
        ------
        SpecError
            With the `events` block to write, if it is a log whose columns are unclear.
        """
        if not (is_log or self._looks_like_log()):
            return None
        found = {"customer": self.customer, "date": self.date, "order": self.order}
        names: dict[str, Any] = {key: column and column.name for key, column in found.items()}
        names["amount"] = [column.name for column in self.amount] or None
        for key in ("customer", "date"):
            if not names[key]:
                self.doubts[key] = f"one of {listed(list(self.columns), 12)}"
        names |= {"category": self.given.category or self._category(), "skip": self._skip()}
        if self.doubts:
            raise self._unclear(names)
        return self.given.model_copy(update=names)

    def _looks_like_log(self) -> bool:
        customer = self.customer
        if not (customer and customer.repeats and self.date):
            return False
        if self.order:
            return True
        # People may share an account or a household, and each have a row.
        is_shared = rank(customer.name, words.CUSTOMER) == len(words.CUSTOMER) - 1
        others = self._named((*words.CUSTOMER, "id|name") if is_shared else words.CUSTOMER)
        if any(not c.repeats and c.keys.count() > 0.9 * len(c.keys) for c in others):
            return False
        is_named = any(fits(c.name, (*words.AMOUNT, *words.PRICE)) for c in self.amount)
        is_plain = is_named or len(self.columns) <= _NARROW or fits(self.date.name, words.DATE[:1])
        return is_plain and self._varies(self.date) and not self._is_panel(customer, self.date)

    def _is_panel(self, customer: _Column, date: _Column) -> bool:
        """One row for each customer and period, where the periods are the same for all."""
        pairs = pd.DataFrame({"customer": customer.keys, "day": date.days}).dropna()
        for wave in self._named(words.WAVE):
            if pd.concat([customer.keys, wave.keys], axis=1).dropna().duplicated().mean() <= 0.01:
                return True
        if pairs.duplicated().mean() > 0.01:
            return False
        days = pairs["day"].drop_duplicates().sort_values()
        is_spaced = days.diff().min() >= pd.Timedelta(days=7)
        is_full = len(pairs) > 0.5 * len(days) * len(customer.texts)
        return is_spaced or is_full

    @cached_property
    def customer(self) -> _Column | None:
        if self.given.customer:
            return self.columns[self.given.customer]
        named = [c for c in self._named(words.CUSTOMER) if len(c.texts) > 2 and not c.has_fractions]
        if named:
            return self._best("customer", named, words.CUSTOMER, lambda column: column.keys)
        has_orders = bool(self._named(words.ORDER[:-1]))
        if not (has_orders or len(self.columns) <= _NARROW):
            return None
        columns = [c for c in self.columns.values() if not fits(c.name, words.ORDER)]
        codes = [column for column in columns if self._holds_codes(column)]
        # A column that names each row may well be the id of a customer table.
        if not has_orders and any(not column.repeats for column in codes):
            return None
        if not (has_orders or any(c.has_fractions or fits(c.name, words.AMOUNT) for c in columns)):
            return None
        keys = [c for c in codes if len(c.texts) < 0.8 * len(c.keys)]
        keys = [c for c in keys if not fits(c.name, (*words.NO_CUSTOMER, *words.NO_AMOUNT))]
        return self._best("customer", keys, (), lambda column: column.keys)

    def _holds_codes(self, column: _Column) -> bool:
        if len(column.texts) < 100 or fits(column.name, (*words.AMOUNT, *words.PRICE)):
            return False
        is_coded = matching(column.texts, r"^\S*[\d@]\S*$").mean() > 0.9
        return is_coded and column.days is None and not column.has_fractions

    @cached_property
    def date(self) -> _Column | None:
        if self.given.date:
            return self.columns[self.given.date]
        named = (c for c in self.columns.values() if not fits(c.name, words.NO_ORDER_DATE))
        dates = [c for c in named if c is not self.customer and c.days is not None]
        dates = [column for column in dates if self._varies(column)] or dates
        dates = [column for column in dates if not fits(column.name, words.LATER_DATE)] or dates
        return self._best("date", dates, words.DATE, lambda column: column.days)

    def _varies(self, date: _Column) -> bool:
        """Whether customers have several dates, as they would not if it were their own."""
        if not self.customer or date.days is None:
            return False
        return date.days.groupby(self.customer.keys).nunique().gt(1).mean() > 0.02

    @cached_property
    def order(self) -> _Column | None:
        if self.given.order or not self.customer:
            return self.columns.get(self.given.order or "")
        customer = self.customer
        by_values = (
            column
            for column in self.columns.values()
            if matching(as_keys(column.cells[:_GLANCE], ()), words.ORDER_VALUES).mean() > 0.9
        )
        for column in (*self._named(words.ORDER), *by_values):
            has_one_owner = customer.keys.groupby(column.keys).nunique().le(1).mean() > 0.95
            is_finer = len(column.texts) > len(customer.texts)
            is_amount = column.has_fractions or column is self.date
            if has_one_owner and is_finer and not is_amount:
                return column
        return None

    @cached_property
    def amount(self) -> list[_Column]:
        if self.given.amount is not None:
            return [self.columns[name] for name in self.given.amount]
        taken = (self.customer, self.date, self.order)
        numeric = [c for c in self.columns.values() if c not in taken and c.numbers is not None]
        money = [c for c in numeric if not fits(c.name, (*words.NO_AMOUNT, *words.KEY_OR_GROUP))]
        totals = self._named(words.AMOUNT, money)
        prices = [column for column in self._named(words.PRICE, money) if column not in totals]
        quantities = self._named(words.QUANTITY, numeric)
        of_lines = [column for column in totals if not self._is_repeated_total(column)]
        of_lines = [c for c in of_lines if not _is_unit_price(c, quantities, of_lines)]
        is_sure = any(fits(column.name, words.AMOUNT[:-1]) for column in of_lines)
        if prices and quantities and not is_sure:
            quantity = self._best("amount", quantities, words.QUANTITY, _numbers)
            price = self._best("amount", prices, words.PRICE, _numbers)
            assert quantity and price
            return [price] if _is_line_price(price, quantity) else [quantity, price]
        if totals and not (of_lines or prices):
            self.doubts["amount"] = "it is the whole order's on each line; name the line's own"
            return totals[:1]
        options = of_lines or prices or [column for column in money if column.has_fractions]
        # Such as `total_with_tax`, or the one number in a table whose names say nothing.
        options = options or [c for c in self._named(words.AMOUNT, numeric) if c.has_fractions]
        if not options and len(numeric) == len(money) == 1 and len(self.columns) <= _NARROW:
            options = [c for c in money if c.repeats and not fits(c.name, words.NO_CUSTOMER)]
        best = self._best("amount", options, (*words.AMOUNT, *words.PRICE), _numbers)
        return [best] if best else []

    def _is_repeated_total(self, column: _Column) -> bool:
        if not self.order or column.numbers is None:
            return False
        orders = column.numbers.groupby(self.order.keys).agg(["count", "min", "max"])
        several = orders[orders["count"] > 1]
        return (
            len(several) > 0.25 * len(orders) and (several["min"] == several["max"]).mean() > 0.98
        )

    def _category(self) -> str | None:
        named = self._named(words.CATEGORY)
        return next((column.name for column in named if 1 < len(column.texts) <= 200), None)

    def _skip(self) -> dict[str, list[str]]:
        if "skip" in self.given.model_fields_set:
            return self.given.skip
        skip = {}
        for column in self._named(words.STATUS):
            values = sorted(column.lowered.dropna().unique())
            unpaid = list(filter(words.ALSO_UNPAID.fullmatch, values))
            if unpaid or any(map(words.PAID.fullmatch, values)):
                skip[column.name] = self._without_returns(column, [*unpaid, *words.UNPAID])
        for column in self._named(words.UNPAID_FLAG):
            if len(column.texts) <= 2:
                skip[column.name] = self._without_returns(column, words.YES)
        if self.customer:
            skip[self.customer.name] = _guests(self.customer)
        return {name: values for name, values in skip.items() if values}

    def _without_returns(self, status: _Column, values: Sequence[str]) -> list[str]:
        """A status that marks negative lines is that of returns, which must lower the spend."""
        is_return = pd.Series(False, status.keys.index)
        for factor in self.amount:
            is_return |= factor.numbers is not None and factor.numbers < 0
        shares = is_return.groupby(status.lowered).mean()
        return [value for value in dict.fromkeys(values) if shares.get(value, 0) < 0.9]

    def _named(
        self, patterns: Sequence[str], among: Iterable[_Column] | None = None
    ) -> list[_Column]:
        columns = self.columns.values() if among is None else among
        named = (column for column in columns if fits(column.name, patterns))
        return sorted(named, key=lambda column: rank(column.name, patterns) or 0)

    def _best(
        self,
        key: str,
        options: list[_Column],
        patterns: Sequence[str],
        values: Callable[[_Column], Any],
    ) -> _Column | None:
        """The best named. Another as well named, with other values, is a doubt."""
        named = self._named(patterns, options)
        equals = [c for c in named if rank(c.name, patterns) == rank(named[0].name, patterns)]
        best, *others = equals or options or [None]  # type: ignore[list-item]
        if rivals := [c.name for c in others if not values(c).equals(values(best))]:
            self.doubts[key] = f"or {listed(rivals)}"
        return best

    def _unclear(self, names: dict[str, Any]) -> SpecError:
        lines = [
            f"  {dump_yaml({key: value or '...'}, inline=True).strip()[1:-1]}"
            + (f"  # {self.doubts[key]}" if key in self.doubts else "")
            for key, value in names.items()
            if value or key in self.doubts
        ]
        return SpecError(
            "unclear_log",
            f"{self.source} looks like an order log, but its {' and '.join(self.doubts)} could "
            "not be told for sure. Put this block in a spec, under a line such as "
            '"data: orders.csv", and correct the marked lines:\n'
            + "\n".join(["events:", *lines])
            + "\nIf each row is to be segmented as it is, write events: false.",
        )
