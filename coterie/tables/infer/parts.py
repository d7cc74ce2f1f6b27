"""Columns whose cells hold several things: the choices of a question, or a vector's numbers."""

import re
from collections import Counter
from itertools import pairwise

import pyarrow as pa
import pyarrow.compute as pc

from coterie.schemas.text import tidy
from coterie.spec.table import Feature
from coterie.tables.infer.column import RawColumn
from coterie.tables.infer.numbers import matching

LIST_MARKS = "[]{}'\""
"""What Python, JSON and PostgreSQL put around the items of a list. Matching passes over them."""

_MOST_OPTIONS = 60
_SEPARATORS = "\n;|,/+ "
_ALSO_IN_LEVELS = "/+ "
_RAREST_OPTION = 0.01


def split_column(name: str, column: RawColumn) -> dict[str, Feature]:
    """A feature for each part of the cells; none if they have no parts."""
    if column.vectors is not None:
        positions = range(1, column.vectors.shape[1] + 1)
        return {
            f"{name}_{at}": Feature(type="numeric", column=name, position=at) for at in positions
        }
    for separator in _SEPARATORS:
        if options := _options(column.joined, separator):
            whole = {"type": "asymmetric", "column": name, "separator": separator}
            return {
                f"{name}: {option}": Feature.model_validate(
                    whole | {"present": option, "item": option}
                )
                for option in options
            }
    return {}


def part_of(column: RawColumn, name: str, feature: Feature) -> RawColumn:
    if feature.position:
        assert column.vectors is not None
        return RawColumn(name, pa.chunked_array([column.vectors[:, feature.position - 1]]))
    assert feature.separator and feature.present
    whole = column.joined
    codes, texts, _ = whole.distinct
    wanted = _fenced(pa.array([feature.present]), feature.separator)[0].as_py()
    is_chosen = pc.match_substring(_fenced(texts, feature.separator), wanted)
    cells = pc.if_else(whole.is_present, pc.if_else(is_chosen, feature.present, "0"), None)
    return RawColumn(name, pa.chunked_array([cells.take(pa.array(codes, mask=codes < 0))]))


def _fenced(texts: pa.Array, separator: str) -> pa.Array:
    """`A; b` becomes `;a;b;`, so that no choice is found inside another."""
    bare = pc.replace_substring_regex(pc.utf8_lower(texts), f"[{re.escape(LIST_MARKS)}]", "")
    fenced = pc.binary_join_element_wise("", bare, "", separator)
    tight = pc.replace_substring_regex(fenced, rf"\s*[{separator}]\s*", separator)
    return pc.replace_substring_regex(tight, rf"[^\S{separator}]+", " ")


def _options(column: RawColumn, separator: str) -> list[str]:
    """The choices that the cells combine, without rare write-ins."""
    if not column.is_text:
        return []
    _, texts, counts = column.distinct
    texts, counts = texts.filter(column.is_present), counts[column.is_present]
    if counts[matching(texts, rf"[{separator}]\s*\S")].sum() <= 0.05 * counts.sum():
        return []
    if matching(texts, r"^\s*[\[{].*[\]}]\s*$").all():
        items = pc.replace_substring_regex(texts, r"""^\s*.['"]?|['"]?.\s*$""", "")
        texts = pc.replace_substring_regex(items, r"""['"]?,\s*['"]?""", ",")
    # The first few cells spare a column of prose from being split whole.
    for some in (texts[:2000], texts):
        pieces = pc.split_pattern(some, separator)
        if len(pieces.flatten().unique()) > 20 * _MOST_OPTIONS:
            return []
    spellings: dict[str, str] = {}
    for piece in sorted(set(map(tidy, pieces.flatten().unique().to_pylist()))):
        spellings[piece.lower()] = min(piece, spellings.get(piece.lower(), piece), key=str.isupper)
    chosen, following = Counter[str](), Counter[tuple[str, str]]()
    places: set[tuple[int, str]] = set()
    for cell, count in zip(pieces.to_pylist(), counts.tolist(), strict=True):
        choices = [spellings[key] for piece in cell if (key := tidy(piece).lower())]
        chosen.update(dict.fromkeys(choices, count))
        following.update(dict.fromkeys(pairwise(choices), count))
        places.update(enumerate(choices))
    least = max(2, _RAREST_OPTION * counts.sum())
    common = {choice for choice, count in chosen.items() if count >= least}
    # In "Portland, Oregon" and "Red, small", each piece keeps its place.
    positions = Counter(choice for _, choice in places)
    is_free = sum(positions[choice] > 1 for choice in common) >= len(common) / 2
    # Job titles also share words, but have many rare ones besides.
    least_covered = 0.98 if separator in _ALSO_IN_LEVELS else 0.8
    is_covered = sum(map(chosen.__getitem__, common)) > least_covered * chosen.total()
    are_amounts = separator == "," and sum(map(_is_digits, common)) > len(common) / 2
    # A form lists its choices in one order, and words in a sentence or a name have none.
    is_prose = separator in _ALSO_IN_LEVELS and any((b, a) in following for a, b in following)
    if not (is_free and is_covered) or are_amounts or is_prose:
        return []
    # An option may hold the separator: "Sport (tennis, golf)".
    after = {a: b for (a, b), count in following.items() if chosen[a] == count == chosen[b] > 1}
    options = []
    for first in sorted(common - set(after.values())):
        run = [first]
        while run[-1] in after and after[run[-1]] not in run:
            run.append(after[run[-1]])
        options.append(f"{separator} ".join(run))
    # "Light blue" and "Blue green" are two levels. Real choices come in far more combinations.
    fewest_texts = len(options) * (3 if separator in _ALSO_IN_LEVELS else 1)
    return options if 2 < len(options) <= _MOST_OPTIONS and len(texts) > fewest_texts else []


def _is_digits(choice: str) -> bool:
    return bool(re.search(r"\d{3}", choice))
