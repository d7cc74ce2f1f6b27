"""Running flows in the caller's process, and leaving that process as it was found."""

from __future__ import annotations

import gc
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coterie import GC_THRESHOLDS, NO_TELEMETRY
from coterie.schemas.text import without_credentials

if TYPE_CHECKING:
    from coterie.spec.table import Place
    from coterie.tasks.handover import Handover

# Ours, and those that libraries set when a run first imports them.
_VARIABLES = (*NO_TELEMETRY, "no_proxy", "KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK")
_lock = threading.Lock()
_found: list[tuple[dict[str, str | None], tuple[int, int, int]]] = []


def run_flow(name: str, source: Any, settings: dict[str, Any], **parameters: Any) -> Any:
    with process_kept():
        from coterie.flows.runtime.engine import Engine

        with Engine() as engine:
            return engine.run(name, *_hand_over(source, settings, parameters))


def _hand_over(
    source: Any, settings: dict[str, Any], parameters: dict[str, Any]
) -> tuple[Handover, dict[str, Any]]:
    """Paths go to the flow as parameters, as a deployment's do. Anything else is handed over."""
    from coterie.store.storage import locate
    from coterie.tasks.handover import Handover

    # A URL with a password in it is refused before Prefect can record it.
    for place in filter(None, map(parameters.get, ("store", "run_dir"))):
        locate(place)
    paths = {"spec": source} | {key: v for key, v in settings.items() if v is not None}
    if paths.keys() <= {"spec", "data"} and all(map(_can_be_stored, paths.values())):
        return Handover(), {key: str(v) for key, v in paths.items()} | parameters
    shown = str(source) if _can_be_stored(source) else "(given in Python)"
    return Handover((source, settings)), {"spec": shown} | parameters


def secret_url(place: Place | None) -> str | None:
    """The value of a place's `url_secret`. Prefect is imported only if there is one."""
    if place is None or place.url_secret is None:
        return None
    with process_kept():
        from coterie.flows.runtime.engine import import_prefect
        from coterie.tasks import secrets

        import_prefect()
        return secrets.secret_url(place)


@contextmanager
def process_kept() -> Iterator[None]:
    """A run switches telemetry off and collects garbage rarely. The last to end undoes both."""
    with _lock:
        _found.append(({name: os.environ.get(name) for name in _VARIABLES}, gc.get_threshold()))
        gc.set_threshold(*GC_THRESHOLDS)
        os.environ.update(NO_TELEMETRY)
    try:
        yield
    finally:
        with _lock:
            variables, thresholds = _found.pop()
            gc.set_threshold(*thresholds)
            for name, value in variables.items() if not _found else ():
                if value is None:
                    os.environ.pop(name, None)
                else:
                    os.environ[name] = value


def _can_be_stored(place: object) -> bool:
    return isinstance(place, str | Path) and without_credentials(str(place)) == str(place)
