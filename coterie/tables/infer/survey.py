"""What holds only in a survey: which columns are no answers, and who was asked what."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from coterie.tables.infer.answers import short_scale
from coterie.tables.infer.draft import Draft
from coterie.tables.infer.inference import Objection
from coterie.tables.infer.questions import by_question
from coterie.tables.infer.scales import MOST_STEPS, are_bands
from coterie.tables.infer.unanswered import says_too_little
from coterie.tables.vocabulary import mentions, name_words, words

MIN_ANSWERED = 0.2
_FEWEST_QUESTIONS = 4
_QUESTION_NAME = re.compile(r"(g\d+)?(q|qn|qid|question|frage|vraag|pregunta)[ _]?\d+", re.I)
INTERVIEW = Objection("label", "describes the interview, and is no answer")


def is_survey(drafts: Sequence[Draft], names: Sequence[str]) -> bool:
    """Whether most columns, apart from those about the respondent, are closed questions.

    `names` are those of all the table's columns.
    """
    has_header_rows = any(draft.question for draft in drafts)
    if has_header_rows and sum(map(is_about_interview, drafts)) >= 6:
        return True
    usable = [d for d in drafts if d.is_usable and not (is_about_interview(d) or _is_personal(d))]
    tops = {d: found[0][-1] for d in usable if (found := short_scale(d, in_survey=True))}
    ratings = Counter(top for d, top in tops.items() if 0 not in d.column.whole_counts)
    rated = {d for d, top in tops.items() if 4 <= top <= 7 and ratings[top] > _FEWEST_QUESTIONS}
    # Beside a respondent's id, a column with few values is a question, however short its name.
    if any("".join(name_words(name)) in words("respondent") for name in names):
        rated = {draft for draft in usable if 0 < len(draft.levels) <= MOST_STEPS}

    def count(some: Sequence[Draft]) -> int:
        return len({d.question if d.feature.type == "asymmetric" else d for d in some})

    closed = count([draft for draft in usable if draft in rated or _is_closed_question(draft)])
    return closed >= max(_FEWEST_QUESTIONS, count(usable) / 2)


def _is_closed_question(draft: Draft) -> bool:
    feature, text = draft.feature, draft.question or draft.name
    if feature.type == "asymmetric" or (feature.levels and not are_bands(feature.levels)):
        return True
    is_asked = "?" in text or len(text.split()) > 5 or _QUESTION_NAME.match(draft.name)
    return bool(is_asked or draft.column.labels) and 0 < len(draft.levels) <= MOST_STEPS


def is_about_interview(draft: Draft) -> bool:
    name = name_words(draft.name)
    is_timer = len(name) > 1 and any(" ".join(name).endswith(f" {end}") for end in words("timing"))
    is_timer |= draft.name.endswith("Time") and bool(_QUESTION_NAME.fullmatch(draft.name[:-4]))
    return is_timer or "".join(name) in words("interview")


def describes_people(drafts: Sequence[Draft]) -> bool:
    return any(mentions(" ".join(draft.column.words), "only_people") for draft in drafts)


def _is_personal(draft: Draft) -> bool:
    """Short, as "What is your age?" is, since an opinion may also mention income or age."""
    texts = map(name_words, (draft.name, draft.question))
    return any(len(text) <= 9 and mentions(" ".join(text), "background") for text in texts)


def find_background(drafts: Sequence[Draft]) -> list[Draft]:
    """Who the respondents are: demographics, and whatever was added beside numbered questions."""
    grouped = {draft for group in by_question(drafts) for draft in group}
    numbered = {draft for draft in drafts if _QUESTION_NAME.match(draft.name)}
    is_numbered = len(numbered) >= max(20, 0.8 * len(drafts))

    def is_opinion(draft: Draft) -> bool:
        levels = draft.feature.levels
        return draft in grouped or bool(
            levels and not are_bands(levels) and not draft.column.labels
        )

    return [
        draft
        for draft in drafts
        if (_is_personal(draft) and not is_opinion(draft))
        or (is_numbered and draft not in numbered)
    ]


def skip_unasked(drafts: Sequence[Draft], *, needs_numbers: bool) -> list[Draft]:
    """Where blanks come in runs, compare rows by what they answered. Gives the columns changed.

    Filling such blanks in would make all who stopped early alike. Ratings become ordinal, which
    lets the methods for answers with blanks compete.
    """
    numeric = [d for d in drafts if d.feature.type == "numeric" and not d.feature.if_missing]
    if len(numeric) < _FEWEST_QUESTIONS:
        return []
    blanks = np.isnan([draft.values() for draft in numeric])
    by_row, by_column = blanks.mean(axis=0), blanks.mean(axis=1)
    by_chance = (by_column * (1 - by_column)).sum() / len(numeric) ** 2
    if by_row.var() <= 2 * by_chance or np.mean(by_row >= 0.2) < 0.02:
        return []
    for draft in numeric:
        if not needs_numbers and (found := short_scale(draft, in_survey=True)):
            steps = range(found[0][0], found[0][-1] + 1)
            draft.set(type="ordinal", levels=list(map(str, steps)))
        else:
            draft.set(if_missing="skip")
    return numeric


def judge_blanks(drafts: Sequence[Draft], *, in_survey: bool) -> None:
    """Object to columns that most rows leave blank, not counting respondents who said little."""
    values = {draft: draft.values() for draft in drafts}
    is_given = {draft: ~np.isnan(column) for draft, column in values.items()}
    boxes = [draft for draft in drafts if draft.feature.tick_box]
    for draft in boxes:
        others = [
            is_given[box] for box in boxes if draft.question and box.question == draft.question
        ]
        is_given[draft] = (
            np.any(others, axis=0) if len(others) > 1 else np.ones(len(draft.column), bool)
        )
    takes_part = np.ones(len(drafts[0].column), bool)
    if in_survey:
        given = {draft.name: is_given[draft] for draft in drafts}
        features = {draft.name: draft.feature for draft in drafts}
        takes_part = ~says_too_little(given, features, MIN_ANSWERED)
    for draft in drafts if takes_part.any() else ():
        blank, own = 1 - is_given[draft].mean(), values[draft][takes_part & is_given[draft]]
        draft.objection = None
        if is_given[draft][takes_part].mean() < 0.5:
            draft.objection = Objection("blanks", f"is missing in {blank:.0%} of the rows")
        elif in_survey and not draft.feature.tick_box and own.min() == own.max():
            draft.objection = Objection("constant", "is the same for all who went on to the rest")
        elif blank > 0.5 and "max_missing" not in draft.feature.model_fields_set:
            draft.set(max_missing=1)
