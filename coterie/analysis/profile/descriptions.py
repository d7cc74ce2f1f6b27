"""Descriptions, traits, rules and narratives that are true of a segment's members.

Conditions are searched on a sample, and every share that is stated is counted on all rows.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pandas as pd

from coterie.analysis.prepare.features import features_of
from coterie.analysis.profile.conditions import (
    capitalised,
    exact,
    holds,
    is_testable,
    phrase,
    range_phrase,
    round_outward,
)
from coterie.analysis.profile.names import Name
from coterie.analysis.profile.naming.terms import TRUE_OF
from coterie.analysis.profile.naming.thresholds import PlainThresholds
from coterie.analysis.profile.narratives import narrative, remark
from coterie.analysis.profile.summaries import ColumnProfile, Members, level_counts
from coterie.schemas.disclosure import FEWEST_SHOWN
from coterie.schemas.model import Column
from coterie.schemas.result import REAL_EFFECT
from coterie.schemas.segments import Claim, Condition, Description, Trait
from coterie.schemas.titles import row_noun, titles_of
from coterie.spec.settings import Spec

_SEARCHED_ROWS = 5_000
_SEARCHED_COLUMNS = 10
_LEAST_LEAD = 0.2
_MOST_DESCRIBED = 4


@dataclass(frozen=True)
class Words:
    name: Name
    description: str
    evidence: str
    narrative: str
    traits: list[Trait]
    rule: Description | None


@dataclass(frozen=True, eq=False)
class _TestedCondition:
    condition: Condition
    column: Column
    title: str | None
    true: np.ndarray
    """Among the searched rows."""

    @property
    def text(self) -> str:
        return phrase(self.condition, self.column.type, self.title)


class _Describer:
    def __init__(
        self,
        frame: pd.DataFrame,
        members: Members,
        order: np.ndarray,
        labels: np.ndarray,
        titles: Mapping[str, str],
    ) -> None:
        self.frame, self.members, self.titles = frame, members, titles
        self.used = np.zeros(len(frame), bool)
        self.used[order] = True
        self.whole = members.total(order)
        # A small segment lends more of its rows, with a lower weight for each.
        picked = [
            np.flatnonzero(labels == label)[: max(len(rows) * _SEARCHED_ROWS // len(order), 200)]
            for label, rows in zip((*range(len(members.segments)), -1), members.rows, strict=True)
        ]
        searched = order[np.concatenate(picked)]
        self.searched = frame.take(searched)
        self.labels = labels[np.concatenate(picked)]
        ratios = [len(rows) / max(len(p), 1) for rows, p in zip(members.rows, picked, strict=True)]
        self.weights = np.array(ratios)[self.labels]
        if members.weights is not None:
            self.weights *= members.weights[searched]
        self.common_levels = {
            name: cells.cat.categories[level_counts(cells, members)[0].sum(axis=0) >= FEWEST_SHOWN]
            for name, cells in frame.select_dtypes("category").items()
        }

    def total(self, true: np.ndarray) -> float:
        """What the rows used count for, where `true`."""
        true, weights = true & self.used, self.members.weights
        return float(np.count_nonzero(true) if weights is None else weights[true].sum())

    def options(self, column: Column, position: int) -> list[_TestedCondition]:
        cells = self.searched[column.name]
        own = cells[self.labels == position].dropna()
        tests: list[tuple[str, float | str]] = []
        if len(own) < 2:
            return []
        if column.levels is not None:
            tests = [("==", own.mode().iloc[0])]
            if column.type == "ordinal":
                levels = own.sort_values().iloc[[len(own) // 5, len(own) * 4 // 5]]
                tests += zip((">=", "<="), levels, strict=True)
            else:
                tests += [("!=", level) for level in cells.value_counts().index[:4]]
            tests = [test for test in tests if test[1] in self.common_levels[column.name]]
        else:
            low, quarter, three, high = np.nanquantile(cells, [0, 0.25, 0.75, 1])
            spread = (three - quarter) or (high - low) / 4
            whole = bool((own == own.round()).all())
            step = max(spread, 4) if whole else spread
            for share in (0.02, 0.1, 0.2):
                floor = float(np.quantile(own, share, method="lower"))
                ceiling = float(np.quantile(own, 1 - share, method="higher"))
                tests.append((">=", round_outward(floor, step, up=False)))
                tests.append(("<=", round_outward(ceiling, step, up=True)))
            ends = {("<=", low): ("==", low), (">=", high): ("==", high)}
            tests = [ends.get(test, test) for test in tests]
        conditions = [
            Condition.model_validate({"column": column.name, "operator": operator, "value": value})
            for operator, value in dict.fromkeys(tests)
        ]
        return [self.tested(condition, column) for condition in conditions]

    def tested(self, given: Condition, column: Column) -> _TestedCondition:
        condition = Condition(column=given.column, operator=given.operator, value=given.value)
        title = self.titles.get(column.name)
        return _TestedCondition(condition, column, title, holds(condition, self.searched))

    def fit(self, true: np.ndarray, position: int) -> float:
        """The F1 of a set of rows as a description of the segment."""
        own = self.labels == position
        return (
            2 * float(self.weights @ (true & own)) / float(self.weights @ true + self.weights @ own)
        )

    def combine(
        self, options: list[_TestedCondition], position: int, most: int
    ) -> list[_TestedCondition]:
        """Add conditions while each adds something, which keeps correlated columns out."""
        chosen: list[_TestedCondition] = []
        true = np.ones(len(self.labels), bool)
        while options and len(chosen) < most:
            best = max(options, key=lambda option: self.fit(true & option.true, position))
            gain = self.fit(true & best.true, position) - self.fit(true, position)
            if gain < (0.02 if chosen else 0):
                break
            chosen.append(best)
            true = true & best.true
            options = [option for option in options if option is not best]
        return chosen

    def trait(
        self, options: list[_TestedCondition], position: int, effect: float, others: float
    ) -> tuple[_TestedCondition, Trait] | None:
        """The column's best condition that holds for most members and for fewer `others`."""
        sides = {">=": effect > 0, "<=": effect < 0}
        options = [o for o in options if o.column.levels or sides.get(o.condition.operator, True)]
        for option in sorted(options, key=lambda o: -self.fit(o.true, position))[:3]:
            true = holds(option.condition, self.frame)
            share = self.members.share(true, position)
            overall = self.total(true) / self.whole
            if share >= TRUE_OF and (share - overall) / others >= _LEAST_LEAD:
                return option, Trait(
                    text=option.text,
                    condition=option.condition,
                    share=share,
                    population_share=overall,
                )
        return None

    def rule(self, options: list[_TestedCondition], position: int) -> Description | None:
        chosen = self.combine(options, position, 3)
        true = np.logical_and.reduce([self.used, *(holds(o.condition, self.frame) for o in chosen)])
        rows = self.members.rows[position]
        if not chosen or not (hits := self.members.total(rows[true[rows]])):
            return None
        return Description(
            text=_rule_text(chosen),
            precision=hits / self.total(true),
            recall=hits / self.members.total(rows),
        )


def _rule_text(chosen: list[_TestedCondition]) -> str:
    """The conditions joined by "and", with two bounds of one number as "30 ≤ age ≤ 45"."""
    parts = []
    for name in dict.fromkeys(option.column.name for option in chosen):
        own = [option for option in chosen if option.column.name == name]
        bounds = {option.condition.operator: option for option in own}
        if len(own) == 2 and set(bounds) == {">=", "<="} and own[0].column.levels is None:
            parts.append(f"{exact(float(bounds['>='].condition.value))} ≤ {bounds['<='].text}")
        else:
            parts += [option.text for option in own]
    return " and ".join(parts)


def describe(
    frame: pd.DataFrame,
    members: Members,
    order: np.ndarray,
    labels: np.ndarray,
    columns: list[Column],
    profiles: dict[str, ColumnProfile],
    names: list[Name],
    spec: Spec,
) -> list[Words]:
    """The words for each segment, in the order of `members`.

    `order` holds the input positions of the rows used, and `labels` their groups (-1 for noise).
    """
    features = features_of(spec)
    titles = titles_of(spec)
    plain = PlainThresholds(frame.take(order[:_SEARCHED_ROWS]), features, spec.dates)
    describer = _Describer(
        frame[[column.name for column in columns]], members, order, labels, titles
    )
    outside = [name for name in profiles if name not in describer.frame]
    described: list[Words] = []
    for position, (rows, given) in enumerate(zip(members.segments, names, strict=True)):
        if len(rows) < 2:
            described.append(Words(given, "", "", "One row is not described.", [], None))
            continue
        own = {name: found.segments[position] for name, found in profiles.items()}
        telling = sorted(columns, key=lambda c: -abs(own[c.name].effect))[:_SEARCHED_COLUMNS]
        options = {column.name: describer.options(column, position) for column in telling}
        # Against the other rows, or a segment that is most of the table could never stand out.
        others = max(1 - members.total(rows) / describer.whole, 1e-9)
        found = []
        for column in telling:
            effect = own[column.name].effect
            # The name's own threshold comes first, so that one fact is not given two.
            claims = [c for c in given.claims if c.column == column.name and is_testable(c, frame)]
            claimed = [describer.tested(claim, column) for claim in claims]
            if abs(effect) / others >= REAL_EFFECT and (
                pair := describer.trait(claimed, position, effect, others)
                or describer.trait(options[column.name], position, effect, others)
            ):
                found.append(pair)
        terms = describer.combine([option for option, _ in found], position, 2)
        found.sort(key=lambda pair: terms.index(pair[0]) if pair[0] in terms else 2)
        typical = abs(own[telling[0].name].effect) < REAL_EFFECT
        traits = [trait for _, trait in found[:4]]
        remarks = [remark(n, titles.get(n, n), own[n], profiles[n].overall) for n in outside]
        described.append(
            Words(
                given,
                _description(given, traits, plain, frame),
                _evidence(given, frame, members, position, columns, titles),
                narrative(traits, plain, remarks, row_noun(spec), typical=typical),
                traits,
                describer.rule([option for some in options.values() for option in some], position),
            )
        )
    return described


def _description(
    name: Name, traits: list[Trait], plain: PlainThresholds, frame: pd.DataFrame
) -> str:
    """What the name stands for and then other traits, such as "Aged 30 to 45 · spend up to 500"."""
    by_column: dict[str, list[Condition]] = {}
    for claim in name.claims:
        # What only a minority has is left to the name and the evidence.
        if is_testable(claim, frame) and claim.least >= Claim.model_fields["least"].default:
            by_column.setdefault(claim.column, []).append(claim)
    for trait in traits:
        by_column.setdefault(trait.condition.column, [trait.condition])
    parts = [plain.say(conditions) for conditions in list(by_column.values())[:_MOST_DESCRIBED]]
    return capitalised(" · ".join(parts))


def _evidence(
    name: Name,
    frame: pd.DataFrame,
    members: Members,
    position: int,
    columns: list[Column],
    titles: Mapping[str, str],
) -> str:
    """The thresholds behind a name, such as "spend ≥ 900 (94% of members); age 30 to 45 (81%)"."""
    kinds = {column.name: column.type for column in columns}
    parts: list[str] = []
    for column, same in groupby(name.claims, key=lambda claim: claim.column):
        claims = [claim for claim in same if is_testable(claim, frame)]
        if claims:
            share = members.share(
                np.all([holds(claim, frame) for claim in claims], axis=0), position
            )
            text = range_phrase(claims, kinds.get(column, "numeric"), titles.get(column))
            parts.append(f"{text} ({share:.0%}{'' if parts else ' of members'})")
    return "; ".join([*parts, f"by {name.basis}"] if name.basis else parts)
