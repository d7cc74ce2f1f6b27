"""How names, levels and addresses are compared, quoted and shortened, the same everywhere."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from itertools import accumulate

_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1f\x7f\u200b\ufeff]")
_WHOLE_WITH_FRACTION = re.compile(r"^(-?\d+)[.,]0{1,2}$")
_URL_PASSWORD = re.compile(r"(?<=://)[^/\s:]*:[^/\s]*@")
_URL_TOKEN = re.compile(
    r"(?<=[?&])[\w-]*(sig|signature|token|key|secret|password|pwd|credential)=[^&\s]+", re.I
)
_HEAD_SHARE = 0.65


def tidy(text: str) -> str:
    """The text as it shows: composed accents, single spaces and no invisible characters."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def tidy_level(text: str) -> str:
    """Also drops the `.0` that programs add to the codes of a column with blanks."""
    return _WHOLE_WITH_FRACTION.sub(r"\1", tidy(text))


def level_key(text: str) -> str:
    """Equal for spellings of one level, such as `Gold`, `gold ` and `GOLD`."""
    key = unicodedata.normalize("NFKC", tidy_level(text)).casefold()
    return key.removesuffix(".") or key


def name_key(text: str) -> str:
    """Equal for spellings of one column name, such as `Annual Spend` and `annual_spend`."""
    return re.sub(r"[\s_.-]+", "", level_key(text))


def inert(text: object) -> str:
    """One line, with control characters spelled out."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(text))


def quoted(value: object) -> str:
    """A user's text for a message: short, on one line and without control characters."""
    text = str(value)
    text = text if len(text) <= 60 else text[:57] + "..."
    return f'"{inert(text)}"'


def elided(text: str, room: float, width: Callable[[str], float] = len) -> str:
    """The text within `room`. Its middle goes, as long names often differ only at the end.

    >>> elided("rude to ask someone to switch seats in order to be closer to friends", 44)
    'rude to ask someone to … closer to friends'
    """
    if width(text) <= room:
        return text

    def fitting(parts: list[str], most: float) -> list[str]:
        return parts[: sum(used <= most for used in accumulate(map(width, parts)))]

    # Whole words are kept, unless they would leave half of the room empty.
    for parts, mark in ((re.findall(r"\s*\S+", text), " …"), ([*text], "…")):
        head = "".join(fitting(parts, (room - width(mark)) * _HEAD_SHARE))
        tail = "".join(fitting(parts[::-1], room - width(head + mark))[::-1])
        if head and width(head + tail) >= room / 2:
            break
    # A text that was cut before gets no second mark beside the first.
    return head.removesuffix(mark) + mark + tail.removeprefix(mark)


def listed(values: Sequence[object], most: int = 6) -> str:
    shown = ", ".join(map(quoted, values[:most]))
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def closest(word: str, choices: Iterable[str]) -> str | None:
    by_key = {name_key(choice): choice for choice in choices}
    matches = get_close_matches(name_key(word), by_key, n=1, cutoff=0.65)
    return by_key[matches[0]] if matches else None


def without_credentials(text: str) -> str:
    """The text with the passwords and access tokens of any URL in it masked."""
    return _URL_TOKEN.sub("***", _URL_PASSWORD.sub("***@", text)) if "://" in text else text
