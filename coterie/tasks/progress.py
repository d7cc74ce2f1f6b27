"""Tells whoever is watching which step the flow is waiting for."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

FIRST_RUN = "First run: setting up Prefect's database and compiling kernels"

_watcher: ContextVar[Callable[[str], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(show: Callable[[str], None]) -> Iterator[None]:
    token = _watcher.set(show)
    try:
        yield
    finally:
        _watcher.reset(token)


def announce(activity: str) -> None:
    if show := _watcher.get():
        show(activity)
