"""Where a log's SQL runs: in DuckDB, or in the database that holds the log."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa

from coterie.schemas.errors import DataError, SetupError
from coterie.tables.events import summing
from coterie.tables.events.summing import ORDER_DAYS, ORDER_SUMS, TABLE, LineCells
from coterie.tables.read.source import join_chunks
from coterie.tables.read.typed import from_objects

if TYPE_CHECKING:
    import duckdb
    import sqlalchemy

# Beyond this, DuckDB works in its scratch folder.
MEMORY_LIMIT = "1GB"
_HASHES_AT_ONCE = 50_000_000
_ROWS_AT_ONCE = 100_000
# sqlglot's name for each of SQLAlchemy's dialects in which a log is summed in place.
DIALECTS = {"postgresql": "postgres", "mariadb": "mysql"} | {
    name: name
    for name in ("sqlite", "duckdb", "mysql", "snowflake", "bigquery", "redshift", "trino")
}


class LogEngine(ABC):
    @abstractmethod
    def define(self, name: str, query: str, *, keep: bool = False) -> None:
        """Name a step for later queries. `keep` asks to compute it only once."""

    @abstractmethod
    def fetch(self, query: str) -> pa.Table: ...

    def by_day(self, query: str) -> pd.DataFrame:
        """The answer, indexed by its `on_day`, which is NaT for lines without a date."""
        table = self.fetch(query).to_pandas()
        days = pd.DatetimeIndex(table.pop("on_day")).as_unit("s")
        return table.set_index(days).astype(float)

    def repeats_by_day(self, cells: LineCells, delivered: pd.Series) -> pd.Series:
        """How many of each day's `delivered` lines equal an earlier one in every column."""
        distinct = summing.delivered_by_day(cells, f"(SELECT DISTINCT * FROM {TABLE})")
        return delivered - self.by_day(distinct)["n_lines"]

    def customers_by_day(self, orders: pd.Series) -> pd.DataFrame:
        """How many `customers` placed each day's `orders`, and how many a `single` one."""
        return self.by_day(summing.customers_by_day())

    def may_span_days(self) -> bool:
        """False only if no order has lines on several days, which saves a slow step."""
        return True


class LocalEngine(LogEngine):
    def __init__(self, connection: "duckdb.DuckDBPyConnection") -> None:
        self.connection = connection
        self.kinds: dict[str, str] = {}

    def define(self, name: str, query: str, *, keep: bool = False) -> None:
        if name in self.kinds:
            self.connection.execute(f"DROP {self.kinds[name]} {name}")
        self.kinds[name] = "TABLE" if keep else "VIEW"
        self.connection.execute(f"CREATE {self.kinds[name]} {name} AS {query}")

    def fetch(self, query: str) -> pa.Table:
        return self.connection.sql(query).to_arrow_table()

    def repeats_by_day(self, cells: LineCells, delivered: pd.Series) -> pd.Series:
        if delivered.index.dropna().empty:
            return delivered * 0
        rows = f"{TABLE} AS t WHERE {cells.day} IS NOT NULL"
        return self._repeats_by_day("*COLUMNS(*)", cells.day, rows, delivered)["rows"]

    def customers_by_day(self, orders: pd.Series) -> pd.DataFrame:
        again = self._repeats_by_day("customer", "on_day", f"{ORDER_DAYS} WHERE placed = 1", orders)
        customers = orders - again["rows"]
        return pd.DataFrame({"customers": customers, "single": customers - again["keys"]})

    def _repeats_by_day(self, key: str, day: str, rows: str, counts: pd.Series) -> pd.DataFrame:
        """Of each day's `counts` rows: the `rows` that repeat a key, and the `keys` repeated."""
        # Each hash ends in its day, which spares a second pass to find that.
        first = counts.index.min()
        bits = ((counts.index.max() - first).days + 1).bit_length()
        since = f"CAST({day} - {summing.day_literal(first.date())} AS UBIGINT)"
        hash = f"hash({key}) & {2**64 - 2**bits}::UBIGINT | {since}"
        hashes = pd.Series(self._repeats(hash, rows, counts.sum()))
        days = first + pd.to_timedelta((hashes % 2**bits).astype(int), "D")
        by_day = hashes.groupby(days)
        repeats = pd.DataFrame({"rows": by_day.size(), "keys": by_day.nunique()})
        return repeats.reindex(counts.index, fill_value=0)

    def may_span_days(self) -> bool:
        numbered = f"{ORDER_SUMS} WHERE order_key IS NOT NULL AND is_purchase = 1"
        count = self.fetch(f"SELECT COUNT(*) FROM {ORDER_SUMS}")[0][0].as_py()
        return len(self._repeats("hash(customer, order_key)", numbered, count)) > 0

    def _repeats(self, hash: str, rows: str, most: float) -> np.ndarray:
        """Each hash that an earlier row has too. Sorting costs a fraction of DISTINCT."""
        parts, repeated = 1 + int(most) // _HASHES_AT_ONCE, []
        for part in range(parts):
            query = f"SELECT {hash} AS h FROM {rows}"
            query = f"FROM ({query}) WHERE (h >> 32) % {parts} = {part}" if parts > 1 else query
            # Only the part that is filled takes memory.
            hashes, filled = np.empty(int(most), np.uint64), 0
            for batch in self.connection.sql(query).to_arrow_reader():
                hashes[filled : filled + len(batch)] = batch[0].to_numpy()
                filled += len(batch)
            hashes = hashes[:filled]
            hashes.sort()
            repeated.append(hashes[1:][hashes[1:] == hashes[:-1]])
        return np.concatenate(repeated)


class DatabaseEngine(LogEngine):
    """Only reads: each query starts with every step before it."""

    def __init__(self, connection: "sqlalchemy.Connection", query: str) -> None:
        self.connection, self.dialect = connection, DIALECTS[connection.dialect.name]
        # The line break ends a comment on the query's last line.
        self.steps: dict[str, str] = {TABLE: query.strip().rstrip(";") + "\n"}

    def define(self, name: str, query: str, *, keep: bool = False) -> None:
        self.steps[name] = summing.translate(query, self.dialect)

    def fetch(self, query: str) -> pa.Table:
        text = with_steps(self.steps, summing.translate(query, self.dialect))
        options = {"stream_results": True, "no_parameters": True}
        with self.connection.exec_driver_sql(text, execution_options=options) as result:
            names, chunks = [name.lower() for name in result.keys()], []  # noqa: SIM118
            while rows := result.fetchmany(_ROWS_AT_ONCE):
                chunks.append(pa.table(list(map(from_objects, zip(*rows, strict=True))), names))
        return pa.table(join_chunks(chunks) if chunks else dict.fromkeys(names, pa.nulls(0)))


def with_steps(steps: Mapping[str, str], query: str) -> str:
    return "WITH " + ", ".join(f"{name} AS ({step})" for name, step in steps.items()) + f" {query}"


@contextmanager
def local_engine(source: str) -> Iterator[LocalEngine]:
    import duckdb

    with tempfile.TemporaryDirectory(prefix="coterie-") as scratch:
        settings: dict = {
            "autoinstall_known_extensions": False,
            "autoload_known_extensions": False,
            "memory_limit": MEMORY_LIMIT,
            "temp_directory": scratch,
            "preserve_insertion_order": False,
            "perfect_ht_threshold": 22,
        }
        try:
            with duckdb.connect(config=settings) as connection:
                connection.execute("SET enable_progress_bar = false")
                yield LocalEngine(connection)
        except duckdb.OutOfMemoryException as error:
            problem = f"{source} cannot be summed in the space left in {scratch} ({error})."
            raise SetupError("disk", f"{problem} Free some, or set TMPDIR.") from None
        except (
            duckdb.IOException,
            duckdb.InvalidInputException,
            duckdb.ConversionException,
        ) as error:
            problem = f"{source} cannot be read ({str(error).splitlines()[0]}). Write it again."
            raise DataError("unreadable", problem) from None
