"""A survey's columns as a reader knows them: by question, and by a short text for each."""

import re
from collections import Counter
from collections.abc import Mapping
from os.path import commonprefix

from coterie.spec.table import Feature

_HEADING = re.compile(r".*(?::| -| –) ", re.DOTALL)
_ASKING_WORDS = frozenset({
    "about", "apply", "does", "each", "following", "have", "indicate", "much", "please", "select",
    "state", "tell", "that", "these", "this", "what", "when", "where", "whether", "which", "with",
    "would", "your",
})  # fmt: skip


def batteries(features: Mapping[str, Feature]) -> dict[str, list[str]]:
    """The columns of each question that has several."""
    columns: dict[str, list[str]] = {}
    for name, feature in features.items():
        if feature.question:
            columns.setdefault(feature.question, []).append(name)
    return {question: names for question, names in columns.items() if len(names) > 1}


def item_texts(features: Mapping[str, Feature]) -> dict[str, str]:
    """Each battery column's item, less a heading that all its items share; or its question."""
    texts = {name: feature.question for name, feature in features.items() if feature.question}
    for names in batteries(features).values():
        items = [features[name].item or name for name in names]
        heading = _HEADING.match(commonprefix(items))
        texts |= {
            name: item[heading.end() if heading else 0 :] or item
            for name, item in zip(names, items, strict=True)
        }
    return texts


def column_titles(features: Mapping[str, Feature]) -> dict[str, str]:
    """`item_texts`, with a word of the question where batteries share an item: "Price (rank)"."""
    texts = item_texts(features)
    asking: dict[str, list[str]] = {}
    for name, text in texts.items():
        asking.setdefault(text, []).append(features[name].question or "")
    titles = {
        name: f"{text} ({_keyword(features[name].question or '', asking[text])})"
        if len(asking[text]) > 1
        else text
        for name, text in texts.items()
    }
    uses = Counter(titles.values())
    return {name: title for name, title in titles.items() if uses[title] == 1}


def _keyword(question: str, questions: list[str]) -> str:
    """The first word that says something and that the other questions lack."""
    common = _ASKING_WORDS.union(*(_words(other) for other in questions if other != question))
    return next((word for word in _words(question) if word not in common), question[:12])


def _words(question: str) -> list[str]:
    return re.findall(r"\w{4,}|\w*\d\w*", question.lower())
