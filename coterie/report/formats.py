"""Numbers and names, written as a person would write them."""

import math
import re
from datetime import UTC, datetime
from unicodedata import east_asian_width

from markupsafe import Markup, escape

from coterie.schemas.text import elided

BLANK = "–"
_LARGE = ((1e12, "T"), (1e9, "B"), (1e6, "M"))


def count(value: int) -> str:
    return f"{value:,}"


def number(value: float | None, spread: float | None = None) -> str:
    """A measurement to three significant digits, and never coarser than whole units below 1M.

    `spread`, the column's standard deviation, adds the digits that tell its values apart and
    drops those that do not.

    >>> number(1234.56), number(0.012345), number(51.5074, spread=0.02), number(2.5e6)
    ('1,235', '0.0123', '51.507', '2.5M')
    """
    if value is None or not math.isfinite(value):
        return BLANK
    size = abs(value)
    if size == 0 or (spread and size < min(spread / 1000, 0.005)):
        return "0"
    if not 1e-4 <= size < 1e15:
        return _signed(f"{value:.3g}")
    unit, suffix = next((pair for pair in _LARGE if size >= pair[0]), (1, ""))
    decimals = 2 - _magnitude(size / unit)
    if spread:
        telling = 1 - _magnitude(spread / unit)
        decimals = min(max(decimals, telling), max(telling + 1, 2))
    is_year = spread is not None and spread < 100 and 1800 <= value <= 2200
    text = f"{value / unit:{'' if is_year else ','}.{min(max(decimals, 0), 8)}f}"
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return "0" if text == "-0" else _signed(text) + suffix


def score(value: float | None, threshold: float | None = None) -> str:
    """An index to two decimals, or more where rounding would hide it or cross `threshold`.

    >>> score(0.314), score(0.0034), score(0.748, threshold=0.75)
    ('0.31', '0.003', '0.748')
    """
    if value is None or not math.isfinite(value):
        return BLANK
    decimals = 3 if 0.0005 < abs(value) < 0.005 else 2
    while threshold is not None and value < threshold <= round(value, decimals):
        decimals += 1
    return _signed(f"{round(value, decimals) + 0.0:,.{decimals}f}")


def percent(share: float | None) -> str:
    """A share that reads as 0% or 100% only when it is exactly that.

    >>> percent(0.4), percent(0.032), percent(0.0002), percent(0.999)
    ('40%', '3.2%', '<0.1%', '>99%')
    """
    if share is None or not math.isfinite(share):
        return BLANK
    if share < 0:  # of a total in which refunds are netted
        return _signed(f"{share:.1%}")
    if 0 < share < 0.001:
        return "<0.1%"
    if 0.995 <= share < 1 - 1e-9:
        return ">99%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def day(moment: datetime) -> str:
    moment = moment.astimezone(UTC)
    return f"{moment.day} {moment:%B %Y}"


def time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def upper_first(text: str) -> str:
    """Capitalises a plain first word, but not a key such as `min_share` or a symbol such as `k`."""
    return text[0].upper() + text[1:] if re.match(r"a |[a-z]{2,}\b", text) else text


def width(text: str) -> float:
    """The text's length in ems, by a count in which capitals and East Asian letters weigh more."""
    return sum(1 if east_asian_width(c) in "WF" else 0.75 if c.isupper() else 0.55 for c in text)


def clip(text: str, ems: float) -> str:
    """The text, or as much of its start and end as fits in `ems`."""
    return elided(text, ems, width)


def breakable(name: str) -> Markup:
    """Lets a long name wrap at its underscores rather than inside a word."""
    return Markup("_<wbr>").join(name.split("_")) if width(name) > 12 else escape(name)


def _magnitude(size: float) -> int:
    return math.floor(math.log10(size))


def _signed(text: str) -> str:
    return text.replace("-", "−")
