"""What a table's rows look like, and whether another row is one of them.

A cell is familiar if its column holds others like it: a number among numbers, a date among dates,
or a level that recurs. Headers, units, titles and footers are the rows whose cells are not.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from coterie.tables.infer.numbers import MISSING_NUMBERS

_NUMBER = re.compile(r"[^\w]*\d[\d.,' \xa0]*(e[-+]?\d+)?[^\w]*", re.I)
_YEAR = re.compile(r"(19|20)\d\d")
_MOST_COLUMNS = 150
# How often a column of numbers is taken to hold a word, and how rare a row must be to be no data.
_WORD_AMONG_NUMBERS = 0.02
_TOO_RARE = 0.001
_MANY_STRANGE = 5


class Row(NamedTuple):
    line: int
    last_line: int
    cells: list[str]


class Likeness(NamedTuple):
    familiar: int
    strange: int
    misplaced: int
    """Of the strange cells, those in columns of numbers, dates or codes."""
    chance: float
    """That a row of data has cells as strange."""

    @property
    def is_data(self) -> bool:
        return 4 * self.familiar > self.strange

    @property
    def is_names(self) -> bool:
        return not self.is_data and self.chance < _TOO_RARE

    @property
    def is_far_out(self) -> bool:
        """More cells are strange than a few rare answers would explain."""
        return self.strange >= _MANY_STRANGE and self.chance < _TOO_RARE


class Shape:
    """Learnt from some rows, of which a few may be headers or notes."""

    def __init__(self, rows: Sequence[Row]) -> None:
        cells = [tuple(cell.strip() for cell in row.cells) for row in rows]
        self.width = usual_width(cells[len(cells) // 2 :])[0]
        body = [row for row in cells[len(cells) // 2 :] if len(row) == self.width]
        self.used = [j for j in range(self.width) if any(row[j] for row in body)]
        # A header that is repeated further down must not make itself familiar.
        runs = [row for row, below in pairwise(cells) if row == below]
        often = [row for row, count in Counter(cells).items() if count > max(3, len(cells) / 6)]
        distinct = [*set(cells), *runs, *often, *often]
        self.numeric: list[int] = []
        self._forms: dict[int, Counter[str]] = {}
        self._chances: dict[int, float] = {}
        self._has_digits: set[int] = set()
        for j in self.used[:_MOST_COLUMNS]:
            forms = self._forms[j] = _forms(row[j] for row in distinct if j < len(row))
            lower = _forms(row[j] for row in body)
            recurring = [form for form, count in forms.items() if count > 1]
            if 2 * lower["#"] > lower.total():
                self.numeric.append(j)
                self._chances[j] = _WORD_AMONG_NUMBERS
            # A tick box holds its own name or nothing, so it tells no header from a row.
            elif len(recurring) > 1 or (recurring and len({row[j] for row in body} - {""}) > 1):
                every = _forms(row[j] for row in cells if j < len(row))
                rare = every.total() - sum(every[form] for form in recurring)
                self._chances[j] = (rare + 1) / (every.total() + 1)
            if 2 * sum(count for form, count in lower.items() if "#" in form) > lower.total():
                self._has_digits.add(j)

    def compare(self, cells: Sequence[str], *, is_learnt: bool = False) -> Likeness:
        """`is_learnt` says that the row was among those that the shape was learnt from."""
        familiar, strange = 0, []
        for j, chance in self._chances.items():
            form = _form(cells[j]) if j < len(cells) else None
            if form is None:
                continue
            others = self._forms[j][form] - is_learnt
            # Two header rows may say the same, so one other cell proves nothing.
            if others > 1 or (form == "#" and j in self.numeric):
                familiar += 1
            elif j in self.numeric or (others < 1 and chance < 0.5):
                strange.append(j)
        chance = math.prod(self._chances[j] for j in strange)
        return Likeness(familiar, len(strange), len(self._has_digits.intersection(strange)), chance)

    def has_labels(self, cells: Sequence[str]) -> bool:
        """Whether the row's numbers could name columns: years, or a count from 0 or 1."""
        above = [cells[j].strip() for j in self.numeric if j < len(cells)]
        numbers = [cell for cell in above if is_number(cell)]
        start = int(len(numbers) > 2 and numbers[0] == "1")
        is_count = len(numbers) > 1 and numbers == [str(start + j) for j in range(len(numbers))]
        return is_count or (bool(numbers) and all(map(_YEAR.fullmatch, numbers)))

    def unique_cell(self, cells: Sequence[str]) -> int | None:
        """A column in which no row of data is like this learnt row."""
        forms = ((j, _form(cells[j])) for j in self._forms if j < len(cells))
        return next((j for j, form in forms if form and self._forms[j][form] <= 1), None)


def is_blank(row: Iterable[str]) -> bool:
    return not "".join(row).strip()


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell[:60]))


def usual_width(rows: Sequence[Sequence[str]]) -> tuple[int, int]:
    """The commonest number of cells, and how many rows have it."""
    return max(Counter(map(len, rows)).items(), key=lambda item: (item[1] * (item[0] > 1), item[0]))


def _form(cell: str) -> str | None:
    """Equal for cells that differ only in their digits; None for a missing one."""
    cell = cell.strip().lower()
    if cell in MISSING_NUMBERS:
        return None
    return "#" if is_number(cell) else re.sub(r"\d+", "#", cell.replace("#", "♯"))


def _forms(cells: Iterable[str]) -> Counter[str]:
    return Counter(filter(None, map(_form, cells)))
