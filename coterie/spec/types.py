"""The building blocks of the spec: its base class, checked texts and shorthand forms."""

import codecs
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from coterie.schemas.limits import MAX_NAME_LENGTH
from coterie.schemas.text import level_key, listed, without_credentials

Key = tuple[str | int, ...]
FORBIDDEN_IN_NAMES = '/\\:*?"<>|'


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _fill_empty_keys(cls, given: Any) -> Any:
        """A key without a value takes its default."""
        if not isinstance(given, dict):
            return given
        return {k: v for k, v in given.items() if v is not None or k not in cls.model_fields}


@dataclass(frozen=True)
class Origin:
    """Where each key of a spec was written. It takes no part in comparing specs."""

    file: str = field(default="", compare=False)
    lines: list[str] = field(default_factory=list, compare=False, repr=False)
    places: dict[Key, tuple[int, int]] = field(default_factory=dict, compare=False, repr=False)

    def place(self, key: Key) -> tuple[int, int]:
        """The line and column of the key or its nearest parent, counted from 0."""
        while key and key not in self.places:
            key = key[:-1]
        return self.places.get(key, (0, 0))

    def point(self, key: Key, problem: str, advice: str = "") -> str:
        return self.point_at(*self.place(key), problem, advice)

    def point_at(self, line: int, column: int, problem: str, advice: str = "") -> str:
        if not self.file:
            return without_credentials(f"{problem}. {advice}".strip())
        parts = [f"{self.file}:{line + 1}:{column + 1}: {problem}"]
        if line < len(self.lines):
            shown = "".join(filter(str.isprintable, without_credentials(self.lines[line][:2000])))
            parts.append(f"  {line + 1} | {shown[:160]}")
        return without_credentials("\n".join([*parts, advice]).rstrip())


def short_for(key: str, *others: str) -> Callable[[Any], Any]:
    """Let a single value stand for a section in which these keys hold it."""

    def expand(given: Any) -> Any:
        if given is None:
            return {}
        return given if isinstance(given, dict | Settings) else dict.fromkeys((key, *others), given)

    return expand


def names_as_keys(given: Any) -> Any:
    """Turn a name, or a list of names and one-key mappings, into one mapping."""
    if isinstance(given, str):
        return {given: {}}
    if not isinstance(given, list | tuple):
        return given
    mappings = (item if isinstance(item, dict) else {str(item): {}} for item in given)
    pairs = [pair for mapping in mappings for pair in mapping.items()]
    _refuse_repeats([str(name) for name, _ in pairs], str)
    return {str(name): settings for name, settings in pairs}


def as_list(given: Any) -> Any:
    return [given] if isinstance(given, str | int | float) else given


def _refuse_repeats(values: list[str], key: Callable[[str], str] = level_key) -> list[str]:
    counts = Counter(map(key, values))
    if repeated := sorted({value for value in values if counts[key(value)] > 1}):
        raise ValueError(f"lists {listed(repeated)} more than once\nKeep one of each.")
    return values


def _check_name(name: str) -> str:
    if name[0] in ". " or name[-1] in ". ":
        raise ValueError("cannot start or end with a dot or space\nIt names a folder in the store.")
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in name):
        raise ValueError("cannot hold control characters\nIt names a folder in the store.")
    if set(name) & set(FORBIDDEN_IN_NAMES):
        raise ValueError(
            f"cannot hold any of {' '.join(FORBIDDEN_IN_NAMES)}\nIt names a folder in the store."
        )
    if len(name.encode()) > 200:
        raise ValueError("is too long for a folder name\nShorten it.")
    return unicodedata.normalize("NFC", name)


def _check_path(path: str) -> str:
    if without_credentials(path) != path:
        raise ValueError(
            "holds a password or token, which would be stored with every run\n"
            "Put the URL in an environment variable, and name that variable in url_env."
        )
    if any(unicodedata.category(character) in ("Cc", "Zl", "Zp") for character in path):
        raise ValueError(
            "holds a control character, which a backslash in double quotes can make\n"
            "Put a Windows path in single quotes, or write / between folders."
        )
    return path


def _check_variable(name: str) -> str:
    if not name.replace("-", "_").isidentifier():
        raise ValueError("should be a name such as WAREHOUSE_URL\nKeep the URL out of the spec.")
    return name


def _check_encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError("is not a known encoding\nTry utf-8, utf-16 or cp1252.") from None
    return codecs.lookup(name).name


def _check_separator(given: str) -> str:
    words = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " "}
    mark = words.get(given.lower(), given)
    if len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0':
        raise ValueError('should be one character\nWrite it in quotes, as in ";", or write tab.')
    return mark


def _bool_as_text(given: Any) -> Any:
    return str(given).lower() if isinstance(given, bool) else given


Share = Annotated[float, Field(ge=0, le=1)]
Text = Annotated[str, BeforeValidator(_bool_as_text, json_schema_input_type=str | float | bool)]
Texts = Annotated[list[Text], BeforeValidator(as_list, json_schema_input_type=list[Text] | Text)]
Levels = Annotated[list[Text], Field(min_length=1), AfterValidator(_refuse_repeats)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH), AfterValidator(_check_name)]
Location = Annotated[
    str,
    Field(min_length=1, max_length=2000),
    BeforeValidator(lambda given: str(given) if hasattr(given, "__fspath__") else given),
    AfterValidator(_check_path),
]
Variable = Annotated[str, AfterValidator(_check_variable)]
Encoding = Annotated[str, AfterValidator(_check_encoding)]
Separator = Annotated[str, AfterValidator(_check_separator)]
