"""Addresses that may hold credentials, and the files behind fsspec URLs."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from coterie.schemas.errors import CoterieError, DataError, SetupError, SpecError
from coterie.schemas.extras import require_extra
from coterie.spec.table import Place


def address_of(place: Place, url: str | None) -> str | None:
    """The path or URL that a spec points to; `url` is the value of its secret."""
    if url or place.path:
        return url.strip() if url and place.has_url else place.path
    if place.url_secret:
        raise SpecError(
            "secret_unavailable",
            f"The Prefect secret {place.url_secret} can be read only inside a flow. "
            "To use this command, put the URL in an environment variable and name it in url_env.",
        )
    if place.url_env and not os.environ.get(place.url_env):
        raise SpecError(
            "variable_unset",
            f"The environment variable {place.url_env}, named in url_env, is not set. "
            "Set it to the URL.",
        )
    return os.environ[place.url_env].strip() if place.url_env else None


def public_name(address: str) -> str:
    """A file's name, or a URL without its user, password and query."""
    if "://" not in address:
        return os.path.basename(os.path.abspath(address)).encode(errors="replace").decode()
    return re.sub(r"://.*@", "://", re.sub(r"[?#][^@]*$|\?\w+=.*", "", address))


def scrub(error: BaseException | str, url: str) -> str:
    """A library's message without the credentials of the URL, in any spelling."""
    text = " ".join(str(error).split()) or type(error).__name__
    login = re.search(r"://([^:@/]*):?(.*)@", url)
    secrets = [*(login.groups() if login else ()), *re.findall(r"[?&][^=&]+=([^&]{4,})", url)]
    spellings = {spelling for secret in secrets for spelling in (secret, unquote(secret))}
    # A password with a bare @ is cut there, and its end shows up as the host.
    spellings.update(piece for secret in secrets for piece in secret.split("@"))
    for secret in sorted(filter(None, spellings), key=len, reverse=True):
        text = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", text)
    return re.sub(r"(://[^\s?]*)\?[^\s'\"]*", r"\1", text)[:500]


def file_system(url: str) -> tuple[Any, str]:
    import fsspec

    if url.startswith(("http://", "https://")):
        require_extra("aiohttp", "http")
    try:
        return fsspec.url_to_fs(url)
    except ImportError as error:
        raise SetupError("missing_extra", f"{public_name(url)}: {error}") from None
    except ValueError:
        raise SpecError(
            "unknown_protocol",
            f"{public_name(url)}: no file system has this protocol. For a database, name its URL "
            "in url_env and add a query (to read) or a table (to publish).",
        ) from None


@contextmanager
def transfer(url: str) -> Iterator[None]:
    """Turn the failures of any file system, each with its own classes, into ours."""
    try:
        yield
    except CoterieError:
        raise
    except Exception as error:
        is_absent = isinstance(error, FileNotFoundError) or getattr(error, "status", 0) == 404
        is_denied = isinstance(error, PermissionError) or getattr(error, "status", 0) in (401, 403)
        if is_absent or is_denied:
            cause = "it was not found" if is_absent else "access was denied"
            problem = f"{public_name(url)}: {cause}. Check the URL and the credentials."
            raise DataError("unreadable", problem) from None
        problem = f"{public_name(url)}: the transfer failed ({scrub(error, url)}). Try again."
        raise SetupError("connection", problem) from None
