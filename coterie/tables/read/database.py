"""SQL databases, through SQLAlchemy."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pyarrow as pa
import sqlalchemy
from sqlalchemy import exc

from coterie.schemas.dataset import Reading
from coterie.schemas.errors import DataError, SetupError, SpecError
from coterie.schemas.extras import require_extra
from coterie.tables.read.source import CHUNK_CELLS, Request, Source, column_names
from coterie.tables.read.typed import from_objects
from coterie.tables.remote import scrub

_NAME = "SQL query"


@contextmanager
def connect(url: str, action: str) -> Iterator[sqlalchemy.Connection]:
    """A connection that rolls back unless committed, and whose errors hold no credentials."""
    engine = _engine(url)
    is_connected = False
    try:
        with engine.connect() as connection:
            is_connected = True
            yield connection
    except (exc.DBAPIError, engine.dialect.loaded_dbapi.Error) as error:
        cause = getattr(error, "orig", error)
        is_lost = getattr(error, "connection_invalidated", False) or _is_transient(cause)
        if is_lost or not is_connected:
            headline = str(cause).partition("\n")[0]  # Later lines may quote a row.
            raise SetupError(
                "connection",
                f"{action}: the connection to the database failed ({scrub(headline, url)}). "
                "Check the URL and try again.",
            ) from None
        problem = f"{action}: the database refused: {scrub(cause, url)}"
        raise DataError("database_refused", problem) from None
    finally:
        engine.dispose()


def _is_transient(error: BaseException) -> bool:
    """By SQLSTATE: a lost connection, a deadlock, no resources, or a shutdown."""
    if not hasattr(error, "sqlstate"):
        return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
    if error.sqlstate is None:
        return type(error).__name__ == "OperationalError"
    return error.sqlstate.startswith(("08", "40", "53", "57"))


def _engine(url: str) -> sqlalchemy.Engine:
    url = re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", url)
    if url.startswith("postgresql+psycopg://"):
        require_extra("psycopg", "postgres")
    try:
        return sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool, hide_parameters=True)
    except (ImportError, exc.NoSuchModuleError) as error:
        problem = (
            f"The database's driver is not installed ({scrub(error, url)}). Install it with pip."
        )
        raise SetupError("missing_extra", problem) from None
    except (exc.ArgumentError, ValueError):
        raise SpecError(
            "invalid_url",
            "The database URL cannot be read. Write it as dialect://user:password@host/database, "
            "with %40 for an @ in the password.",
        ) from None


def absent_file(url: str) -> Path | None:
    """The file that a SQLite URL names, if there is none yet. Connecting would create it."""
    with suppress(exc.ArgumentError, ValueError):  # `connect` explains a URL that is unreadable.
        parts = sqlalchemy.make_url(url)
        if parts.get_backend_name() == "sqlite" and parts.database not in (None, "", ":memory:"):
            file = Path(str(parts.database))
            return None if "uri" in parts.query or file.exists() else file
    return None


@contextmanager
def reading_only(url: str) -> Iterator[sqlalchemy.Connection]:
    if file := absent_file(url):
        raise DataError(
            "unreadable",
            f"{_NAME}: there is no database file {file.absolute()}. Check the URL: an absolute "
            "path takes four slashes, as in sqlite:////data/shop.db.",
        )
    with connect(url, _NAME) as connection:
        if connection.dialect.name == "postgresql":
            connection.execution_options(postgresql_readonly=True)
        elif connection.dialect.name == "sqlite":
            connection.exec_driver_sql("PRAGMA query_only = ON")
        yield connection


@contextmanager
def read_query(url: str, query: str, request: Request) -> Iterator[Source]:
    with reading_only(url) as connection:
        # Without parameters, a % or : in the query stays what it is.
        options = {"stream_results": True, "no_parameters": True}
        with connection.exec_driver_sql(query, execution_options=options) as result:
            if not result.returns_rows:
                raise DataError("empty_table", f"{_NAME}: data.query should be a SELECT.")
            names = column_names(list(result.keys()), _NAME)
            selected = request.select(names)

            def chunks() -> Iterator[pa.Table]:
                while rows := result.fetchmany(CHUNK_CELLS // 4 // len(names)):
                    columns = dict(zip(names, zip(*rows, strict=True), strict=True))
                    yield pa.table({name: from_objects(columns[name]) for name in selected})

            yield Source(Reading(source=_NAME, format="sql"), names, chunks())
