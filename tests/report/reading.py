"""Reads printed figures back, without the product's own formatting."""

import re

_UNITS = {"%": 0.01, "M": 1e6, "B": 1e9}


def agrees(printed, value):
    """Whether `value` rounds to the printed figure, at the figure's own precision."""
    text = printed.replace("−", "-").replace(",", "").strip("▲▼\xa0 \n")
    if text in ("<0.1%", ">99%"):
        return 0 < value < 0.001 if text[0] == "<" else 0.99 < value < 1
    digits, decimals, unit = re.fullmatch(r"(-?\d+(?:\.(\d+))?)([%MB]?)", text).groups()
    scale = _UNITS.get(unit, 1)
    return abs(float(digits) - value / scale) <= 0.5001 * 10 ** -len(decimals or "")
