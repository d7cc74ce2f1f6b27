"""The steps that an exported model needs before it: summing a log, or counting days from dates."""

from datetime import date

from coterie.schemas.events import ORDERS
from coterie.spec.events import Events
from coterie.spec.settings import Spec
from coterie.tables.events import summing
from coterie.tables.events.cells import cells_in_place, column
from coterie.tables.events.summing import (
    LINES,
    ORDER_DAYS,
    ORDER_SUMS,
    PERIOD,
    TABLE,
    day_literal,
    identifier,
)

SOURCE = "coterie_source"
"""The last step, from which the model selects."""
_CUSTOMERS = "coterie_customers"
_STATES_ZONE = ":[0-9.]+ ?(Z|UTC|GMT|[+-][0-9:]+)$"
_ZONED_TYPE = {
    "duckdb": "TYPEOF({}) = 'TIMESTAMP WITH TIME ZONE'",
    "postgres": "CAST(PG_TYPEOF({}) AS TEXT) = 'timestamp with time zone'",
}


def source_steps(spec: Spec, table: str, dialect: str, as_of: date | None = None) -> dict[str, str]:
    """Each step's name and its query in sqlglot's `dialect`; none for a plain table.

    `table` is a name in SQL with double quotes. Without `as_of`, the query takes the table's last
    day, as a refresh does.
    """
    if spec.events:
        steps = _log_steps(spec, spec.events, table, dialect, as_of)
    else:
        steps = _date_steps(spec, table, dialect, as_of) if spec.dates else {}
    return {name: summing.translate(query, dialect) for name, query in steps.items()}


def preceded(query: str, steps: dict[str, str]) -> str:
    """A query that starts with WITH, with these steps before its own."""
    before = "".join(f"{name} AS (\n{step}\n), " for name, step in steps.items())
    return query.replace("WITH ", f"WITH {before}", 1)


def _log_steps(
    spec: Spec, events: Events, table: str, dialect: str, as_of: date | None
) -> dict[str, str]:
    def key(name: str | None) -> str:
        return summing.unless_blank(column(name), column(name), spec.data.missing)

    day = _day(column(events.date), dialect, events.time_zone)
    cells = cells_in_place(events, key(events.customer), day, events.order and key(events.order))
    # With no values, a lapsed customer gets segment 0 from any model.
    features = (
        f"CASE WHEN {identifier(ORDERS)} > 0 THEN {name} END AS {name}"
        for name in map(identifier, spec.features or ())
    )
    named = ", ".join([f"customer AS {identifier(str(spec.id))}", *features])
    return {
        TABLE: f"SELECT * FROM {table}",
        LINES: summing.lines(cells, drop_repeats=events.repeats == "drop"),
        ORDER_SUMS: summing.order_sums(),
        ORDER_DAYS: summing.order_days(may_span_days=bool(events.order)),
        PERIOD: summing.period(events, as_of) if as_of else summing.last_period(events, day),
        _CUSTOMERS: summing.customers(events),
        SOURCE: f"SELECT {named} FROM {_CUSTOMERS}",
    }


def _date_steps(spec: Spec, table: str, dialect: str, as_of: date | None) -> dict[str, str]:
    days = {name: _day(column(name), dialect) for name in spec.dates}
    ends = [f"SELECT MAX({day}) AS last_day FROM {table} AS t" for day in days.values()]
    ends += [f"SELECT {day_literal(spec.as_of)}"] if spec.as_of else []
    last = f"SELECT MAX(last_day) AS as_of FROM ({' UNION ALL '.join(ends)}) AS ends"
    names = [spec.id, *(feature.column or name for name, feature in (spec.features or {}).items())]
    counted = {name: f"DATE_DIFF('day', {day}, p.as_of)" for name, day in days.items()}
    selected = ", ".join(
        f"{counted.get(name, column(name))} AS {identifier(name)}"
        for name in dict.fromkeys(names)
        if name and name != "row"
    )
    return {
        PERIOD: f"SELECT {day_literal(as_of)} AS as_of" if as_of else last,
        SOURCE: f"SELECT {selected} FROM {table} AS t CROSS JOIN {PERIOD} AS p",
    }


def _day(cell: str, dialect: str, zone: str | None = None) -> str:
    """The column's type is not known here, and the session's time zone must not matter."""
    if dialect not in _ZONED_TYPE:
        if zone:
            return f"CAST({cell} AT TIME ZONE {summing.literal(zone)} AS DATE)"
        return _written_day(cell) if dialect == "sqlite" else f"CAST({cell} AS DATE)"
    text = f"CAST({cell} AS TEXT)"
    if zone:
        is_moved = f"REGEXP_MATCHES({text}, {summing.literal(_STATES_ZONE)})"
    else:
        is_moved = _ZONED_TYPE[dialect].format(cell)
    moved = f"CAST({text} AS TIMESTAMPTZ) AT TIME ZONE {summing.literal(zone or 'UTC')}"
    return f"CASE WHEN {is_moved} THEN CAST({moved} AS DATE) ELSE {_written_day(cell)} END"


def _written_day(cell: str) -> str:
    """Of a date, a time, ISO text or `19970101`."""
    digits = f"NULLIF(REPLACE(CAST({cell} AS TEXT), '-', ''), '')"
    parts = (
        f"SUBSTRING({digits}, {start}, {length})" for start, length in ((1, 4), (5, 2), (7, 2))
    )
    return "CAST(" + " || '-' || ".join(parts) + " AS DATE)"
