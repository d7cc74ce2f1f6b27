"""The header: which rows it is, and the names and questions that they give."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from coterie.schemas.errors import DataError
from coterie.schemas.text import quoted, tidy
from coterie.tables.read.shape import Row, Shape, is_blank, is_number
from coterie.tables.read.source import Caption, Request
from coterie.tables.vocabulary import plain, words

MOST_TITLE_ROWS = 50
_MOST_HEADER_ROWS = 5
_TABLE_ROWS = 10
_QUESTION_IN_NAME = 50
_REMEMBERED_CELLS = 8


@dataclass(frozen=True)
class Header:
    rows: list[Row]
    """None of them for a table without a header."""
    last_line: int
    """The data begin below it."""
    shape: Shape

    @property
    def marks(self) -> list[list[str]]:
        """A few cells of each row, by which a later table too short to judge shows its header."""
        filled = ([*filter(None, map(tidy, row.cells))] for row in self.rows)
        return [cells[-_REMEMBERED_CELLS:] for cells in filled]


def find_header(head: Sequence[Row], request: Request, place: str) -> Header:
    """Among a table's first rows. `place` is the file and its word for a row."""
    data, earlier = request.data, request.earlier
    rows = [row for row in head if not is_blank(row.cells)]
    if not rows:
        raise DataError("empty_table", f"{place} 1: the table is empty. Export it again.")
    at = _stated_row(rows, request, place)
    count = data.header_rows
    if count is None and knew_one_row(request):
        count = 1
    elif earlier and count is None and earlier.header_cells == [] and at is None:
        count = 0

    known = [row for row in rows[:MOST_TITLE_ROWS] if _was_header(row, request)]
    below = rows[at or 0 :]
    table = _first_table([row for row in below if row not in known] or below)
    shape = Shape(table)
    if count == 0:
        return Header([], rows[at or 0].line - 1, shape)
    if at is None:
        at = rows.index(known[0]) if known else _likeliest_row(rows, table, shape, place)
    if count is not None:
        found = rows[at : at + count]
        return Header(found, found[-1].last_line, shape)

    def is_subheader(row: Row) -> bool:
        likeness = shape.compare(row.cells, is_learnt=row in table)
        has_only_units = 0 < likeness.misplaced == _filled(row) < len(shape.used)
        is_dashes = len(shape.used) > 1 and not "".join(row.cells).strip("-–—= ")
        return row in known or likeness.is_names or has_only_units or is_dashes

    first, last = at, at + len([*takewhile(is_subheader, rows[at + 1 : at + _MOST_HEADER_ROWS])])
    while first and not data.header_row and _spans(rows[first - 1], rows[first], shape):
        first -= 1
    return Header(rows[first : last + 1], rows[last].last_line, shape)


def _stated_row(rows: Sequence[Row], request: Request, place: str) -> int | None:
    """The row that the spec points to, or that names most of its columns."""
    if line := request.data.header_row:
        at = next((i for i, row in enumerate(rows) if row.line == line), None)
        if at is None:
            problem = "data.header_row points here, but no column names start here."
            raise DataError("no_header", f"{place} {line}: {problem}")
        return at
    if not request.wanted:
        return None
    counts = [request.count_wanted(row.cells) for row in rows[:MOST_TITLE_ROWS]]
    if knew_one_row(request):
        counts = [
            count and request.count_wanted(c or f"column_{j}" for j, c in enumerate(row.cells, 1))
            for count, row in zip(counts, rows, strict=False)
        ]
    return counts.index(max(counts)) if max(counts) > len(request.wanted) / 2 else None


def knew_one_row(request: Request) -> bool:
    """A model of release 0.1.0 took one row for the header, and any below it for data."""
    earlier = request.earlier
    return bool(earlier and earlier.header_row and earlier.header_cells is None)


def _was_header(row: Row, request: Request) -> bool:
    marks = (request.earlier and request.earlier.header_cells) or []
    cells = set(map(tidy, row.cells)) if len(marks) > 1 else set()
    # A respondent who ticks every box repeats the boxes' names, so every cell must be there.
    return any(cells.issuperset(mark) for mark in marks) and not any(map(is_number, cells))


def _first_table(rows: Sequence[Row]) -> Sequence[Row]:
    """The first sizeable table. Another starts with a row of words after a gap below numbers."""
    tables = [[rows[0]]]
    for above, row in zip(rows, rows[1:], strict=False):
        is_apart = row.line > above.last_line + 1
        if is_apart and any(map(is_number, above.cells)) and not any(map(is_number, row.cells)):
            tables.append([])
        tables[-1].append(row)
    largest = max(tables, key=lambda table: sum(map(_filled, table)))
    sizeable = (t for t in tables if len(t) >= _TABLE_ROWS and _filled(t[len(t) // 2]) > 2)
    return next(sizeable, largest)


def _likeliest_row(rows: Sequence[Row], table: Sequence[Row], shape: Shape, place: str) -> int:
    """The fullest row above the first row of data."""
    start = rows.index(table[0])
    top = range(start, min(start + MOST_TITLE_ROWS, len(rows)))

    def fullness(i: int) -> int:
        # R and pandas leave the header of their row names blank.
        cells = rows[i].cells
        return 1 + sum(j < len(cells) and bool(cells[j].strip()) for j in shape.used[1:])

    def is_wide(i: int) -> bool:
        return fullness(i) > len(shape.used) / 2 and len(rows[i].cells) >= min(shape.width, 2)

    def rank(i: int) -> tuple[int, bool, bool, int]:
        is_over_data = i + 1 < len(rows) and len(rows[i + 1].cells) >= shape.width
        return fullness(i), is_over_data, i > 0 and rows[i].line > rows[i - 1].last_line + 1, -i

    wide = [*filter(is_wide, top)] or [*top]
    likeness = {i: shape.compare(rows[i].cells, is_learnt=True) for i in wide}

    def is_data(i: int) -> bool:
        # Boxes hold their own names, so a header's cells may be familiar. Its others are not.
        is_unlike = likeness[i].is_far_out and not any(map(is_number, rows[i].cells))
        is_like = likeness[i].familiar > likeness[i].strange and not is_unlike
        return is_like and not shape.has_labels(rows[i].cells)

    # Words below the first row of data are a fault to report, never a reason to skip that row.
    above_data = [*takewhile(lambda i: not is_data(i), wide)]
    if headers := [i for i in above_data if likeness[i].misplaced or likeness[i].is_names]:
        return max(headers, key=rank)
    first = rows[wide[0]]
    numbers = [cell for cell in first.cells if is_number(cell)]
    if above_data or not (numbers or likeness[wide[0]].familiar > 1):
        return wide[0]
    example = quoted((numbers or [*filter(str.strip, first.cells)])[0].strip())
    raise DataError(
        "no_header",
        f"{place} {first.line}: this looks like data ({example}), not like column names. Set "
        f"data.header_rows to 0 if the table has no header, or data.header_row to {first.line} "
        "if these are the names.",
    )


def _spans(row: Row, below: Row, shape: Shape) -> bool:
    """Whether a row above the header heads groups of its columns, rather than being a title."""
    cells = [cell.strip() for cell in row.cells]
    is_aligned = row.last_line + 1 == below.line and len(cells) == len(below.cells)
    is_spread = any(cells[2:]) or not cells[0]
    is_text = not cells[0].startswith("# ") and not shape.compare(cells, is_learnt=True).is_data
    return is_aligned and is_spread and is_text


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def name_columns(header: Header, width: int) -> tuple[list[str], list[Caption]]:
    """Each column's name, and what the header's other rows say about it.

    The first row that names every column gives the names. Failing that, they join the question
    and the item below it, from the two fullest rows.
    """
    grid = [
        [*map(tidy, row.cells[:width]), *[""] * (width - len(row.cells))] for row in header.rows
    ]
    # Import tags such as {"ImportId":"QID1"} are for machines.
    grid[1:] = [cells for cells in grid[1:] if not cells[-1].startswith('{"')]
    if len(grid) < 2:
        return (grid[0] if grid else [""] * width), [Caption()] * width
    used = [j for j in header.shape.used if j < width]
    for at, names in enumerate(grid):
        heads = [names[j] for j in used if j or names[j] or at]
        if all(heads) and len(set(heads)) > 0.9 * len(heads):
            if at:
                return names, [*map(_caption, _spread(grid[at - 1]), names)]
            return names, [*map(Caption, grid[1])]
    fullest = sorted(grid, key=lambda cells: cells.count(""))[:2]
    questions, items = sorted(fullest, key=grid.index)
    captions = [*map(_caption, _spread(questions, items), items)]
    sizes = Counter(caption.question for caption in captions)
    captions = [
        Caption(c.question) if sizes[c.question] == 1 and plain(c.item) in words("answer") else c
        for c in captions
    ]
    shared = Counter(map(_shortened, sizes))
    short = {q: _shortened(q) if shared[_shortened(q)] == 1 else q for q in sizes}
    names = [f"{short[q]}: {item}" if q and item else q or item for q, item in captions]
    return names, captions


def _caption(question: str, item: str) -> Caption:
    return Caption(question, "" if item == question else item)


def _spread(questions: list[str], items: list[str] | None = None) -> list[str]:
    """A question reaches over the blank cells to its right, as far as there are items."""
    spread = list(questions)
    for j in range(1, len(spread)):
        if not spread[j] and (items is None or items[j]):
            spread[j] = spread[j - 1]
    return spread


def _shortened(question: str) -> str:
    sentence = re.split(r"(?<=\w\w[?.]) ", question)[0].rstrip(".:")
    return textwrap.shorten(sentence, _QUESTION_IN_NAME, placeholder="...")
