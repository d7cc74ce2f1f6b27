"""Fills a template, with the user's overrides, logo and paper size. Every report comes this way."""

import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import (
    ChoiceLoader,
    FileSystemBytecodeCache,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateSyntaxError,
)
from jinja2.bccache import Bucket
from jinja2.sandbox import ImmutableSandboxedEnvironment
from pydantic import BaseModel

from coterie import __version__
from coterie.report import formats, palette
from coterie.report.assets import TEMPLATES, data_address, font_faces, logo_address
from coterie.schemas.errors import SpecError
from coterie.schemas.home import can_write, home
from coterie.schemas.result import REAL_EFFECT
from coterie.schemas.text import counted
from coterie.schemas.thresholds import GATES
from coterie.spec.delivery import Report

_EXTENSIONS = ("html", "css")
_PYDANTIC_NAMES = frozenset(dir(BaseModel))
# Without a left-to-right mark, an Arabic or Hebrew name draws its sign and numbers into itself.
_RIGHT_TO_LEFT_NAME = re.compile("[\u0590-\u08ff](?= [≥≤=≠(])")
_FILTERS = (
    formats.breakable, formats.clip, formats.count, formats.day, formats.number, formats.percent,
    formats.score, formats.time, formats.upper_first, palette.colour, palette.paint, palette.shade,
    counted,
)  # fmt: skip


class _Sandbox(ImmutableSandboxedEnvironment):
    def is_safe_attribute(self, obj: Any, attr: str, value: Any) -> bool:
        # Among pydantic's own methods are some that read files and pickles.
        if isinstance(obj, BaseModel) and attr in _PYDANTIC_NAMES:
            return False
        return super().is_safe_attribute(obj, attr, value)


class _CompiledTemplates(FileSystemBytecodeCache):
    """Their folder may be deleted or fill up at any time, which must not cost a report."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        folder = Path(self.directory)
        with suppress(OSError):
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.mkdir(mode=0o700, exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def _built_in() -> _Sandbox:
    compiled = home() / f"templates-{__version__}"
    environment = _Sandbox(
        loader=FileSystemLoader(TEMPLATES),
        bytecode_cache=_CompiledTemplates(str(compiled)) if can_write(compiled) else None,
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update({function.__name__: function for function in _FILTERS})
    environment.globals.update(
        {name: value for name, value in vars(palette).items() if name.isalpha() and name.isupper()},
        STABLE_JACCARD=GATES.stable_jaccard,
        REAL_EFFECT=REAL_EFFECT,
    )
    return environment


def render_page(
    template: str, settings: Report, *, title: str, segment_ids: Iterable[int], **content: Any
) -> str:
    """One self-contained HTML page from a template that extends `base.html`.

    Users' templates see `content`, so it holds records, text and markup, and never an array or a
    frame, whose methods write files. `segment_ids` are those whose colours the page uses.
    """
    with _blaming(settings.templates):
        page = _environment(settings.templates).get_template(template)
        html = page.render(
            settings=settings,
            title=title,
            segment_ids=sorted({0, *segment_ids}),
            logo=settings.logo and logo_address(settings.logo),
            fonts=font_faces(lambda path: data_address(path.read_bytes(), "font/ttf")),
            **content,
        )
    return _RIGHT_TO_LEFT_NAME.sub("\\g<0>\u200e", html)


def check_settings(settings: Report) -> None:
    """Raise the `SpecError` that a bad logo or template would cause, before any fitting."""
    if settings.logo:
        logo_address(settings.logo)
    if settings.templates:
        compile_templates(settings.templates)


def compile_templates(folder: str | None = None) -> None:
    """Compile the templates in `folder`, or else the built-in ones, which are then kept."""
    environment = _environment(folder)
    with _blaming(folder):
        for name in FileSystemLoader(folder or TEMPLATES).list_templates():
            if name.endswith(_EXTENSIONS):
                environment.get_template(name)


def _environment(folder: str | None) -> _Sandbox:
    if folder is None:
        return _built_in()
    if not Path(folder).is_dir():
        problem = f"report.templates: {folder} is not a folder. Paths are relative to the spec."
        raise SpecError("bad_template", problem)
    own = FileSystemLoader(TEMPLATES)
    users = FileSystemLoader(folder, encoding="utf-8-sig")
    loader = ChoiceLoader([users, own, PrefixLoader({"coterie": own})])
    return _built_in().overlay(loader=loader, bytecode_cache=None)


@contextmanager
def _blaming(folder: str | None) -> Iterator[None]:
    """A failure inside a user's template is theirs to fix; any other is a bug."""
    try:
        yield
    except UnicodeDecodeError as error:
        problem = f"report.templates: a file in {folder} is not UTF-8. Save it as UTF-8."
        raise SpecError("bad_template", problem) from error
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        theirs = [f for f in frames if folder and Path(f.filename).is_relative_to(folder)]
        if not theirs:
            raise
        cause = error.message if isinstance(error, TemplateSyntaxError) else error
        place = f"{theirs[-1].filename}:{theirs[-1].lineno}"
        problem = f"{place}: {type(error).__name__}: {cause}. Correct the template or remove it."
        raise SpecError("bad_template", problem) from error
