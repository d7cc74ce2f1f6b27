"""Conditions on rows: testing them, rounding their thresholds and putting them in words."""

import math
import re
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from coterie.schemas.segments import Condition
from coterie.schemas.text import elided
from coterie.spec.table import FeatureType

_LONGEST_NAME = 48
_BAND = re.compile(r"(\W?\d[\d,.]*) ?(?:-|–|to) ?(\W?\d[\d,.]*)")
_LONGEST_MIDDLE = 40
_SIGNS = {"==": "=", "!=": "≠", ">=": "≥", "<=": "≤"}


def holds(condition: Condition, frame: pd.DataFrame) -> np.ndarray:
    """For which rows a condition is true, with shape (n_rows,). It is never true of a blank."""
    cells = frame[condition.column]
    if cells.dtype == "category":
        levels, values = cells.cat.categories.tolist(), cells.cat.codes.to_numpy()
        target = levels.index(condition.value) if condition.value in levels else np.nan
        known = values >= 0
    else:
        values, target = cells.to_numpy(), float(condition.value)
        known = ~np.isnan(values)
    compare = {"<=": np.less_equal, ">=": np.greater_equal, "==": np.equal, "!=": np.not_equal}
    return compare[condition.operator](values, target) & known


def is_testable(condition: Condition, frame: pd.DataFrame) -> bool:
    """Whether the table still has the condition's column, as numbers or as levels."""
    cells = frame.get(condition.column)
    return cells is not None and isinstance(condition.value, str) == (cells.dtype == "category")


def round_outward(value: float, spread: float, *, up: bool) -> float:
    """Round to a step well under the column's spread, away from the rows that must be covered."""
    scale = min(spread, abs(value)) or 1
    digits = -math.floor(math.log10(scale / 4))
    scaled = round(value * 10.0**digits, 6)
    return round((math.ceil if up else math.floor)(scaled) / 10.0**digits, digits) + 0.0


def exact(value: float, *, could_be_year: bool = True) -> str:
    """A threshold as it is tested. One that may be a year takes no separator."""
    return f"{value:.12g}" if could_be_year and 1850 <= value <= 2100 else f"{value:,.12g}"


def rounded(value: float) -> str:
    """A figure for a sentence: whole from 100 up, and otherwise to three digits."""
    return exact(round(value)) if abs(value) >= 100 else f"{value:.3g}"


def share_of_rows(share: float) -> str:
    """A share in words, which never rounds some rows down to none."""
    if share == 0:
        return "no rows"
    return f"{share:.1%} of rows" if share >= 0.001 else "under 0.1% of rows"


def segments_named(ids: Iterable[int]) -> str:
    """Such as "segment 2" or "segments 1, 3 and 4"."""
    numbers = [str(id) for id in sorted(ids)]
    return f"segment{'s' * (len(numbers) > 1)} {joined(numbers)}"


def joined(parts: Sequence[str], word: str = "and") -> str:
    """Such as "a, b and c"."""
    return f" {word} ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def capitalised(text: str) -> str:
    """With a capital at the start, unless the first word has its own, as "iPhone" does."""
    return text[:1].upper() + text[1:] if text.partition(" ")[0].islower() else text


def shortened(name: str) -> str:
    """A level or column name for a sentence."""
    return elided(" ".join(name.split()), _LONGEST_NAME)


def onward(level: str, *, up: bool) -> str:
    """A level and those above or below it. A band is given by its far end.

    >>> onward("often", up=True), onward("30-44", up=False)
    ('often or above', '44 or below')
    """
    if band := _BAND.fullmatch(level):
        level = band[1 if up else 2]
    return f"{level} or {'above' if up else 'below'}"


def phrase(condition: Condition, kind: FeatureType, title: str | None = None) -> str:
    """A condition in a few words, such as "spend ≥ 100" or "plan: not gold"."""
    name, operator, value = (
        shortened(title or condition.column),
        condition.operator,
        condition.value,
    )
    if isinstance(value, str):
        if value.isdigit():
            return f"{name} {_SIGNS[operator]} {value}"
        is_long_middle = len(value) > _LONGEST_MIDDLE and " nor " in value
        level = "neutral" if is_long_middle else shortened(value)
        if operator in ("==", "!="):
            return f"{name}: {'not ' * (operator == '!=')}{level}"
        return f"{name}: {onward(level, up=operator == '>=')}"
    if operator == "==" and value == 0:
        return f"no {name}"
    if kind == "asymmetric" or (operator == "!=" and value == 0):
        return f"with {name}"
    return f"{name} {_SIGNS[operator]} {exact(value)}"


def range_phrase(conditions: Sequence[Condition], kind: FeatureType, title: str | None) -> str:
    """Conditions on one column in a few words, such as "age 30 to 45"."""
    bounds = {c.operator: c.value for c in conditions if not isinstance(c.value, str)}
    if set(bounds) == {">=", "<="} and len(conditions) == 2:
        low, high = exact(bounds[">="]), exact(bounds["<="])
        name = shortened(title or conditions[0].column)
        return f"{name} = {low}" if low == high else f"{name} {low} to {high}"
    return " and ".join(phrase(condition, kind, title) for condition in conditions)
