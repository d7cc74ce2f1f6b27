"""How each database system stages rows, and replaces a table's rows with them in one step."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sql
from sqlalchemy.ext.compiler import compiles

from coterie.schemas.errors import DataError
from coterie.schemas.text import quoted
from coterie.tables.write import loading

_EMPTY_COPY = "AS SELECT {columns} FROM {table} WHERE 1 = 0"
_TEMPORARY = f"CREATE TEMPORARY TABLE {{staging}} {_EMPTY_COPY}"
_LASTING = f"CREATE TABLE {{staging}} {_EMPTY_COPY}"
_STAGED_ROWS = "({columns}) SELECT {columns} FROM {staging}"


@dataclass(frozen=True)
class System:
    """Statements are templates of `table`, `staging`, `columns`, `values` and `key`."""

    stage: str = _TEMPORARY
    """Makes an empty staging table with the target's column types."""
    load: Callable[[sql.Connection, sql.Table, loading.Chunks], None] = loading.execute_many
    overwrite: str | None = None
    """One atomic statement that replaces the rows. Without it, a transaction does."""
    lock: str | None = None
    """Without it, two publishers could each delete the old rows and both add their own."""
    add_column: str = "ADD COLUMN"
    text: sql.types.TypeEngine = field(default_factory=sql.Text)
    narrows_text: bool = False
    """A column can turn the characters that it lacks into others, without an error."""
    table_options: dict[str, Any] = field(default_factory=dict)
    why_not_atomic: Callable[[sql.Connection, sql.Table], str | None] = lambda *_: None
    """Some of the system's tables cannot be changed in one step."""
    why_not_writable: Callable[[sql.Connection, sql.Table, bool], str | None] = lambda *_: None
    """What the account lacks. It is told whether the table exists."""
    staging_prefix: str = ""

    @property
    def replacement(self) -> list[str]:
        by_transaction = ["DELETE FROM {table}", f"INSERT INTO {{table}} {_STAGED_ROWS}"]
        return [self.overwrite] if self.overwrite else by_transaction

    def staging_table(self, table: sql.Table, token: str) -> sql.Table:
        """A temporary table belongs to no schema, and any other lies beside the target."""
        is_temporary = self.stage == _TEMPORARY or self.staging_prefix
        columns = (sql.Column(c.name, c.type, key=c.key) for c in table.columns)
        name = f"{self.staging_prefix}coterie_staging_{token}"
        return sql.Table(
            name, sql.MetaData(), *columns, schema=None if is_temporary else table.schema
        )


def run(
    connection: sql.Connection, template: str, table: sql.Table, staging: sql.Table | None = None
) -> sql.CursorResult:
    """Fill a template in with names that the dialect has quoted, and execute it."""
    preparer = connection.dialect.identifier_preparer
    columns = [preparer.quote(column.name) for column in table.columns]
    statement = template.format(
        table=preparer.format_table(table),
        staging="" if staging is None else preparer.format_table(staging),
        columns=", ".join(columns),
        values=", ".join(f"staged.{column}" for column in columns),
        key=zlib.crc32(table.name.encode()),
    )
    return connection.execute(Statement(statement))


class Statement(sql.schema.ExecutableDDLElement):
    """Text that passes through the dialect, which knows what its driver makes of a `%`."""

    def __init__(self, text: str) -> None:
        self.text = text


compiles(Statement)(lambda statement, compiler, **options: statement.text)


def _mysql_engine(connection: sql.Connection, table: sql.Table) -> str | None:
    query = sql.text(
        "SELECT engine FROM information_schema.tables "
        "JOIN information_schema.engines USING (engine) "
        "WHERE table_schema = COALESCE(:schema, DATABASE()) AND table_name = :name "
        "AND transactions <> 'YES'"
    )
    engine = connection.scalar(query, {"schema": table.schema, "name": table.name})
    return engine and f"its storage engine, {engine}, has no transactions (InnoDB has)"


def _databricks_format(connection: sql.Connection, table: sql.Table) -> str | None:
    found = run(connection, "DESCRIBE DETAIL {table}", table).scalar()
    return None if found == "delta" else f"its format is {found}, not Delta"


def _postgres_obstacle(connection: sql.Connection, table: sql.Table, exists: bool) -> str | None:
    ask, func = connection.scalar, sql.func
    if ask(func.current_setting("transaction_read_only")) == "on":
        return "the connection is read-only. Connect to a server that takes writes"
    if not ask(func.has_database_privilege(func.current_database(), "TEMPORARY")):
        return "the account may not create a temporary table. Grant it TEMPORARY on the database"
    if exists:
        name = connection.dialect.identifier_preparer.format_table(table).replace("%%", "%")
        needed = ("SELECT", "INSERT", "DELETE")
        lacking = ", ".join(p for p in needed if not ask(func.has_table_privilege(name, p)))
        return f"the account lacks privileges on it. Grant it {lacking}" if lacking else None
    schema = table.schema or ask(func.current_schema())
    if not (schema and sql.inspect(connection).has_schema(schema)):
        return "its schema does not exist. Create the schema first"
    if not ask(func.has_schema_privilege(schema, "CREATE")):
        return f"the account may not create it. Grant it CREATE on the schema {quoted(schema)}"
    return None


_POSTGRESQL = System(
    load=loading.copy_in,
    lock="SELECT pg_advisory_xact_lock({key})",
    why_not_writable=_postgres_obstacle,
)
_MYSQL = System(
    lock="SELECT GET_LOCK('coterie_{key}', 86400)",
    narrows_text=True,
    table_options={
        f"{name}_{option}": value
        for name in ("mysql", "mariadb")
        for option, value in (("engine", "InnoDB"), ("charset", "utf8mb4"))
    },
    why_not_atomic=_mysql_engine,
)
SYSTEMS = {
    "bigquery": System(
        stage="CREATE TABLE {staging} OPTIONS (expiration_timestamp = "
        f"TIMESTAMP_ADD(CURRENT_TIMESTAMP(), INTERVAL 1 DAY)) {_EMPTY_COPY}",
        load=loading.load_job,
        overwrite="MERGE INTO {table} USING {staging} AS staged ON FALSE "
        "WHEN NOT MATCHED THEN INSERT ({columns}) VALUES ({values}) "
        "WHEN NOT MATCHED BY SOURCE THEN DELETE",
    ),
    "cockroachdb": System(_LASTING),
    "databricks": System(
        stage=_LASTING,
        load=loading.insert_written_out,
        overwrite=f"INSERT OVERWRITE {{table}} {_STAGED_ROWS}",
        why_not_atomic=_databricks_format,
    ),
    "duckdb": System(),
    "mariadb": _MYSQL,
    # A statement takes at most 2,100 parameters.
    "mssql": System(
        stage="SELECT {columns} INTO {staging} FROM {table} WHERE 1 = 0",
        load=partial(loading.insert_bound, rows=250),
        lock="EXEC sp_getapplock 'coterie_{key}', 'Exclusive', 'Session'",
        add_column="ADD",
        text=sql.Unicode(),
        narrows_text=True,
        staging_prefix="#",
    ),
    "mysql": _MYSQL,
    "oracle": System(_LASTING, add_column="ADD", text=sql.Unicode(1000)),
    "postgres": _POSTGRESQL,
    "postgresql": _POSTGRESQL,
    "redshift": System(load=partial(loading.insert_bound, rows=4000), text=sql.String(1024)),
    "snowflake": System(
        load=partial(loading.insert_bound, rows=4000),
        overwrite=f"INSERT OVERWRITE INTO {{table}} {_STAGED_ROWS}",
    ),
    "sqlite": System(lock="BEGIN IMMEDIATE"),
}


def system_of(url: str, table: str) -> System:
    """By the URL alone, so a refusal needs no driver. `connect` refuses a URL it cannot read."""
    scheme = re.match(r"(\w+)(\+\w+)?://", url)
    if scheme and scheme[1] not in SYSTEMS:
        raise not_atomic(table, f"coterie knows no way to do that on {scheme[1]}")
    return SYSTEMS[scheme[1]] if scheme else System()


def not_atomic(table: str, reason: str) -> DataError:
    return DataError(
        "not_atomic",
        f"publish: the rows of {table} must be replaced in one step, but {reason}. Nothing was "
        "written. Publish a Parquet file, such as s3://BUCKET/segments.parquet, and load that.",
    )
