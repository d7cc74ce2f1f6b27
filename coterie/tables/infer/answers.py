"""What a column's values mean as answers: their order, and which of them are no answer."""

from collections.abc import Sequence

from coterie.schemas.text import level_key
from coterie.tables.infer.draft import Draft
from coterie.tables.infer.inference import Objection
from coterie.tables.infer.scales import education_order, is_no_answer, order_of

_LONGEST_SCALE = 11
_MOST_WRITE_INS = 0.03
_HIGH_CODES = {66, 77, 88, 95, 96, 97, 98, 99, 666, 777, 888, 996, 997, 998, 999, 9997, 9998, 9999}
_CODES = {*_HIGH_CODES, *(-code for code in _HIGH_CODES), *range(-9, 0)}


def read_scale(draft: Draft) -> None:
    """Make a column ordinal if its levels have an order, with "don't know" as missing."""
    if draft.objection and draft.objection.code not in ("blanks", "text"):
        return
    is_stated = draft.feature.type == "ordinal"
    if draft.feature.levels or not (is_stated or draft.column.is_text):
        return
    if draft.feature.type == "numeric" and not _has_words(draft):
        return
    labels = [label for label in draft.column.labels.values() if label]
    given = list(dict.fromkeys(labels)) or draft.levels
    steps = [level for level in given if not is_no_answer(level)]
    # "Unfamiliar" is a step where familiarity is asked, but "9 - Don't know" never is.
    worded = [level for level in given if level in steps or not any(map(str.isdigit, level))]
    order = order_of(worded) or order_of(steps) or (steps if is_stated and labels else None)
    if not (order or labels or is_stated) and (order := _order_among_write_ins(draft, steps)):
        draft.write_ins = [level for level in steps if level not in order]
    if order and (len(order) > 2 or is_stated):
        draft.set(type="ordinal", levels=order)
        draft.add_missing(level for level in given if level not in order)
        draft.objection = (
            None if draft.objection and draft.objection.code == "text" else draft.objection
        )
    elif 2 < len(steps) < len(given) and _are_short_numbers(steps) and not is_stated:
        draft.set(type="numeric")
        draft.add_missing(level for level in given if level not in steps)


def read_education(draft: Draft) -> None:
    """Make a column ordinal if its levels are stages of schooling."""
    if draft.feature.type == "nominal" and (order := education_order(draft.levels)):
        draft.set(type="ordinal", levels=order)


def _order_among_write_ins(draft: Draft, steps: Sequence[str]) -> list[str] | None:
    """The scale that is left without a few answers that only one or two people gave."""
    if len(steps) <= 3:
        return None
    counts = draft.column.levels()[0].value_counts()
    rare = [step for step in steps if counts[step] <= 2]
    order = order_of([step for step in steps if step not in rare])
    if not order or len(order) < 3:
        return None
    for step in rare:
        order = order_of([*order, step]) or order
    strays = sum(counts[step] for step in rare if step not in order)
    return order if strays <= _MOST_WRITE_INS * counts.sum() else None


def _are_short_numbers(levels: Sequence[str]) -> bool:
    return all(level.isdecimal() and int(level) <= _LONGEST_SCALE for level in levels)


def _has_words(draft: Draft) -> bool:
    column = draft.column
    return column.has_few_values and len(column.numbers.read(column.numbers.likely_mark)[1]) > 0


def share_scales(drafts: Sequence[Draft]) -> None:
    """Give columns on one scale the same steps, though some step may be rare or unused in one."""
    worded = [d for d in drafts if d.feature.type == "ordinal" and d.is_usable]
    short = [d for d in drafts if worded and d.feature.type == "nominal" and d.is_usable]
    short = [draft for draft in short if not _are_short_numbers(draft.levels)]
    scales = sorted({tuple(d.feature.levels or ()) for d in worded}, key=lambda s: (-len(s), s))
    for draft in worded + short:
        own = draft.feature.levels or [v for v in draft.levels if not is_no_answer(v)]
        keys = [level_key(level) for level in own]
        for scale in scales:
            shared = [key for key in map(level_key, scale) if key in keys]
            is_part = shared == keys if draft.feature.levels else len(shared) == len(keys) > 1
            # A four-point scale beside a five-point one may be meant to have no middle.
            if is_part and (len(keys) < 4 or _is_run(shared, scale)):
                if not draft.feature.levels:
                    draft.add_missing(level for level in draft.levels if level not in own)
                draft.set(type="ordinal", levels=list(scale))
                break


def _is_run(keys: list[str], scale: Sequence[str]) -> bool:
    every = [level_key(level) for level in scale]
    return every.index(keys[-1]) - every.index(keys[0]) == len(keys) - 1


def short_scale(draft: Draft, *, in_survey: bool) -> tuple[list[int], list[int]] | None:
    """The steps of a short scale in whole numbers, and the codes that stand apart from them."""
    counts = draft.column.whole_counts if draft.feature.type == "numeric" else {}
    steps = [value for value in counts if value not in _CODES]
    if len(steps) < 2 or steps[0] < 0 or steps[-1] > _LONGEST_SCALE:
        return None
    # Ratings from -2 to 2 are a scale. Beside 0, only a survey's -1 is a code.
    below = [value for value in counts if value < 0]
    if below and steps[0] <= 1 and (-1 in below) and (0 in counts or len(below) > 1):
        run = [value for value in below if set(range(value, 0)) <= set(below)]
        is_mirrored = -run[0] == steps[-1]
        if is_mirrored or (0 in counts and not in_survey):
            steps = run + steps
    if in_survey and steps[0] == 1:
        low = [value for value in steps if value < 8]
        if 1 < len(low) == low[-1] <= 5 and steps[-1] <= 9:
            steps = low
    codes = [value for value in counts if value not in steps]
    # One 99 among counts may be a real count.
    is_sure = in_survey or sum(counts[code] for code in codes) > 1
    return (steps, codes) if is_sure or not codes else None


def read_codes(drafts: Sequence[Draft], *, in_survey: bool, needs_numbers: bool) -> None:
    """Declare as missing the codes beside short scales, and those labelled as no answer."""
    scales = {d: found for d in drafts if (found := short_scale(d, in_survey=in_survey))}
    # A code that some questions of a survey have today may turn up in any of them tomorrow.
    usual = {code for _, codes in scales.values() for code in codes if in_survey and code in _CODES}
    for draft, (steps, codes) in scales.items():
        shared = {code for code in usual if not steps[0] <= code <= steps[-1]}
        draft.add_missing(map(str, sorted(shared.union(codes))))
        if in_survey and len(steps) == 2 and not needs_numbers:
            draft.set(type="nominal")
    for draft in drafts:
        labels = draft.column.labels
        if draft.feature.type == "numeric":
            draft.add_missing(code for code, label in labels.items() if is_no_answer(label))
        elif draft.feature.type == "nominal" and in_survey:
            draft.add_missing([*filter(is_no_answer, draft.levels)])
            if len(draft.levels) == 1 and not draft.objection:
                draft.objection = Objection("constant", "is constant")
