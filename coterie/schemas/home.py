"""Where coterie keeps what it can make again: Prefect's history, compiled code and templates."""

import os
import tempfile
from functools import cache
from pathlib import Path

from platformdirs import user_cache_path


def home() -> Path:
    """It holds no data and may be deleted."""
    if stated := os.environ.get("COTERIE_HOME"):
        return Path(stated).resolve()
    usual = user_cache_path("coterie")
    return usual.resolve() if can_write(usual) else _temporary_home()


def can_write(folder: Path) -> bool:
    """Whether it could be written to, once it has been made."""
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))
    return nearest.is_dir() and os.access(nearest, os.W_OK)


@cache
def _temporary_home() -> Path:
    """Compiled kernels are code, so a folder that anyone else can write to will not do."""
    folder = Path(tempfile.gettempdir(), f"coterie-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    is_private = found.st_uid == os.getuid() and not found.st_mode & 0o077
    return folder if is_private else Path(tempfile.mkdtemp(prefix="coterie-"))
