"""From an open table to an order log, if it is one."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import date

import pandas as pd
import pyarrow as pa

from coterie.schemas.dataset import ColumnReading
from coterie.schemas.errors import DataError, SpecError
from coterie.schemas.events import ORDERS, RECENCY, SPEND, TENURE
from coterie.schemas.record import Finding
from coterie.schemas.text import closest, listed, quoted
from coterie.spec.events import Events
from coterie.spec.settings import Spec
from coterie.spec.types import as_list
from coterie.tables.events.cells import LogStream, as_keys, column, scan_parquet, typed_cells
from coterie.tables.events.column_names import CURRENCY, fits
from coterie.tables.events.engines import DIALECTS, DatabaseEngine, LogEngine, local_engine
from coterie.tables.events.log import OrderLog, sum_orders
from coterie.tables.events.recognition import Recogniser
from coterie.tables.events.summing import LineCells, is_derived
from coterie.tables.peeking import peek
from coterie.tables.read.source import Request, Source, match_name

# An export of orders may have a hundred columns; a wider table is something else.
_MOST_COLUMNS = 200


def may_be_log(spec: Spec) -> bool:
    """A spec that names a table's own columns as features, or numbers its rows, says it is not."""
    if spec.events is not None:
        return bool(spec.events)
    return spec.id != "row" and all(map(is_derived, spec.features or ()))


def is_summed(spec: Spec, source: Source) -> bool:
    """Whether the table is a log's customer table, such as a run's `input.parquet`."""
    if not spec.events or match_name(spec.events.date or "", source.names):
        return False
    return {RECENCY, ORDERS, TENURE} <= set(source.names)


def find_events(spec: Spec, source: Source) -> Events | None:
    """The spec's `events` in the table's spelling, and filled in; None if it is no log."""
    if not spec.events:
        is_own = any(match_name(name, source.names) for name in spec.features or ())
        is_ruled_out = spec.id and not match_name(spec.id, source.names)
        if is_own or is_ruled_out or len(source.names) > _MOST_COLUMNS:
            return None
    given = spec.events or Events()
    given = _respell(given.model_copy(update={"customer": given.customer or spec.id}), spec, source)
    if given.customer and given.date:
        return given
    if not len(head := peek(source)) and not spec.events:
        return None
    _require_rows(head, source)
    found = Recogniser(head, source.reading.source, given).events(is_log=bool(spec.events))
    if found:
        source.findings.append(_inferred(found))
    return found


@contextmanager
def read_log(
    source: Source,
    where: str | pd.DataFrame | None,
    request: Request,
    events: Events,
    as_of: date | None,
    described: Sequence[str],
) -> Iterator[OrderLog]:
    """Lines after `as_of` have no say in whether repeats are dropped.

    Those of the `described` columns that the log has are carried along, for the profile.
    """
    data, reading, head = request.data, source.reading, peek(source)
    _require_rows(head, source)
    own = [name for name in source.names if not is_derived(name) and name != events.customer]
    profile = [found for name in described for found in match_name(name, own)[:1]]

    def summed(engine: LogEngine, cells: LineCells) -> OrderLog:
        log = sum_orders(engine, cells, events, reading, source.findings, as_of)
        return replace(log, profile=profile)

    if events.amount:
        source.findings += _mixed_currencies(head)
    with ExitStack() as stack:
        if isinstance(where, str) and reading.format == "sql":
            from coterie.tables.read.database import reading_only

            connection = stack.enter_context(reading_only(where))
            dialect = DIALECTS.get(connection.dialect.name)
            # SQLAlchemy gives the names that Snowflake keeps in upper case in lower case.
            normalises = connection.dialect.requires_name_normalize
            stored = connection.dialect.denormalize_name if normalises else str
            sample = head.rename_columns(list(map(stored, head.column_names)))
            if dialect and (cells := typed_cells(events.renamed(stored), data, sample, dialect)):
                cells = replace(cells, profile=[column(stored(name)) for name in profile])
                yield summed(DatabaseEngine(connection, str(data.query)), cells)
                return
            source.findings.append(_FETCHED)
        engine = stack.enter_context(local_engine(reading.source))
        cells, files = typed_cells(events, data, head, "duckdb"), _parquet_files(source, where)
        if cells and files and scan_parquet(engine, files, [*events.columns, *profile]):
            cells = replace(cells, profile=list(map(column, profile)))
        else:
            stream = LogStream(source, events, data, profile)
            stream.load(engine, source.chunks)
            cells, order = stream.settle()
            events = events.model_copy(update={"date_order": order})
            if stream.unit:
                money = ColumnReading(type="numeric", unit=stream.unit)
                reading = reading.model_copy(update={"columns": {SPEND: money}})
        yield summed(engine, cells)


def _require_rows(head: pa.Table, source: Source) -> None:
    if not len(head):
        problem = "there are column names but no rows. Check the export or the query."
        raise DataError("empty_table", f"{source.reading.source}: {problem}")


def _parquet_files(source: Source, where: object) -> list[str]:
    """The table's files, if they are plain Parquet on this machine."""
    if source.reading.format != "parquet" or not isinstance(where, str) or "://" in where:
        return []
    if os.path.isdir(where):
        return list(source.partitions)
    with open(where, "rb") as file:
        return [where] if file.read(4) == b"PAR1" else []


def _respell(events: Events, spec: Spec, source: Source) -> Events:
    absent = [name for name in events.columns if len(match_name(name, source.names)) != 1]
    keys = {name: key for key, names in events for name in as_list(names or [])}

    def problem(name: str) -> str:
        near = closest(name, source.names)
        return spec.origin.point(
            ("events", keys[name]),
            f"{source.reading.source} has no column {quoted(name)}",
            f"Did you mean {quoted(near)}?" if near else f"It has {listed(source.names, 12)}.",
        )

    if absent:
        columns = [[name] for name in absent]
        raise SpecError("missing_column", list(map(problem, absent)), columns=columns)
    return events.renamed(lambda name: match_name(name, source.names)[0])


def _mixed_currencies(head: pa.Table) -> Iterator[Finding]:
    for name in head.column_names:
        if fits(name, CURRENCY) and len(found := as_keys(head[name], ()).drop_null().unique()) > 1:
            message = (
                f"{quoted(name)} holds {len(found):,} currencies, but the amounts were added as "
                "they are. Unless they are already in one currency, convert them first."
            )
            yield Finding(code="currencies", message=message, severity="warning", columns=[name])


def _inferred(events: Events) -> Finding:
    message = (
        f"The table was read as an order log, with {events.in_words}. To choose other columns, "
        "name them under events; to segment the rows as they are, set events: false."
    )
    return Finding(code="inferred_events", message=message, columns=events.columns)


_FETCHED = Finding(
    code="log_fetched",
    message="The log's lines were fetched and summed here. Most databases sum them in place if "
    "the query gives real dates and numbers, and data.missing is not set.",
)
