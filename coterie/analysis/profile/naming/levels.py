"""Terms for categories, ordered answers and yes-or-no flags."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from coterie.analysis.profile.conditions import onward, shortened
from coterie.analysis.profile.naming.terms import GroupedValues, Term, bearers
from coterie.analysis.profile.naming.vocabulary import word_lists
from coterie.schemas.disclosure import FEWEST_SHOWN
from coterie.schemas.segments import Claim
from coterie.spec.table import Feature

_WORDS = re.compile(r"[^\W\d_]{3}\D*")
# Beside a longer noun, such as a survey's question, the answer follows a colon.
_SHORT_NOUN = 3


def level_terms(
    name: str, noun: str, spread: GroupedValues, levels: list[str] | None, feature: Feature
) -> Iterator[tuple[int, Term]]:
    """What can be said of each group on a column of `levels`, or of numeric codes if None."""
    ordered = feature.type == "ordinal"
    cells: list[str | float] = [levels[int(v)] if levels else float(v) for v in spread.values]
    texts = [cell if isinstance(cell, str) else f"{cell:.12g}" for cell in cells]
    answers = [_truth(text) for text in texts]
    if True not in answers or False not in answers:
        answers = [None] * len(texts)
    shown = np.flatnonzero(spread.counts >= FEWEST_SHOWN)
    terms = []
    for at in shown[np.argsort(-spread.shares[:, shown].max(axis=0), kind="stable")[:12]]:
        true, level = spread.numbers == spread.values[at], shortened(texts[at].replace("_", " "))
        level = _yes_or_no(texts, [at]) or (_answer(level) if ordered else level)
        answer = answers[at]
        words = _level(noun, level, ordered) if answer is None else _flag(noun, answer, feature)
        claim = Claim(column=name, operator="==", value=cells[at])
        appeal = -0.1 * (level.casefold() in word_lists()["vague"]) - 0.02 * (answer is False)
        terms.append(Term(name, *words, true, [claim], appeal))
        if len(texts) > 2 and not ordered and answer is None:
            claims = [Claim(column=name, operator="!=", value=cells[at])]
            true = ~true & ~np.isnan(spread.numbers)
            terms.append(Term(name, *_negated(*words), true, claims, appeal - 0.1))
    if ordered:
        inner = [at for at in shown.tolist() if 0 < at < len(texts) - 1]
        terms += [_end(name, noun, spread, texts, at, up) for at in inner for up in (True, False)]
    for term in terms:
        yield from bearers(term, spread.groups, may_hedge=term.claims[0].operator != "!=")


def flag_text(noun: str, level: str, levels: Sequence[str], feature: Feature) -> str | None:
    """Such as "with loan", if the column's two levels mean yes and no."""
    if len(levels) != 2 or set(map(_truth, levels)) != {True, False}:
        return None
    template, noun = _flag(noun, bool(_truth(level)), feature)
    return template.replace("{}", noun)


def _truth(level: str) -> bool | None:
    """Whether a level means yes or no, if it means either."""
    lists, word = word_lists(), level.casefold()
    return True if word in lists["yes"] else False if word in lists["no"] else None


def _flag(noun: str, answer: bool, feature: Feature) -> tuple[str, str]:
    """The template and the noun for a flag: "with loan", "not married" or "churned"."""
    if feature.item and feature.type == "asymmetric":
        return ("chose {}" if answer else "did not choose {}"), noun
    lists = word_lists()
    first, *rest = (noun := lists["events"].get(noun, noun)).split() or [noun]
    if len(noun) < 3 or len(rest) >= _SHORT_NOUN + 1 or feature.question:
        return ("{}: yes" if answer else "{}: no"), noun
    if first in ("has", "have", "with", "is") and rest:
        noun, is_state = " ".join(rest), first == "is"
    else:
        is_state = (
            noun.split()[-1] in lists["states"]
            or noun in lists["events"].values()
            or (len(first) > 5 and first.endswith("ed") and not first.endswith("eed"))
        )
    if is_state:
        return ("{}" if answer else "not {}"), noun
    return ("with {}" if answer else "no {}"), noun


def _level(noun: str, level: str, ordered: bool) -> tuple[str, str]:
    """The template and the noun for one level: "Married", "gold plan" or "region 3"."""
    is_words = bool(_WORDS.fullmatch(level))
    says_enough = noun.casefold() in word_lists()["self_evident"] or noun in level.casefold()
    if level.casefold() not in word_lists()["vague"]:
        if is_words and says_enough and len(noun) > 2 or level.casefold().startswith("no "):
            is_common = level.lower() in word_lists()["states"] or level.endswith("ed")
            return "{}", level.lower() if is_common or level.startswith("No ") else level
        is_short = len(f"{level} {noun}".split()) <= _SHORT_NOUN + 1
        if is_words and is_short and noun.split()[-1] in word_lists()["described"]:
            return f"{{}} {noun}", level
    if level.isdigit():
        return (f"{noun} {{}}" if noun[-1].isalpha() else f"{noun} = {{}}"), level
    return f"{noun}: {{}}", level


def _answer(level: str) -> str:
    """A step of a scale in mid-sentence."""
    return shortened(level.lower() if len(level) > 3 and level[1:].islower() else level)


def _yes_or_no(texts: list[str], some: Sequence[int]) -> str | None:
    """The "yes" of "Yes, always" and "Yes, at times", if just these levels begin with it."""
    starts = [text.partition(",")[0].lower() for text in texts]
    start = starts[some[0]]
    is_own = [at for at, other in enumerate(starts) if other == start] == list(some)
    is_worded = any("," in text for text in texts) and not start.isdigit()
    return start if is_own and is_worded and _truth(start) is not None else None


def _negated(template: str, level: str) -> tuple[str, str]:
    if template == "{}" and level.startswith("no "):
        return "with {}", level.removeprefix("no ")
    if template.endswith(" = {}"):
        return template.replace(" = {}", " ≠ {}"), level
    return (f"{template[:-2]}not {{}}" if template.endswith(": {}") else f"not {template}"), level


def _end(name: str, noun: str, spread: GroupedValues, texts: list[str], at: int, up: bool) -> Term:
    """One end of an ordered scale, in the answers' own words where they share some."""
    covered = range(at, len(texts)) if up else range(at + 1)
    named = all(spread.counts[level] >= FEWEST_SHOWN for level in covered)
    words = [text.casefold().split() for text in texts]
    # "Neither agree nor disagree" does not stop "agree" from telling one end.
    others = [some for level, some in enumerate(words) if level not in covered]
    outside = {word for some in others if "nor" not in some for word in some}
    shared = [word for word in words[at] if all(word in words[level] for level in covered)]
    # "Not" alone would say more than "not much" does.
    shared = [] if shared in (["not"], ["no"]) else shared
    # But an end that takes in that middle is no longer one of agreeing.
    if "nor" in words[at]:
        answer = onward("neutral", up=up)
    elif start := _yes_or_no(texts, covered):
        answer = start
    elif named and not outside.issuperset(shared) and _WORDS.fullmatch(" ".join(shared)):
        answer = " ".join(shared)
    elif named and len(covered) == 2 and _WORDS.fullmatch(texts[at]):
        answer = " or ".join(_answer(texts[level]) for level in covered)
    else:
        answer = onward(_answer(texts[at]), up=up)
    true = spread.numbers >= spread.values[at] if up else spread.numbers <= spread.values[at]
    claims = [Claim(column=name, operator=">=" if up else "<=", value=texts[at])]
    # "Disagree or above" is true of many, but would be read as disagreeing.
    appeal = -0.15 * (len(covered) > (len(texts) + 1) // 2)
    return Term(name, f"{noun}: {{}}", answer, true, claims, appeal, sense=f"{name} {up}")
