"""The order of bands: "18-29", "$25,000 to $49,999", "Under 1 year", "Twice a week"."""

import math
import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from coterie.tables.vocabulary import languages, mentions, plain, scores, words

_NUMBER = re.compile(r"(\d{1,3}(?:[,.' ’]\d{3})+(?!\d)|\d+)(?:[.,](\d+))?")
# As R's and pandas' `cut` write them: (25,35].
_INTERVAL = re.compile(r"^[(\[]([\d.]+), ?([\d.]+)[)\]]$")
_DAYS_IN_YEAR = 365


class _Band(NamedTuple):
    low: float
    high: float
    is_range: bool
    is_rate: bool = False


def band_ranks(levels: Sequence[str]) -> list[tuple[float, float]] | None:
    """Each level's bounds, if some are ranges or rates and none overlaps another."""
    bands = [band for level in levels if (band := _band(level))]
    if len(bands) < len(levels) or not any(band.is_range for band in bands):
        return None
    if len({band.is_rate for band in bands if band.high}) > 1:
        return None
    ranks = [(band.low, band.high) for band in bands]
    ordered = sorted(ranks)
    # Twelve months are a little short of a year.
    is_apart = all(a[1] <= 1.03 * b[0] for a, b in zip(ordered, ordered[1:], strict=False))
    return ranks if is_apart or all(band.is_rate or not band.high for band in bands) else None


def _band(level: str) -> _Band | None:
    level = _INTERVAL.sub(r"\1 - \2", level)
    text = plain(level.replace("/", " per "))
    numbers, multiples = _numbers(level)
    period = _period(text)
    if not numbers:
        if rate := next((n for p, n in _table("rate").items() if f" {p} " in f" {text} "), None):
            numbers, period = [rate], _DAYS_IN_YEAR
        elif (count := _spelled(text)) is not None:
            numbers = [count]
        elif period:
            numbers = [1]
        else:
            return None
        multiples = [None]
    if len(numbers) > 2:
        return None
    if period:
        values = [number * _DAYS_IN_YEAR / period for number in numbers]
    else:
        # In "$40-75k" the k belongs to both, but not in "500-1k".
        shared = multiples[-1] if numbers[0] <= numbers[-1] else None
        values = [n * (m or shared or 1) for n, m in zip(numbers, multiples, strict=True)]
    low, high = values[0], values[-1]
    if len(values) == 2:
        is_joined = re.search(r"\d\D*([-–—~,_]|\s)\D*\d", level)
        return _Band(low, high, True, bool(period)) if low < high and is_joined else None
    if re.search("[<≤]", level) or mentions(text, "below"):
        return _Band(0, high, True, bool(period))
    if re.search(r"[>≥]|\+", level) or mentions(text, "above"):
        return _Band(low, math.inf, True, bool(period))
    return _Band(low, high, bool(period), bool(period))


def _numbers(level: str) -> tuple[list[float], list[float | None]]:
    """The numbers, and what the word after each multiplies it by."""
    numbers, multiples = [], []
    for match in _NUMBER.finditer(level):
        numbers.append(float(re.sub(r"\D", "", match[1]) + "." + (match[2] or "0")))
        after = re.match(r"\+?\s?([^\W\d]*)", level[match.end() :])
        multiples.append(_table("multiple").get(plain(after[1] if after else "")))
    return numbers, multiples


def _period(text: str) -> float | None:
    """The days in the "week" of "twice a week"."""
    units = re.findall(rf"\b(?:{'|'.join(words('per'))}) (?=(\w+))", text)
    lengths = filter(None, map(_table("multiple").get, units))
    return next((days for days in lengths if days <= _DAYS_IN_YEAR), None)


def _spelled(text: str) -> float | None:
    found = [n for phrase, n in _table("number").items() if f" {phrase} " in f" {text} "]
    return min(found, default=None) if len(text.split()) == 1 or _period(text) else None


@cache
def _table(key: str) -> dict[str, float]:
    """Longer phrases first."""
    merged = {phrase: n for lists in languages() for phrase, n in scores(lists, key).items()}
    return dict(sorted(merged.items(), key=lambda item: -len(item[0])))
