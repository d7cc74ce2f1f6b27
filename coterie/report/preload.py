"""Work that every report needs and that can be done before the analysis ends."""

from contextlib import suppress
from importlib import import_module

from coterie.report.pages import compile_templates
from coterie.report.pdf import load_weasyprint
from coterie.schemas.errors import SetupError


def preload() -> None:
    import_module("coterie.report.html")
    compile_templates()
    # `render_pdf` reports the missing libraries, once the other files are safe.
    with suppress(SetupError):
        load_weasyprint()
