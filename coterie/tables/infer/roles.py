"""Numbers that are no plain measurements: keys, codes, weights, places and distances."""

import numpy as np

from coterie.tables.infer.column import RawColumn
from coterie.tables.vocabulary import mentions, words

DEGREES = {"latitude": (-90, 90), "longitude": (-180, 360)}
_LAST_YEAR = 2100
_HEAVIEST = 500


def is_measure(column: RawColumn) -> bool:
    return mentions(" ".join(column.words), "measure")


def ends_with(column: RawColumn, key: str) -> bool:
    """Whether the name's last word is in a list. Long ones may end a compound: Kundennummer."""
    last = column.words[-1] if column.words else ""
    endings = tuple(word for word in words(key) if len(word) > 5 or word == "nr")
    return last in words(key) or last.endswith(endings)


def could_be_key(column: RawColumn, values: np.ndarray) -> bool:
    """Whether whole numbers of one length would be keys, if they prove to be all different."""
    low, high, count = values.min(), values.max(), len(values)
    if count < 20 or high - low + 1 < count or low < 1000 or high <= _LAST_YEAR:
        return False
    if len(f"{low:.0f}") != len(f"{high:.0f}") or is_measure(column):
        return False
    if words("numbering").intersection(column.words[:1]) and ends_with(column, "numbered"):
        return True
    # Measurements so close together would repeat, and those far apart would thin out at the ends.
    if count**2 > 20 * (high - low):
        return True
    if low < 100_000 or count < 50 or np.mean(values % 10 == 0) > 0.5:
        return False
    evenly = np.linspace(low, high, count)
    return np.abs(np.sort(values) - evenly).max() < (high - low) * min(0.12, 1.8 / count**0.5)


def holds_codes(column: RawColumn) -> bool:
    """Whole numbers that name branches or products, so that 902 is no more than 101."""
    name = column.words
    # "Store number" and "codice negozio", but not "number of stores".
    is_of_thing = len(name) == 2 and (
        (name[0] in words("numbered") and name[1] in words("numbering") - {"num"})
        or (name[0] in words("code") and name[1] in words("numbered"))
    )
    if (is_of_thing or ends_with(column, "code")) and not is_measure(column):
        return True
    if len(column.whole_counts) < 5 or is_measure(column):
        return False
    values = np.array(list(column.whole_counts))
    counts = np.array(list(column.whole_counts.values()))
    is_year = values[0] >= 1800 and values[-1] <= _LAST_YEAR
    if counts.mean() < 5 or values[0] < 1 or is_year:
        return False
    # A measurement has rare values in its tails, and few holes between its common ones.
    is_flat = counts.min() >= max(3, counts.mean() / 4)
    if len(name) == 1 and name[0] in words("numbered"):
        return bool(values[0] >= 100 or (is_flat and len(values) > 11))
    gaps, span = np.diff(values), values[-1] - values[0]
    is_in_blocks = gaps[1:-1].max() > 0.3 * span and np.median(gaps) < 0.05 * span
    is_round = np.isin(values % 10, (0, 5, 9)).mean() > 0.7
    is_patchy = np.mean(gaps == 1) < 0.5 and counts.min() > 1
    return bool(values[0] >= 100 and is_in_blocks and not is_round and (is_flat or is_patchy))


def is_row_weight(column: RawColumn, *, in_survey: bool, of_people: bool) -> bool:
    """`of_people` says that the rows are people, whose own weight would not run to thousands."""
    name = " ".join(column.words)
    is_sure = mentions(name, "sure_weight")
    is_named = mentions(name, "weight") or name.endswith(tuple(_long_weight_words()))
    if not (is_sure or is_named or in_survey):
        return False
    values = column.numbers.read(column.numbers.likely_mark)[0]
    values = values[np.isfinite(values)]
    if not len(values) or values.min() < 0 or not values.any():
        return False
    off_one, is_whole = abs(values.mean() - 1), not (values % 1).any()
    others = " ".join(word for word in column.words if word not in words("weight"))
    if is_sure or mentions(others, "measure"):
        return is_sure
    if not is_named:
        return bool(off_one < 0.005 and not is_whole and values.min() > 0)
    # People's own weights vary far less than weights that gross a sample up.
    is_spread = values.std() > 0.35 * values.mean() and len(np.unique(values)) > 11
    is_small = values.mean() < 10 and not is_whole
    is_grossed_up = is_spread and (in_survey or (of_people and values.mean() > _HEAVIEST))
    return bool((off_one < 0.05 and not is_whole) or is_grossed_up or (in_survey and is_small))


def _long_weight_words() -> list[str]:
    return [word for word in words("weight") if len(word) > 2]


def find_places(columns: dict[str, RawColumn]) -> list[tuple[str, str]]:
    """Each latitude, with the longitude whose name is otherwise the same."""
    found: dict[str, dict[tuple[str, ...], str]] = {"latitude": {}, "longitude": {}}
    for name, column in columns.items():
        for axis, (low, high) in DEGREES.items():
            rest = tuple(word for word in column.words if word not in words(axis))
            if len(rest) < len(column.words):
                values = column.numbers.read(column.numbers.likely_mark)[0]
                # In German, Breite and Länge are also a box's width and length.
                is_fine = (np.round(values, 1) != values)[~np.isnan(values)].any()
                is_plain = axis in column.words or axis[:3] in column.words
                if low <= np.nanmin(values) and np.nanmax(values) <= high and (is_fine or is_plain):
                    found[axis].setdefault(rest, name)
    latitudes, longitudes = found.values()
    return [(name, longitudes[rest]) for rest, name in latitudes.items() if rest in longitudes]


def is_distance_matrix(columns: list[RawColumn]) -> bool:
    """Square and symmetric, or one triangle of that, with zeros on the diagonal."""
    size = len(columns[0]) if columns else 0
    if not 3 <= size <= len(columns) <= size + 2:
        return False
    square = np.array([c.numbers.read(c.numbers.likely_mark)[0] for c in columns[-size:]])
    known = np.nan_to_num(square)
    is_triangle = not (np.triu(known).any() and np.tril(known).any())
    is_mirrored = is_triangle or np.allclose(known, known.T, rtol=1e-3)
    is_filled = np.count_nonzero(known > 0) >= size * (size - 1) / 3 and known.min() >= 0
    return bool(is_mirrored and is_filled and not known.diagonal().any())
