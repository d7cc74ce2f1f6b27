"""The summing of an order log, as SQL. DuckDB, a user's database and `export` all run this text.

It is a chain of named steps in DuckDB's dialect, which sqlglot turns into the others:
`LINES` (the lines that count), `ORDER_SUMS` (their sums by order and day), `ORDER_DAYS` (the day
on which each order counts), `PERIOD` (the dates) and then the customer table.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import pandas as pd

from coterie.schemas.events import AVERAGE_ORDER, ORDERS, RECENCY, SHARE_PREFIX, SPEND, TENURE
from coterie.spec.events import Events
from coterie.tables.infer.numbers import MISSING_TEXTS

TABLE, LINES, ORDER_SUMS, ORDER_DAYS, PERIOD = (
    f"coterie_{name}" for name in ("log", "lines", "order_sums", "order_days", "period")
)
_LONG_AGO = date(1800, 1, 1)
_IN_WINDOW = "on_day > before_window"


@dataclass(frozen=True)
class LineCells:
    """The SQL that reads each part of a line from a row of `TABLE`."""

    customer: str
    day: str
    factors: Sequence[str] = ()
    """Numbers whose product is the amount."""
    order: str | None = None
    category: str | None = None
    skip: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The values of each cell that leave a line out."""
    profile: Sequence[str] = ()
    """Cells that only describe the customer."""

    @property
    def amount(self) -> str:
        return " * ".join(self.factors) or "0"

    @property
    def is_return(self) -> str:
        return " OR ".join(f"{factor} < 0" for factor in self.factors) or "1 = 0"

    @property
    def is_skipped(self) -> str:
        tests = (self._has(cell, texts) for cell, texts in self.skip.items() if texts)
        return " OR ".join(tests) or "1 = 0"

    def _has(self, cell: str, texts: Sequence[str]) -> str:
        test = f"{_key(cell)} IN ({_keys(texts)})"
        if not self.order:
            return test
        # Shopify writes an order's status on its first line only.
        orders = f"SELECT {self.order} FROM {TABLE} AS t WHERE {test}"
        return f"{test} OR (COALESCE({_key(cell)}, '') = '' AND {self.order} IN ({orders}))"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def day_literal(day: date) -> str:
    return f"CAST('{day.isoformat()}' AS DATE)"


def blank_keys(missing: Iterable[str]) -> list[str]:
    """What stands in a column of customers or orders where there is none, in lower case."""
    return sorted({*MISSING_TEXTS, "na", "none", *(text.strip().lower() for text in missing)})


def unless_blank(cell: str, value: str, missing: Iterable[str]) -> str:
    """`value`, or NULL where the cell names no customer or order."""
    return f"CASE WHEN {_key(cell)} NOT IN ({_keys(blank_keys(missing))}) THEN {value} END"


def share_columns(categories: Sequence[str]) -> dict[str, str]:
    """The category of each share's column."""
    names: dict[str, str] = {}
    for category in categories:
        name = SHARE_PREFIX + "_".join(re.findall(r"[^\W_]+", category.lower()))[:40]
        names[f"{name}_{len(names) + 1}" if name in names else name] = category
    return names


def is_derived(name: str) -> bool:
    """Whether a log may give a column of this name."""
    return name in (RECENCY, ORDERS, SPEND, AVERAGE_ORDER, TENURE) or name.startswith(SHARE_PREFIX)


def customer_columns(events: Events) -> list[str]:
    money = [SPEND, AVERAGE_ORDER] if events.amount else []
    return [RECENCY, ORDERS, *money, TENURE, *share_columns(events.categories or ())]


def lines(cells: LineCells, *, drop_repeats: bool) -> str:
    """The lines that have a date and are not skipped. `customer` is NULL for a guest."""
    table = f"(SELECT DISTINCT * FROM {TABLE})" if drop_repeats else TABLE
    # A return whose quantity and price are both negative is still money paid back.
    amount = f"CASE WHEN {cells.is_return} THEN -ABS({cells.amount}) ELSE {cells.amount} END"
    category = f", TRIM(CAST({cells.category} AS TEXT)) AS category" if cells.category else ""
    profile = "".join(
        f", NULLIF(TRIM(CAST({cell} AS TEXT)), '') AS profile_{n}"
        for n, cell in enumerate(cells.profile)
    )
    return f"""
        SELECT * FROM (
            SELECT {cells.customer} AS customer, {cells.day} AS on_day,
                {cells.order or "CAST(NULL AS INTEGER)"} AS order_key,
                COALESCE({amount}, 0) AS amount,
                CASE WHEN {cells.is_return} THEN 0 ELSE 1 END AS is_purchase{category}{profile}
            FROM {table} AS t WHERE CASE WHEN {cells.is_skipped} THEN 1 ELSE 0 END = 0
        ) AS cells WHERE on_day IS NOT NULL"""


def order_sums() -> str:
    """Guests are dropped last, since a test of each line would read its id a second time."""
    return f"""
        SELECT customer, order_key, on_day, SUM(amount) AS amount, MAX(is_purchase) AS is_purchase
        FROM {LINES} GROUP BY customer, order_key, on_day HAVING COUNT(customer) > 0"""


def order_days(*, may_span_days: bool) -> str:
    """`placed` is 1 on an order's first day with a purchase."""
    placed = "is_purchase"
    if may_span_days:
        placed = """CASE WHEN order_key IS NULL THEN is_purchase
            WHEN on_day = MIN(CASE WHEN is_purchase = 1 THEN on_day END)
                OVER (PARTITION BY customer, order_key) THEN 1 ELSE 0 END"""
    return f"SELECT customer, on_day, amount, {placed} AS placed FROM {ORDER_SUMS}"


def period(events: Events, as_of: date) -> str:
    """One row: `as_of`, and the last day before the window."""
    before = _LONG_AGO
    if events.length:
        months, days = events.length
        before = (as_of - pd.DateOffset(months=min(months, 2400), days=days)).date()
    return f"SELECT {day_literal(as_of)} AS as_of, {day_literal(before)} AS before_window"


def last_period(events: Events, day: str) -> str:
    """As `period`, for whichever day is the log's last. `day` reads a line's."""
    months, days = events.length or (0, 0)
    is_before = f"DATE_DIFF('day', on_day, as_of) >= {days}" if days else "1 = 0"
    if months:
        # Databases disagree on a month before the 31st, and on how to ask for it.
        is_before = f"{_in_long_months('on_day')} <= {_in_long_months('as_of')} - {32 * months}"
    return f"""
        SELECT MAX(as_of) AS as_of, COALESCE(
            MAX(CASE WHEN {is_before} THEN on_day END), {day_literal(_LONG_AGO)}
        ) AS before_window
        FROM (SELECT DISTINCT on_day FROM {ORDER_DAYS}) AS known
        CROSS JOIN (SELECT MAX({day}) AS as_of FROM {TABLE} AS t) AS latest"""


def customers(events: Events) -> str:
    """The customer table, with `net`, the spend before it is kept from falling below 0."""
    shares = share_columns(events.categories or ())
    spend = "CASE WHEN net > 0 THEN net ELSE 0 END"
    columns = {
        RECENCY: "DATE_DIFF('day', last_order, as_of)",
        ORDERS: "n_orders",
        SPEND: spend,
        AVERAGE_ORDER: f"({spend}) / NULLIF(n_orders, 0)",
        TENURE: "DATE_DIFF('day', first_order, as_of)",
    } | {name: f"COALESCE(part_{n} / NULLIF(whole, 0), 0)" for n, name in enumerate(shares)}
    selected = (f"{columns[name]} AS {identifier(name)}" for name in customer_columns(events))
    join = f"LEFT JOIN ({_category_sums(events)}) AS c ON c.customer = s.customer" if shares else ""
    return f"""
        SELECT s.customer, {", ".join(selected)}, net FROM (
            SELECT customer, MAX(as_of) AS as_of,
                MIN(CASE WHEN placed = 1 THEN on_day END) AS first_order,
                MAX(CASE WHEN placed = 1 THEN on_day END) AS last_order,
                {_count(f"placed = 1 AND {_IN_WINDOW}")} AS n_orders,
                {_sum(f"CASE WHEN {_IN_WINDOW} THEN amount ELSE 0 END")} AS net
            FROM {ORDER_DAYS} CROSS JOIN {PERIOD} WHERE on_day <= as_of GROUP BY customer
        ) AS s {join}"""


def category_totals(events: Events) -> str:
    return f"""
        SELECT MAX(category) AS category, {_sum(_weight(events))} AS total
        {_purchases()} GROUP BY LOWER(category)"""


def last_profile(count: int) -> str:
    """Each active customer's `profile` cells on their last day with a purchase."""
    cells = ", ".join(f"MAX(profile_{n}) AS profile_{n}" for n in range(count))
    return f"""
        SELECT l.customer, {cells} FROM {LINES} AS l JOIN (
            SELECT customer, MAX(on_day) AS last_day {_purchases()} GROUP BY customer
        ) AS d ON d.customer = l.customer AND d.last_day = l.on_day
        WHERE is_purchase = 1 GROUP BY l.customer"""


def later_orders(after: date, until: date) -> str:
    """What each customer did between two dates."""
    return f"""
        SELECT customer, {_count("placed = 1")} AS {ORDERS}, {_sum("amount")} AS {SPEND}
        FROM {ORDER_DAYS} WHERE on_day > {day_literal(after)} AND on_day <= {day_literal(until)}
        GROUP BY customer"""


def delivered_by_day(cells: LineCells, table: str = TABLE) -> str:
    """Every line as delivered, counted by day and by the rule that applies to it."""
    return f"""
        SELECT on_day, COUNT(*) AS n_lines, {_count("fate = 1")} AS no_customer,
            {_count("fate = 2")} AS skipped, {_count("fate = 3")} AS returned,
            {_count("fate = 4")} AS no_amount
        FROM (
            SELECT {cells.day} AS on_day,
                CASE WHEN ({cells.customer}) IS NULL THEN 1 WHEN {cells.is_skipped} THEN 2
                    WHEN {cells.is_return} THEN 3 WHEN ({cells.amount}) IS NULL THEN 4
                END AS fate
            FROM {table} AS t
        ) AS cells GROUP BY on_day"""


def orders_by_day() -> str:
    typical = "EXP(AVG(LN(CASE WHEN placed = 1 AND amount > 0 THEN amount END)))"
    return f"""
        SELECT on_day, {_count("placed = 1")} AS orders, {_sum("amount")} AS amount,
            {_count("placed = 1 AND amount <= 0")} AS unpaid, {_money(typical)} AS typical
        FROM {ORDER_DAYS} GROUP BY on_day"""


def customers_by_day() -> str:
    return f"""
        SELECT on_day, COUNT(*) AS customers, {_count("n_orders = 1")} AS single FROM (
            SELECT on_day, COUNT(*) AS n_orders FROM {ORDER_DAYS}
            WHERE placed = 1 GROUP BY on_day, customer
        ) AS visits GROUP BY on_day"""


def translate(query: str, dialect: str) -> str:
    import sqlglot

    return sqlglot.transpile(query, read="duckdb", write=dialect, pretty=True)[0]


def _category_sums(events: Events) -> str:
    weight = _weight(events)
    parts = (
        _sum(f"CASE WHEN LOWER(category) = LOWER({literal(category)}) THEN {weight} ELSE 0 END")
        for category in events.categories or ()
    )
    named = ", ".join(f"{part} AS part_{n}" for n, part in enumerate(parts))
    return f"SELECT customer, {_sum(weight)} AS whole, {named} {_purchases()} GROUP BY customer"


def _in_long_months(day: str) -> str:
    """A day's number, if every month had 32."""
    year, month, day = (
        f"CAST(SUBSTRING(CAST({day} AS TEXT), {start}, {length}) AS INTEGER)"
        for start, length in ((1, 4), (6, 2), (9, 2))
    )
    return f"({year} * 12 + {month}) * 32 + {day}"


def _purchases() -> str:
    return f"""FROM {LINES} CROSS JOIN {PERIOD}
        WHERE customer IS NOT NULL AND is_purchase = 1 AND on_day <= as_of AND {_IN_WINDOW}"""


def _weight(events: Events) -> str:
    return "amount" if events.amount else "1"


def _count(test: str) -> str:
    return f"COUNT(CASE WHEN {test} THEN 1 END)"


def _sum(amount: str) -> str:
    return _money(f"SUM({amount})")


def _money(total: str) -> str:
    """Rounded to millionths, so that the order in which lines are added does not show."""
    return f"ROUND(CAST({total} AS DOUBLE) * 1000000) / 1000000"


def _key(cell: str) -> str:
    return f"LOWER(TRIM(CAST({cell} AS TEXT)))"


def _keys(texts: Iterable[str]) -> str:
    return ", ".join(sorted({literal(text.strip().lower()) for text in texts}))
