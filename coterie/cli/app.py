"""What every command shares: its options, its reply and its exit status."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter

from coterie import __version__
from coterie.cli import terminal

if TYPE_CHECKING:
    from coterie.schemas.record import Finding

FAILED, BAD_INPUT, BROKEN, INTERRUPTED = 1, 2, 3, 130

app = App(
    name="coterie",
    help="Turn a table and a short spec into a segmentation, and keep it fresh.",
    version=__version__,
    default_parameter=Parameter(negative=()),
    help_format="plaintext",
)

Source = Annotated[str, Parameter(help="A YAML spec, or a table whose spec is to be inferred.")]
RunDir = Annotated[str, Parameter(help="A run's folder or URL.")]
Store = Annotated[str, Parameter(help="The folder or bucket URL that holds runs and logs.")]
Data = Annotated[str | None, Parameter(help="A table to read instead of the spec's.")]
Json = Annotated[
    bool, Parameter(help="Print one JSON document, on failure too.", show_default=False)
]


@dataclass(frozen=True)
class Reply:
    content: dict[str, Any] | str
    """A JSON document, or text."""
    status: int = 0


def exit_status(findings: Sequence["Finding"], *, ok: bool) -> int:
    """Also says on stderr why a report is missing."""
    from coterie.schemas.audit import REPORT_FAILED, REPORT_MISSING

    lost = {f.code: f.message for f in findings if f.code in REPORT_MISSING}
    terminal.warn(list(lost.values()))
    return BROKEN if REPORT_FAILED in lost else 0 if ok else FAILED
