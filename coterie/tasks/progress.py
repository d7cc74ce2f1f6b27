"""Tells whoever is watching which step the flow is waiting for."""

from collections.abc import Callable
from contextvars import ContextVar

watcher: ContextVar[Callable[[str], None] | None] = ContextVar("watcher", default=None)


def announce(activity: str) -> None:
    if show := watcher.get():
        show(activity)
