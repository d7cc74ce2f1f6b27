"""Prints a report's HTML as a tagged, archival PDF."""

import io
import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from datetime import datetime
from pathlib import Path
from types import ModuleType

from coterie.report.assets import font_faces
from coterie.schemas.errors import SetupError, SpecError
from coterie.schemas.record import Record

_NO_LIBRARIES = (
    "The PDF needs the Pango library, which is not installed. On Debian or Ubuntu run "
    "`apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0`; on macOS, "
    "`brew install pango`. To do without the PDF, set `report: {formats: [html]}`."
)
_NO_GLYPHS = (
    "Some letters show as boxes in the PDF, as no installed font has them. "
    "On Debian or Ubuntu run `apt install fonts-noto-core fonts-noto-cjk`."
)
# Cutting these parts out is far quicker than having WeasyPrint parse and then hide them.
_SCREEN_ONLY = re.compile("<!-- screen only -->.*?<!-- end screen only -->", re.DOTALL)


def render_pdf(html: str, record: Record, name: str = "result.json") -> bytes:
    """A PDF/A-3a file with `record` attached as `name`.

    The title, author and date come from the page's own `<head>`, and the same page gives the same
    bytes. Nothing is fetched: a page that refers to an outside file is refused.
    """
    weasyprint = load_weasyprint()
    from weasyprint.text.fonts import FontConfiguration
    from weasyprint.urls import FatalURLFetchingError, URLFetcher

    fonts = FontConfiguration()
    # The page's own copies are for the screen: WeasyPrint parses such long URLs slowly.
    faces = weasyprint.CSS(
        string=font_faces(Path.as_uri),
        font_config=fonts,
        url_fetcher=URLFetcher(allowed_protocols={"file"}),
    )
    fetcher = URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    # With a base, relative addresses reach the fetcher and are refused rather than skipped.
    page = weasyprint.HTML(
        string=_SCREEN_ONLY.sub("", html), url_fetcher=fetcher, base_url="file:///"
    )
    try:
        document = page.render(fonts, stylesheets=[faces], pdf_variant="pdf/a-3a")
        created = datetime.fromisoformat(document.metadata.created or "1970-01-01")
        attachment = weasyprint.Attachment(
            file_obj=io.BytesIO(record.model_dump_json(indent=2).encode()),
            name=name,
            description="Every figure in this report, unrounded",
            created=created,
            modified=created,
            relationship="Data",
        )
        with _one_glyph_warning():
            return document.write_pdf(pdf_variant="pdf/a-3a", attachments=[attachment])
    except FatalURLFetchingError as error:
        raise SpecError(
            "outside_file",
            f"A report template or logo refers to an outside file ({error}). "
            "Reports fetch nothing: embed it as a data: URL.",
        ) from None


def load_weasyprint() -> ModuleType:
    try:
        # On failure WeasyPrint prints advice, which would break `--json`.
        with redirect_stdout(io.StringIO()):
            import weasyprint
    except OSError as error:
        raise SetupError("no_pdf_libraries", _NO_LIBRARIES) from error
    return weasyprint


@contextmanager
def _one_glyph_warning() -> Iterator[None]:
    """WeasyPrint warns each time that it draws a letter without a font."""
    missing = []

    def hold_back(record: logging.LogRecord) -> bool:
        if ".notdef" not in str(record.msg):
            return True
        missing.append(record)
        return False

    logger = logging.getLogger("weasyprint")
    logger.addFilter(hold_back)
    try:
        yield
    finally:
        logger.removeFilter(hold_back)
    if missing:
        logging.getLogger(__name__).warning(_NO_GLYPHS)
