"""Optional parts, and what to install when one is missing."""

from importlib import import_module
from types import ModuleType

from coterie.schemas.errors import SetupError


def require_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise SetupError(
            "missing_extra",
            f'This needs {module}, which is not installed. Run: pip install "coterie[{extra}]"',
        ) from None
