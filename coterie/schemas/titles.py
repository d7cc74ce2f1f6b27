"""What a study's rows and columns are called in its sentences, tables and charts."""

import re
from collections import Counter
from collections.abc import Mapping

from coterie.schemas.events import AVERAGE_ORDER, RECENCY, SHARE_PREFIX, TENURE
from coterie.schemas.questions import column_titles
from coterie.schemas.segments import Summary
from coterie.spec.settings import Spec
from coterie.spec.table import Feature

_OPENING = re.compile(
    r"""^(?:[^,?]{3,40},\s(?=(?:is|are|do|does|did|would|should|who|how|what|which)\s))?
    (?:please\s)?(?:
      (?:do|would)\syou\s(?:consider|describe)\syourself\s(?:to\sbe\s|as\s)?(?:an?\s)?
      | (?:are|have|do|did|were)\syou\s(?:ever\s|currently\s)?(?:an?\s)?
      | what\sis\syour\s
      | is\sit\s
    )?""",
    re.VERBOSE | re.IGNORECASE,
)
_LOG_TITLES = {
    RECENCY: "days since last order",
    TENURE: "days since first order",
    AVERAGE_ORDER: "average order",
}


def row_noun(spec: Spec) -> str:
    """What one row is: "customer", "respondent" or just "row"."""
    if spec.events:
        return "customer"
    return "row" if spec.min_answered is None else "respondent"


def titles_of(spec: Spec) -> dict[str, str]:
    """The title of each feature and profile column."""
    features = spec.features or {}
    titles = {name: name for name in (*features, *spec.profile.names)}
    if spec.events:
        return {name: _log_title(name) for name in titles}
    return titles | short_titles(dict.fromkeys(titles, Feature()) | features)


def _log_title(name: str) -> str:
    if name.startswith(SHARE_PREFIX):
        return f"{name.removeprefix(SHARE_PREFIX).replace('_', ' ')} share"
    return _LOG_TITLES.get(name, name)


def holds_shares(name: str, overall: Summary) -> bool:
    """Whether a column's figures read better as percentages, as a log's categories do."""
    return name.startswith(SHARE_PREFIX) and 0 <= (overall.p5 or 0) <= (overall.p95 or 0) <= 1


def without_opening(question: str) -> str:
    """So that "In general, are you a fan?" gives "fan"."""
    return _OPENING.sub("", question).rstrip("?") or question


def short_titles(features: Mapping[str, Feature]) -> dict[str, str]:
    """`column_titles`, with each question less its opening, unless two would then be alike."""
    titles = {name: name for name in features if name.endswith("?")} | column_titles(features)
    short = {n: without_opening(text) if text.endswith("?") else text for n, text in titles.items()}
    uses = Counter(short.values())
    return {name: text if uses[text] == 1 else titles[name] for name, text in short.items()}
