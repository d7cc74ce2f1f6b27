"""The order of answers in words: "Very likely", "Seldom", "2 - Agree"."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from typing import Any

from coterie.tables.infer.bands import band_ranks
from coterie.tables.vocabulary import languages, mentions, phrases, plain, scores

MOST_STEPS = 25
_NUMBERED = re.compile(r"^[(\[]?([-+]?\d\d?)(?:$|[)\].]\s*(?=\D)|(?:\s*[-–=:(]\s*|\s)(?=[^\W\d]))")
_NUMBER_LAST = re.compile(r"(?:\D\s*[(\[=]\s*|[^\W\d]\s?[-–]\s)([-+]?\d\d?)[)\]]?$")
_END_NUMBER = re.compile(r"^(\d\d?)\b|\b(\d\d?)$")
Ranks = Sequence[Any] | None


def is_no_answer(level: str) -> bool:
    """As "Don't know" and "Prefer not to say" are."""
    return len(level) < 80 and mentions(plain(level), "no_answer")


def order_of(levels: Sequence[str]) -> list[str] | None:
    """The levels from lowest to highest, if all of them are steps of one scale, or bands."""
    if not 2 <= len(levels) <= MOST_STEPS or max(map(len, levels)) > 100:
        return None
    return _order(tuple(sorted(levels)))


def are_bands(levels: Sequence[str]) -> bool:
    return band_ranks(levels) is not None


@lru_cache(maxsize=256)
def _order(levels: tuple[str, ...]) -> list[str] | None:
    for ranks in _readings(levels):
        if ranks and len(set(ranks)) == len(levels):
            return [level for _, level in sorted(zip(ranks, levels, strict=True))]
    return None


def _readings(levels: Sequence[str]) -> Iterator[Ranks]:
    yield band_ranks(levels)
    yield _numbered(levels)
    yield _between_words(levels)
    for texts in _wordings(levels):
        for table in _whole_phrases():
            yield [table[text] for text in texts] if all(text in table for text in texts) else None
        for language in _by_degree():
            yield language(texts)


def _wordings(levels: Sequence[str]) -> Iterator[list[str]]:
    """The levels as plain words, and then without words that may say nothing of the order."""
    # "Neither (neutral)", "Satisfait(e)", "Satisfecho/a" and "StronglyAgree".
    bare = [re.sub(r"\(.*?\)|/[ao]\b|(?<=[a-z])(?=[A-Z])", " ", level) for level in levels]
    yield (texts := [*map(plain, bare)])
    # "Yes, very rude" and "No, not rude at all".
    yield [re.sub("not (.+) at all", r"not at all \1", plain(t.split(",")[-1])) for t in bare]
    # "Never true" and "Often true".
    shared = set.intersection(*(set(text.split()) for text in texts))
    yield [" ".join(word for word in text.split() if word not in shared) for text in texts]


def _numbered(levels: Sequence[str]) -> Ranks:
    """As in 1 - Never, 2, 3, 4 - Always. Numbered categories, as in 1 - North, have no order."""
    is_bare = [bool(re.fullmatch(r"[-+]?\d\d?", level)) for level in levels]
    is_anchored = sum(is_bare) >= len(levels) - 3 and any(is_bare)
    found = [
        _NUMBERED.search(level)
        or _NUMBER_LAST.search(level)
        or (_END_NUMBER.search(level) if is_anchored else None)
        for level in levels
    ]
    matches = [match for match in found if match]
    if len(matches) < len(levels) or all(is_bare):
        return None
    rest = [m.string[: m.start(m.lastindex or 0)] + m.string[m.end() :] for m in matches]
    labels = [text.strip(" -–=:()[].") for text in rest]
    is_counted = len({text.removesuffix("s") for text in labels}) == 1  # 1 star, 2 stars
    if not (is_anchored or is_counted or order_of([text for text in labels if text])):
        return None
    return [int(match[match.lastindex or 0]) for match in matches]


def has_bare_steps(levels: Sequence[str]) -> bool:
    """Whether it was assumed that bare numbers rise from the low word to the high one."""
    return not band_ranks(levels) and _between_words(levels) is not None


def _between_words(levels: Sequence[str]) -> Ranks:
    """As in Not at all, 2, 3, 4, Very much. Words stand at the ends, and fill any gaps."""
    numbers = {level: int(level) for level in levels if re.fullmatch(r"\d\d?", level)}
    worded = [level for level in levels if not re.search(r"\d", level)]
    if not numbers or len(numbers) + len(worded) < len(levels) or not (order := order_of(worded)):
        return None
    steps = range(min(numbers.values()) - 1, max(numbers.values()) + 2)
    free = [step for step in steps if step not in numbers.values()]
    if len(free) != len(order) or steps[0] not in (0, 1):
        return None
    numbers.update(zip(order, free, strict=True))
    return [numbers[level] for level in levels]


def education_order(levels: Sequence[str]) -> list[str] | None:
    """From the least schooling to the most, if each level names a stage of its own."""
    for lists in languages() if 3 <= len(levels) <= MOST_STEPS else ():
        stages, lessened = scores(lists, "education"), scores(lists, "short_of")
        ranks = {_stage(plain(level), stages, lessened): level for level in levels}
        if len(ranks) == len(levels) and -math.inf not in ranks:
            return [ranks[rank] for rank in sorted(ranks)]
    return None


def _stage(text: str, stages: Mapping[str, float], lessened: Mapping[str, float]) -> float:
    """The highest stage that the text names, less something if it was not finished."""
    named = [phrase for phrase in stages if f" {phrase} " in f" {text} "]
    # "Graduate" is a stage, but not in "high school graduate".
    whole = [phrase for phrase in named if not any(phrase in o != phrase for o in named)]
    less = (amount for phrase, amount in lessened.items() if f" {phrase} " in f" {text} ")
    return max(map(stages.__getitem__, whole), default=-math.inf) - max(less, default=0)


@cache
def _whole_phrases() -> list[dict[str, float]]:
    by_language = [lists.get("scale", {}) for lists in languages()]
    return [scores(scales, name) for scales in by_language for name in scales]


@cache
def _by_degree() -> list[Callable[[Sequence[str]], Ranks]]:
    return [_Degrees(lists).ranks for lists in languages() if "degree" in lists]


class _Degrees:
    """One language's answers that are a degree of some subject, or of its opposite."""

    def __init__(self, lists: Mapping[str, Any]) -> None:
        def listed(key: str) -> list[str]:
            return phrases(lists.get(key, ""))

        self.filler = set(listed("filler"))
        degrees = scores(dict(lists), "degree")
        self.degrees = {self._bare(phrase): score for phrase, score in degrees.items()}
        self.neutral = [f" {phrase} " for phrase in listed("neutral")]
        self.prefixes = listed("negative_prefix")
        self.negative = set(map(self._bare, listed("negative")))
        self.positive = set(map(self._bare, listed("positive")))

    def ranks(self, texts: Sequence[str]) -> Ranks:
        parts = [self._split(text) for text in texts]
        subjects = sorted({subject for _, subject in parts if subject}, key=len)
        signs = self._signs(subjects)
        degrees = [degree for degree, _ in parts]
        if signs is None or (len(subjects) < 2 and set(degrees) <= {0, 1}):
            return None
        # A lone "Other" beside "Small" and "Large" is no step.
        if len(subjects) == 1 and sum(bool(subject) for _, subject in parts) < 2:
            return None
        # With no word for the opposite, "slightly" lies below the middle.
        middle = 0.5 if len(subjects) < 2 else 0
        return [degree * signs.get(subject, 1) or middle for degree, subject in parts]

    def _bare(self, text: str) -> str:
        return " ".join(word for word in text.split() if word not in self.filler)

    def _split(self, text: str) -> tuple[float, str]:
        """The longest degree in the text, and the words around it."""
        if any(phrase in f" {text} " for phrase in self.neutral):
            return 0, ""
        padded = f" {self._bare(text)} "
        degree = max((d for d in self.degrees if f" {d} " in padded), key=len, default=None)
        if degree is None:
            return 1, padded.strip()
        return self.degrees[degree], padded.replace(f" {degree} ", " ", 1).strip()

    def _signs(self, subjects: list[str]) -> dict[str, int] | None:
        if len(subjects) < 2:
            return {}
        if len(subjects) > 2:
            return None
        for high, low in (subjects, subjects[::-1]):
            is_prefixed = any(low in (p + high, f"{p} {high}") for p in self.prefixes)
            if is_prefixed or (low in self.negative and high in self.positive):
                return {low: -1}
        return None
