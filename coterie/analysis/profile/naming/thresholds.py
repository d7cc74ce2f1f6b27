"""A segment's thresholds in everyday words, for the line under its name."""

from collections.abc import Container, Mapping, Sequence

import numpy as np
import pandas as pd

from coterie.analysis.profile.conditions import exact, holds, range_phrase
from coterie.analysis.profile.naming import vocabulary
from coterie.schemas.segments import Condition
from coterie.spec.table import Feature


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
        bounds = {c.operator: exact(c.value) for c in conditions if not isinstance(c.value, str)}
        is_range = bool(bounds) and (set(bounds) <= {">=", "<="} or bounds == {"==": "1"})
        values = np.unique(self._sample[name].dropna()) if is_range else np.empty(0)
        if feature.type == "asymmetric" and feature.item:
            is_ticked = holds(conditions[0], pd.DataFrame({name: [1.0]}))[0]
            return f"chose {noun}" if is_ticked else f"did not choose {noun}"
        if not len(values) or feature.type == "asymmetric":
            return range_phrase(conditions, feature.type or "numeric", noun)
        measure = vocabulary.measure_of(noun, values, trades=self._trades)
        lists, scale = vocabulary.word_lists(), measure.scale.name
        is_just_one = "==" in bounds or (bounds == {"<=": "1"} and values[0] == 1)
        if is_just_one and scale == "count" and measure.noun.endswith("s"):
            return f"one {vocabulary.singular(measure.noun)}"
        if "==" in bounds:
            return range_phrase(conditions, "numeric", noun)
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
        if is_answer and bounds == {"<=": exact(values[0])}:
            form = "{} = {high}"  # the lowest answer
        # Or the number would run into a code or a question: "Q15 3 or more".
        if form.startswith("{} {") and is_answer:
            noun += ":"
        return form.format(noun, low=bounds.get(">="), high=bounds.get("<="), unit=unit)
