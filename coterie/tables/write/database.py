"""Publishing to a database table."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import sqlalchemy as sql

from coterie.schemas.errors import DataError
from coterie.schemas.text import listed, quoted
from coterie.tables.read.database import absent_file, connect
from coterie.tables.write.files import HISTORY_TYPES, RESULT_TYPES, assignment_chunks
from coterie.tables.write.ownership import Publications
from coterie.tables.write.systems import Statement, System, not_atomic, run, system_of

_SQL_TYPES: dict[pa.DataType, sql.types.TypeEngine] = {
    pa.int64(): sql.Integer(),
    pa.float64(): sql.Double(),
    pa.date32(): sql.Date(),
}


@dataclass(frozen=True)
class TableTarget:
    """Rows are replaced and the table is kept, and with it its grants, indexes and views."""

    url: str
    table: str

    @property
    def name(self) -> str:
        return f"database table {self.table}"

    def check(self, own: Publications, id_column: str) -> None:
        if (file := absent_file(self.url)) and file.parent.is_dir():
            return
        with self._connected() as publisher:
            publisher.check([id_column, *RESULT_TYPES], own)

    @contextmanager
    def staged(self, source: Path, own: Publications) -> Iterator[None]:
        with self._connected() as publisher, publisher.replacing(source, own):
            yield

    @contextmanager
    def _connected(self) -> Iterator["TablePublisher"]:
        system = system_of(self.url, quoted(self.table))
        with connect(self.url, f"Publishing to {quoted(self.table)}") as connection:
            if not system.overwrite and (level := connection.default_isolation_level):
                connection.execution_options(isolation_level=level)  # A URL may ask to autocommit.
            yield TablePublisher(connection, system, self)


@dataclass(frozen=True)
class TablePublisher:
    """The work on one connection. A column's key is `c` and its position among the source's."""

    connection: sql.Connection
    system: System
    target: TableTarget

    def check(self, names: Sequence[str], own: Publications) -> sql.Table | None:
        """Refuse a table that must be left alone. Gives it, if it exists, with its `names`."""
        wanted, inspector = self._definition(names), sql.inspect(self.connection)
        exists = inspector.has_table(wanted.name, wanted.schema)
        if why := self.system.why_not_writable(self.connection, wanted, exists):
            problem = f"publish: the table {quoted(self.target.table)} cannot be written, as {why}."
            raise DataError("not_writable", problem)
        if not exists:
            return None
        existing = [column["name"] for column in inspector.get_columns(wanted.name, wanted.schema)]
        # Snowflake and Oracle give CUSTOMER_ID back as customer_id.
        spelled = {name.lower(): name for name in existing}
        if (spelled.keys() ^ {name.lower() for name in names}) - HISTORY_TYPES.keys():
            raise DataError(
                "foreign_table",
                f"The table {quoted(self.target.table)} has the columns {listed(existing)}, not "
                f"{listed(names)}, so it was left alone. Publish to another table.",
            )
        table = self._definition(names, spelled)
        if why := self.system.why_not_atomic(self.connection, table):
            raise not_atomic(quoted(self.target.table), why)
        own.check(self._text_chunks(table, names[:5]), self.target.name)
        return table

    @contextmanager
    def replacing(self, source: Path, own: Publications) -> Iterator[None]:
        """Stage the rows of `source`. Readers see them once the block has ended well."""
        chunks = assignment_chunks(source)
        table = self._claim(next(chunks).column_names, own)
        staging = self.system.staging_table(table, os.urandom(6).hex())
        try:
            run(self.connection, self.system.stage, table, staging)
            self._load(staging, chunks)
            # A transaction hides the change, so the table's constraints can be tried beforehand.
            if not self.system.overwrite:
                self._replace(table, staging)
            yield
            if self.system.overwrite:
                self._replace(table, staging)
            self.connection.commit()
        finally:
            # The table may have gone with the transaction or the connection.
            with suppress(sql.exc.SQLAlchemyError):
                self.connection.rollback()
                run(self.connection, "DROP TABLE {staging}", table, staging)
                self.connection.commit()

    def _claim(self, names: Sequence[str], own: Publications, *, widen: bool = True) -> sql.Table:
        """Lock and check the table, and create it or the columns that it lacks."""
        wanted = self._definition(names)
        if self.system.lock:
            run(self.connection, self.system.lock, wanted)
        if (table := self.check(names, own)) is None:
            self.connection.execute(sql.schema.CreateTable(wanted))
            return wanted
        missing = [column for column in wanted.columns if column.key not in table.columns]
        if not (widen and missing):
            return table
        # An account that may only change rows goes on publishing the columns that are there.
        with suppress(sql.exc.DBAPIError):
            name = self.connection.dialect.identifier_preparer.format_table(table)
            for column in missing:
                added = f"{column.name} {column.type.compile(self.connection.dialect)}"
                self.connection.execute(
                    Statement(f"ALTER TABLE {name} {self.system.add_column} {added}")
                )
            self.connection.commit()
        self.connection.rollback()
        return self._claim(names, own, widen=False)

    def _load(self, staging: sql.Table, chunks: Iterator[pa.Table]) -> None:
        labels: set[str] = set()

        def select(chunk: pa.Table) -> pa.Table:
            labels.update(label.rstrip() for label in chunk["label"].unique().to_pylist())
            return chunk.select([int(column.key[1:]) for column in staging.columns])

        self.system.load(self.connection, staging, map(select, chunks))
        if self.system.narrows_text and not "".join(labels).isascii():
            stored = self.connection.scalars(sql.select(staging.columns.c2).distinct())
            if altered := {label.rstrip() for label in stored} - labels:
                raise DataError(
                    "table_alters_text",
                    f"The table {quoted(self.target.table)} would turn a label into "
                    f"{quoted(min(altered))}, so it was left alone. Give its text columns a "
                    "Unicode type: NVARCHAR on SQL Server, or utf8mb4 on MySQL.",
                )

    def _replace(self, table: sql.Table, staging: sql.Table) -> None:
        for template in self.system.replacement:
            run(self.connection, template, table, staging)

    def _definition(
        self, names: Sequence[str], spelled: Mapping[str, str] | None = None
    ) -> sql.Table:
        """The table for these columns, or for those that are `spelled`, by their lower case."""
        arrow_types = [pa.string(), *((RESULT_TYPES | HISTORY_TYPES)[name] for name in names[1:])]
        spellings = [spelled.get(name.lower()) for name in names] if spelled else names
        columns = (
            sql.Column(name, _SQL_TYPES.get(arrow_types[n], self.system.text), key=f"c{n}")
            for n, name in enumerate(spellings)
            if name
        )
        schema, _, name = self.target.table.rpartition(".")
        return sql.Table(
            name, sql.MetaData(), *columns, schema=schema or None, **self.system.table_options
        )

    def _text_chunks(self, table: sql.Table, names: Sequence[str]) -> Iterator[pa.Table]:
        schema = pa.schema((name, pa.string()) for name in names)
        yield schema.empty_table()
        query = sql.select(*(sql.type_coerce(c, sql.types.NullType()) for c in table.columns[:5]))
        with self.connection.execute(query, execution_options={"yield_per": 2**16}) as result:
            for rows in result.partitions():
                yield pa.table(
                    [list(map(str, cells)) for cells in zip(*rows, strict=True)], schema=schema
                )
