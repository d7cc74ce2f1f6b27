"""A segment's thresholds in everyday words, for the line under its name."""

from collections.abc import Container, Mapping, Sequence

import numpy as np
import pandas as pd

from coterie.analysis.profile.conditions import exact, holds, range_phrase
from coterie.analysis.profile.naming import vocabulary
from coterie.analysis.profile.naming.levels import flag_text
from coterie.analysis.profile.naming.vocabulary import Measure
from coterie.schemas.segments import Condition
from coterie.spec.table import Feature

_EARLIEST_YEAR = 1000
Bounds = Mapping[str, str]
"""The value, as it is written, for each operator."""


class PlainThresholds:
    """Words for conditions on the columns of `sample`."""

    def __init__(
        self, sample: pd.DataFrame, features: Mapping[str, Feature], dates: Container[str] = ()
    ) -> None:
        self._sample = sample
        self._features = {name: features.get(name, Feature()) for name in sample.columns}
        self._nouns = vocabulary.nouns(self._features, dates)
        self._trades = vocabulary.is_about_orders(self._nouns.values())

    def say(self, conditions: Sequence[Condition]) -> str:
        """Conditions on one column, such as "last order 160 days ago or more"."""
        name = conditions[0].column
        noun, feature = self._nouns[name], self._features[name]
        if feature.type == "asymmetric" and feature.item:
            is_ticked = holds(conditions[0], pd.DataFrame({name: [1.0]}))[0]
            return f"chose {noun}" if is_ticked else f"did not choose {noun}"
        cells, (first, *others) = self._sample[name], conditions
        if cells.dtype == "category" and first.operator == "==" and not others:
            flag = flag_text(noun, str(first.value), [*cells.cat.categories], feature)
            return flag or range_phrase(conditions, feature.type or "nominal", noun)
        is_amount = cells.dtype != "category" and feature.type != "asymmetric"
        if is_amount and len(values := np.unique(cells.dropna())):
            could_be_year = values[0] >= _EARLIEST_YEAR
            bounds: Bounds = {
                c.operator: exact(float(c.value), could_be_year=could_be_year) for c in conditions
            }
            measure = vocabulary.measure_of(noun, values, trades=self._trades)
            if tally := _tally(bounds, measure, values[0]):
                return tally
            if set(bounds) <= {">=", "<="}:
                return self._range(name, bounds, measure, values[0])
        return range_phrase(conditions, feature.type or "numeric", noun)

    def _range(self, name: str, bounds: Bounds, measure: Measure, lowest: float) -> str:
        noun, feature = self._nouns[name], self._features[name]
        lists, scale = vocabulary.word_lists(), measure.scale.name
        forms = lists["thresholds"]
        unit = next((u for u, days in lists["days_in"].items() if days == measure.days), None)
        # "1 orders" and a time without a unit are said as any amount is.
        suits = {"recency": unit, "count": "1" not in bounds.values() and noun.endswith("s")}
        is_own = scale in forms and suits.get(scale, True) and not feature.question
        plain = "rank" if vocabulary.is_rank(feature) else "amount"
        at_least, at_most, between = forms[scale if is_own else plain]
        form = between if len(bounds) == 2 else at_least if ">=" in bounds else at_most
        noun = measure.noun if is_own else noun
        noun += "" if feature.question else vocabulary.unit_of(name, noun)
        is_answer = feature.question or noun[-1].isdigit()
        if is_answer and bounds == {"<=": exact(lowest)}:
            form = "{} = {high}"
        # Or the number would run into a code or a question: "Q15 3 or more".
        if form.startswith("{} {") and is_answer:
            noun += ":"
        return form.format(noun, low=bounds.get(">="), high=bounds.get("<="), unit=unit)


def _tally(bounds: Bounds, measure: Measure, lowest: float) -> str | None:
    """None, some or one of something, in the words that names use."""
    scale, noun = measure.scale, measure.noun
    if scale.none and bounds in ({"==": "0"}, {"!=": "0"}):
        return (scale.none if "==" in bounds else scale.some).replace("{}", noun)
    is_one = bounds == {"==": "1"} or (bounds == {"<=": "1"} and lowest == 1)
    is_count = scale.name == "count" and noun.endswith("s")
    return f"one {vocabulary.singular(noun)}" if is_one and is_count else None
