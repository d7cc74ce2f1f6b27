"""Reading a column's name: its words, and what its numbers measure."""

import math
import re
import tomllib
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any

import numpy as np

from coterie.analysis.profile.conditions import shortened
from coterie.schemas.questions import column_titles, item_texts
from coterie.schemas.titles import without_opening
from coterie.spec.table import Feature

_BRACKETS = re.compile(r"\s*[(\[][^)\]]*[)\]]")
_CAMEL_HUMP = re.compile(r"(?<=[A-Za-z][a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_CODE = re.compile(r"[A-Za-z]{1,2}\d+(?:[_.]\w{1,2})+")
_SEPARATOR = re.compile(r"[_\s]+|(?<=[^\W\d]{2})\.(?=[^\W\d]{2})")
# A bare "recency" that reaches this far is in days: in weeks or months it would be years.
_SURELY_DAYS = 90
_LONGEST_UNIT = 12


@dataclass(frozen=True)
class DegreeWords:
    """The words for the degrees of one kind of number. `words.toml` explains the fields."""

    name: str
    low: list[str]
    high: list[str]
    mid: list[str] = field(default_factory=list)
    between: str = "{} {low} to {high}"
    none: str | None = None
    some: str = "with {}"
    noun: str | None = None
    pattern: str = ""
    within: tuple[float, float] = (-math.inf, math.inf)
    reaches: float = -math.inf
    starts: list[float] = field(default_factory=list)
    whole: bool = False


@dataclass(frozen=True)
class Measure:
    noun: str
    scale: DegreeWords
    days: int | None = None
    """For the time since something happened, the days in one unit, if that is known."""


@cache
def word_lists() -> dict[str, Any]:
    return tomllib.loads((files(__package__) / "words.toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=4096)
def column_words(name: str) -> str:
    """A column's name as it would be written in a sentence.

    >>> [column_words(name) for name in ("AvgOrderValue", "CREDIT_LIMIT", "Income (k$)")]
    ['average order value', 'credit limit', 'income']
    """
    lists = word_lists()
    bare = _BRACKETS.sub("", name).strip() or name
    if _CODE.fullmatch(bare):
        return bare
    if " " in bare and not (bare.istitle() or bare.isupper()):
        # Someone wrote this as text, so its capitals are meant.
        words = bare.split()
        words[0] = words[0].lower() if " ".join(words[1:]).islower() else words[0]
    else:
        words = [word for word in _SEPARATOR.split(_CAMEL_HUMP.sub(" ", bare)) if word]
        is_shouted = bare.isupper() and len(bare) > 4 and not any(map(str.isdigit, bare))
        words = [word.lower() if is_shouted or _is_capitalised(word) else word for word in words]
    if len(words) > 1 and words[-1] in lists["units"]:
        words.pop()
    text = " ".join(lists["abbreviations"].get(word.lower(), word) for word in words)
    return lists["names"].get(text.lower(), text) or name


def _is_capitalised(word: str) -> bool:
    return word[:1].isupper() and word[1:].islower()


def nouns(features: Mapping[str, Feature], dates: Container[str] = ()) -> dict[str, str]:
    """Each column's words, or a fuller text where two of a type would have the same words.

    The columns `dates` hold the days since a date.
    """
    items, titles = item_texts(features), column_titles(features)
    words = {}
    for name in features:
        text = items.get(name, name)
        is_asked = text != name or "?" in text
        words[name] = shortened(_gist(text) if is_asked else column_words(name))
        if name in dates:
            event = re.sub(word_lists()["date_words"], "", words[name]).strip()
            words[name] = f"days since {event or 'date'}"
    uses = Counter((text, features[name].type) for name, text in words.items())
    return {
        name: text if uses[text, features[name].type] == 1 else shortened(titles.get(name, name))
        for name, text in words.items()
    }


def _gist(text: str) -> str:
    """A question or label for the middle of a sentence."""
    gist = without_opening(text)
    first, _, rest = gist.partition(" ")
    return f"{first.lower()} {rest}" if _is_capitalised(first) and rest.islower() else gist


def unit_of(name: str, noun: str) -> str:
    """The bracketed end of a column's name, such as " (k$)", unless `noun` still has it."""
    unit = "".join(_BRACKETS.findall(name))
    return "" if unit in noun or len(unit) > _LONGEST_UNIT else unit


def singular(noun: str) -> str:
    return str(word_lists()["singular"].get(noun, noun.removesuffix("s")))


def is_rank(feature: Feature) -> bool:
    return any(word in word_lists()["ranking"] for word in (feature.question or "").lower().split())


def is_about_orders(nouns: Iterable[str]) -> bool:
    return any(word in word_lists()["trade"] for noun in nouns for word in noun.split())


def measure_of(noun: str, values: np.ndarray, *, trades: bool) -> Measure:
    """What a column measures, from its words and its sorted `values`.

    `trades` says whether the table is about orders.
    """
    is_whole = bool((values == np.round(values)).all())
    for scale in _scales():
        match = re.fullmatch(scale.pattern, noun, re.IGNORECASE | re.DOTALL)
        fits = scale.within[0] <= values[0] and scale.reaches <= values[-1] <= scale.within[1]
        fits = fits and values[: len(scale.starts)].tolist() == scale.starts
        if not (match and fits and (is_whole or not scale.whole)):
            continue
        named = scale.noun or next(filter(None, match.groupdict().values()), None)
        if scale.name != "recency":
            return Measure(named or noun, scale)
        days = (n for unit, n in word_lists()["days_in"].items() if f"{unit}s" in noun.split())
        unstated = 1 if values[-1] >= _SURELY_DAYS else None
        return Measure(named or ("order" if trades else "activity"), scale, next(days, unstated))
    raise AssertionError("the last scale takes every column")


def stated_measure(key: str, noun: str | None = None) -> Measure:
    """A measure that is known by something other than a column's name."""
    scale = DegreeWords(**word_lists()["stated"][key])
    return Measure(noun or scale.name, scale)


@cache
def _scales() -> list[DegreeWords]:
    return [DegreeWords(**fields) for fields in word_lists()["scales"]]
