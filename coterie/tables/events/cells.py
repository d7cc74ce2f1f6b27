"""From a log's columns to the SQL that reads its lines.

Columns with types are read in place. Others are parsed as any table's are, a part at a time, and
streamed into DuckDB.
"""

import glob
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from coterie.schemas.errors import DataError
from coterie.schemas.text import counted, listed, quoted
from coterie.spec.events import DateOrder, Events
from coterie.spec.table import Data
from coterie.tables.dates import ORDERS, DateReader, under
from coterie.tables.events.engines import LocalEngine
from coterie.tables.events.summing import (
    TABLE,
    LineCells,
    blank_keys,
    identifier,
    literal,
    unless_blank,
)
from coterie.tables.infer.column import RawColumn
from coterie.tables.infer.marks import mark_from_table
from coterie.tables.infer.numbers import matching
from coterie.tables.read.source import Source, as_text, is_text

# More unreadable dates than this are a format that is not understood, and not a few slips.
MOST_UNREADABLE_DATES = 0.01
_MARKS = {".": "point", ",": "comma"}


def cells_in_place(events: Events, customer: str, day: str, order: str | None) -> LineCells:
    """For a table whose amounts are numbers. The arguments read the columns that vary by type."""
    return LineCells(
        customer,
        day,
        [f"CAST({column(name)} AS DOUBLE)" for name in events.amount or ()],
        order,
        column(events.category) if events.category else None,
        {column(name): values for name, values in events.skip.items()},
    )


def column(name: str | None) -> str:
    return f"t.{identifier(name or '')}"


def typed_cells(events: Events, data: Data, head: pa.Table, dialect: str) -> LineCells | None:
    """How an engine reads the log in place, or None if some cells need parsing."""

    def key(name: str | None) -> str:
        if is_text(head[name]):
            return unless_blank(column(name), f"TRIM(CAST({column(name)} AS TEXT))", data.missing)
        return f"CAST({column(name)} AS BIGINT)"

    keys = [head[name] for name in (events.customer, events.order) if name]
    day = _typed_day(head[events.date], column(events.date), events.time_zone, dialect)
    are_numbers = all(_is_number(head[name].type) for name in events.amount or ())
    are_keys = all(is_text(cells) or _is_whole(cells) for cells in keys)
    if data.missing or not (day and are_numbers and are_keys):
        return None
    return cells_in_place(events, key(events.customer), day, events.order and key(events.order))


def scan_parquet(engine: LocalEngine, files: Sequence[str], columns: Sequence[str]) -> bool:
    """Make the files the log's table, unless DuckDB would see other columns than the reader."""
    paths = ", ".join(literal(glob.escape(path)) for path in files)
    scan = f"read_parquet([{paths}], union_by_name = true, hive_partitioning = false)"
    types = {line[0]: line[1] for line in engine.connection.sql(f"DESCRIBE FROM {scan}").fetchall()}
    if not all(name in types and types[name] not in ("BLOB", "UUID") for name in columns):
        return False
    floats = [identifier(name) for name in columns if types[name] in ("FLOAT", "DOUBLE")]
    blanks = ", ".join(f"NULLIF({name}, 'NaN') AS {name}" for name in dict.fromkeys(floats))
    engine.define(TABLE, f"SELECT * {f'REPLACE ({blanks})' if blanks else ''} FROM {scan}")
    return True


def _typed_day(cells: pa.ChunkedArray, cell: str, zone: str | None, dialect: str) -> str | None:
    if is_text(cells):
        is_iso = matching(cells.drop_null(), r"^\d{4}-\d\d-\d\d").all()
        # A file's later cells may be anything, and DuckDB would stop at the first.
        in_place = is_iso and not zone and dialect != "duckdb"
        return f"CAST(NULLIF(SUBSTRING({cell}, 1, 10), '') AS DATE)" if in_place else None
    if pa.types.is_timestamp(cells.type) and cells.type.tz:
        zone = zone or ("UTC" if dialect != "duckdb" else cells.type.tz)
        if dialect == "duckdb":
            return f"CAST(MAKE_TIMESTAMP(EPOCH_US({cell})) AS DATE)" if zone == "UTC" else None
        return f"CAST({cell} AT TIME ZONE {literal(zone)} AS DATE)"
    is_day = pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type)
    return f"CAST({cell} AS DATE)" if is_day else None


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)


def _is_whole(cells: pa.ChunkedArray) -> bool:
    if pa.types.is_floating(cells.type):
        return bool(pc.all(pc.equal(pc.floor(cells), cells)).as_py())
    return pa.types.is_integer(cells.type)


@dataclass
class _Unread:
    """Cells that make no sense under one way of reading their column."""

    count: int = 0
    row: int = 0
    cell: str = ""

    def add(self, rows: np.ndarray, cells: pa.ChunkedArray, offset: int) -> None:
        if len(rows) and not self.count:
            self.row, self.cell = offset + int(rows[0]), str(cells[int(rows[0])].as_py())
        self.count += len(rows)


@dataclass
class _Amounts:
    """One column of numbers, read under both decimal marks until the whole of it has been seen."""

    name: str
    proofs: Counter[str] = field(default_factory=Counter)
    ambiguous: str | None = None
    units: set[str] = field(default_factory=set)
    unread: dict[str, _Unread] = field(default_factory=lambda: {m: _Unread() for m in _MARKS})

    def read(
        self, cells: pa.ChunkedArray, missing: Sequence[str], counts: np.ndarray, offset: int
    ) -> Iterator[np.ndarray]:
        """The values under each mark. Only the rows that `counts` need to be readable."""
        numbers = RawColumn(self.name, cells, missing).numbers
        self.proofs.update(numbers.proofs)
        self.ambiguous = self.ambiguous or numbers.ambiguous
        self.units |= numbers.units - {""}
        for mark, unread in self.unread.items():
            values, rows = numbers.read(mark)
            rows = np.union1d(rows, np.flatnonzero(np.isinf(values)))
            unread.add(rows[counts[rows]], cells, offset)
            yield values


class LogStream:
    """Parses a log's chunks into DuckDB. Marks and the order of dates are settled at the end."""

    def __init__(self, source: Source, events: Events, data: Data, profile: Sequence[str]) -> None:
        self.source, self.events, self.data, self.profile = source, events, data, profile
        self.dates = DateReader(data.missing, events.time_zone)
        self.undated = {order: _Unread() for order in ORDERS}
        self.amounts = [_Amounts(name) for name in events.amount or ()]
        self.rows, self.has_integer_ids = 0, True

    def load(self, engine: LocalEngine, chunks: Iterable[pa.Table]) -> None:
        for chunk in filter(len, chunks):
            parsed = self._parse(chunk)
            whole = {f"cell_{n}": _undecimal(cells) for n, cells in enumerate(chunk.columns)}
            engine.connection.register("chunk", pa.table(parsed | whole))
            # The fingerprint stands for the other columns, so that repeated lines can be told.
            select = (
                f"SELECT {', '.join(parsed)}, hash(*COLUMNS('^cell_')) AS fingerprint FROM chunk"
            )
            start = "INSERT INTO {}" if self.rows else "CREATE TABLE {} AS"
            engine.connection.execute(f"{start.format(TABLE)} {select}")
            self.rows += len(chunk)
        engine.connection.unregister("chunk")

    def settle(self) -> tuple[LineCells, DateOrder]:
        events = self.events
        where = f"{self.source.reading.source}: {quoted(events.date)}"
        order = self.dates.settle(events.date_order, where, "events.date_order")
        unread = self.undated[under(order)]
        if unread.count > MOST_UNREADABLE_DATES * self.rows:
            how = f" with the {order.replace('_', ' ')}" if order in ORDERS else ""
            advice = "Write dates as in 2026-12-31, or check events.date and events.date_order."
            raise self._refusal("not_a_date", str(events.date), unread, f"a date{how}", advice)
        cells = LineCells(
            "CAST(customer AS BIGINT)" if self.has_integer_ids else "customer",
            under(order),
            [f"{_MARKS[self._mark(amounts)]}_{n}" for n, amounts in enumerate(self.amounts)],
            "order_number" if events.order else None,
            "category_name" if events.category else None,
            {f"status_{n}": values for n, values in enumerate(events.skip.values())},
            [f"about_{n}" for n in range(len(self.profile))],
        )
        return cells, order

    @property
    def unit(self) -> str | None:
        """The currency sign that the amounts carried."""
        return next((unit for amounts in self.amounts for unit in amounts.units), None)

    def _parse(self, chunk: pa.Table) -> dict[str, pa.Array | pa.ChunkedArray]:
        events, missing = self.events, self.data.missing
        parsed = {"customer": as_keys(chunk[events.customer], missing)}
        self.has_integer_ids &= pa.types.is_integer(chunk[events.customer].type)
        counts = parsed["customer"].is_valid().to_numpy()
        days, is_blank = self.dates.read(chunk[events.date])
        for order, unread in self.undated.items():
            parsed[order] = pa.array(days[order], pa.date32(), from_pandas=True)
            rows = np.flatnonzero(np.isnat(days[order]) & ~is_blank & counts)
            unread.add(rows, chunk[events.date], self.rows)
        # A header that is repeated further down has neither a date nor an amount.
        counts &= ~(np.isnat(days[ORDERS[0]]) & np.isnat(days[ORDERS[1]]))
        for n, amounts in enumerate(self.amounts):
            both = amounts.read(chunk[amounts.name], missing, counts, self.rows)
            for mark, values in zip(_MARKS.values(), both, strict=True):
                parsed[f"{mark}_{n}"] = pa.array(values, from_pandas=True)
        if events.order:
            parsed["order_number"] = as_keys(chunk[events.order], missing)
        if events.category:
            parsed["category_name"] = pc.utf8_normalize(
                as_keys(chunk[events.category], missing), "NFC"
            )
        parsed |= {f"about_{n}": as_text(chunk[name]) for n, name in enumerate(self.profile)}
        return parsed | {f"status_{n}": as_text(chunk[name]) for n, name in enumerate(events.skip)}

    def _mark(self, amounts: _Amounts) -> str:
        reading, name = self.source.reading, quoted(amounts.name)
        likely = "," if amounts.proofs[","] > amounts.proofs["."] else "."
        mark: str | None = self.data.decimal or (likely if amounts.proofs else None)
        if not mark and amounts.ambiguous:
            proven = {mark for other in self.amounts for mark in other.proofs}
            if not (mark := mark_from_table(amounts.ambiguous, proven, reading.separator)):
                raise DataError(
                    "ambiguous_number",
                    f"{reading.source}: {name} has numbers such as {quoted(amounts.ambiguous)}, "
                    "whose mark could separate decimals or thousands. "
                    'Set data.decimal to "." or ",".',
                    columns=[[amounts.name]],
                )
        if (unread := amounts.unread[mark or "."]).count:
            advice = 'Correct the cells, or list them under data.missing if they mean "missing".'
            raise self._refusal("not_a_number", amounts.name, unread, "a number", advice)
        if len(amounts.units) > 1:
            problem = f"{name} mixes {listed(sorted(amounts.units))}. Convert it to one currency."
            raise DataError("mixed_units", f"{reading.source}: {problem}", columns=[[amounts.name]])
        return mark or "."

    def _refusal(self, code: str, name: str, unread: _Unread, what: str, advice: str) -> DataError:
        problem = (
            f"{self.source.reading.source}, {self.source.locate([unread.row])[0]}: {quoted(name)} "
            f"is not {what} in {counted(unread.count, 'line')}, such as {quoted(unread.cell)}."
        )
        return DataError(code, f"{problem} {advice}", columns=[[name]])


def as_keys(cells: pa.ChunkedArray, missing: Sequence[str]) -> pa.ChunkedArray:
    """As text, null for a blank, and without the `.0` that programs add in a column with blanks."""
    text = pc.utf8_trim_whitespace(as_text(cells).cast(pa.string()))
    if pc.any(pc.ends_with(text, ".0")).as_py():
        text = pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(blank_keys(missing))), None, text)


def _undecimal(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """The readers' decimals are wider than DuckDB's."""
    return cells.cast(pa.string()) if pa.types.is_decimal(cells.type) else cells
