"""Keeps error messages, which may quote cells, out of Prefect's states and logs."""

from collections.abc import Iterator
from contextlib import contextmanager

from coterie.schemas.errors import CoterieError, StoreError
from coterie.store.cloud import BucketError

# Errors about parameters, connections and places. Their messages hold no cell and no password.
_WITHOUT_DATA = {
    "bad_command",
    "cannot_write",
    "connection",
    "foreign_table",
    "foreign_target",
    "invalid_url",
    "missing_extra",
    "name_taken",
    "no_secret",
    "not_atomic",
    "not_writable",
    "spec_unreadable",
    "unknown_protocol",
    "variable_unset",
}


class Withheld(Exception):
    """Stands in for `error` while it passes through Prefect."""

    def __init__(self, error: Exception) -> None:
        super().__init__(error)
        self.error = error

    def __str__(self) -> str:
        code = self.error.code if isinstance(self.error, CoterieError) else None
        if code in _WITHOUT_DATA or isinstance(self.error, StoreError | BucketError):
            return str(self.error)
        return (
            f"{type(self.error).__name__}{f' ({code})' if code else ''}. Its message may quote the "
            "data, so it is only in the output of the worker or command that ran the flow. "
            "`coterie check SPEC` lists problems in a spec or table."
        )

    __repr__ = __str__


@contextmanager
def withholding() -> Iterator[None]:
    try:
        yield
    except Withheld:
        raise
    except Exception as error:
        raise Withheld(error).with_traceback(error.__traceback__) from None


@contextmanager
def revealing() -> Iterator[None]:
    try:
        yield
    except Withheld as withheld:
        raise withheld.error from withheld.error.__cause__
