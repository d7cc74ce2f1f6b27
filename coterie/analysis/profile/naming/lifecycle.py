"""Lifecycle names for the customers of an order log, where a segment's figures bear them out."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from coterie.analysis.profile.conditions import holds, round_outward
from coterie.analysis.profile.naming.terms import TRUE_OF, GroupedValues, Groups, Term
from coterie.schemas.segments import Claim

_RECENCY, _ORDERS, _SPEND, _TENURE = "recency_days", "orders", "spend", "tenure_days"


@dataclass(frozen=True)
class _Fact:
    """A column is beyond a quantile of all customers, and beyond a fixed `limit` too."""

    column: str
    operator: Literal["<=", ">="]
    quantile: float
    limit: float | None = None


@dataclass(frozen=True)
class _LifecycleStage:
    label: str
    facts: tuple[_Fact, ...]
    first_by: str = _SPEND
    """Of the segments that bear it out, the one with the most of this takes it."""


_RECENT = _Fact(_RECENCY, "<=", 0.5)
_ACTIVE = _Fact(_RECENCY, "<=", 0.65)
# At a grocer's, half of the customers came this week, and the others have not left.
_QUIET = _Fact(_RECENCY, ">=", 0.5, limit=14)
_QUIETER = _Fact(_RECENCY, ">=", 0.56, limit=14)
_LONG_QUIET = _Fact(_RECENCY, ">=", 0.7, limit=30)
_FREQUENT = _Fact(_ORDERS, ">=", 0.6, limit=3)
_HABITUAL = _Fact(_ORDERS, ">=", 0, limit=12)
_REPEATING = _Fact(_ORDERS, ">=", 0, limit=2)
_INFREQUENT = _Fact(_ORDERS, "<=", 0.65)
_BIG_SPEND = _Fact(_SPEND, ">=", 0.75)
_HIGH_SPEND = _Fact(_SPEND, ">=", 0.6)
_GOOD_SPEND = _Fact(_SPEND, ">=", 0.5)
_NEW_FOR_DAYS = 120
_JUST_JOINED = _Fact(_TENURE, "<=", 0.5, limit=_NEW_FOR_DAYS)

# In the order in which they are given out.
_STAGES = (
    _LifecycleStage("Champions", (_RECENT, _FREQUENT, _BIG_SPEND)),
    _LifecycleStage("Loyal", (_ACTIVE, _FREQUENT), first_by=_ORDERS),
    _LifecycleStage("At risk", (_QUIET, _REPEATING)),
    _LifecycleStage("At risk", (_QUIET, _GOOD_SPEND)),
    _LifecycleStage("New", (_JUST_JOINED,)),
    _LifecycleStage("Big spenders", (_BIG_SPEND,)),
    _LifecycleStage("Dormant", (_LONG_QUIET,), first_by=_RECENCY),
    _LifecycleStage("Regulars", (_ACTIVE, _FREQUENT)),
    _LifecycleStage("Regulars", (_HABITUAL,), first_by=_ORDERS),
    _LifecycleStage("Valuable", (_ACTIVE, _HIGH_SPEND)),
    _LifecycleStage("Promising", (_RECENT, _REPEATING)),
    _LifecycleStage("Drifting away", (_QUIETER,), first_by=_RECENCY),
    _LifecycleStage("Occasional", (_INFREQUENT,), first_by=_RECENCY),
    _LifecycleStage("Recent buyers", (_RECENT,)),
    _LifecycleStage("Repeat buyers", (_REPEATING,)),
)


def stage_terms(frame: pd.DataFrame, groups: Groups) -> dict[int, Term]:
    """The stage of each group that has one. Groups share a stage only when no other is true."""
    spreads = {
        name: GroupedValues(frame[name].to_numpy(float), groups)
        for name in (_RECENCY, _ORDERS, _SPEND, _TENURE)
        if name in frame and frame[name].dtype != "category" and frame[name].nunique() > 1
    }
    # In a short log, an old customer who seldom orders also has a recent first order.
    if _TENURE in spreads and frame[_TENURE].max() < 2 * _NEW_FOR_DAYS:
        del spreads[_TENURE]
    bearers: list[tuple[_LifecycleStage, list[int]]] = []
    for stage in _STAGES:
        if any(fact.column not in spreads for fact in stage.facts):
            continue
        true = np.array([holds(_claim(fact, spreads[fact.column]), frame) for fact in stage.facts])
        borne_out = np.flatnonzero(groups.means(true).min(axis=0) >= TRUE_OF).tolist()
        ranking = spreads.get(stage.first_by, spreads[stage.facts[0].column])
        borne_out.sort(key=lambda group: -ranking.exceeds([group], range(groups.k)))
        bearers.append((stage, borne_out))
    stages: dict[int, _LifecycleStage] = {}
    for stage, borne_out in bearers:
        waiting = [group for group in borne_out if group not in stages]
        if waiting and all(given.label != stage.label for given in stages.values()):
            stages[waiting[0]] = stage
    for stage, borne_out in bearers:
        stages = dict.fromkeys(borne_out, stage) | stages
    terms = {}
    for group, stage in stages.items():
        claims = [_claim(fact, spreads[fact.column], group) for fact in stage.facts]
        true = np.all([holds(claim, frame) for claim in claims], axis=0)
        terms[group] = Term("", "{}", stage.label, true, claims)
    return terms


def _claim(fact: _Fact, spread: GroupedValues, group: int | None = None) -> Claim:
    """The fact in figures. For one `group`, it is as strict as nine in ten of its rows allow."""
    is_floor = fact.operator == ">="
    quantiles = [spread.quantile(range(spread.groups.k), fact.quantile)]
    if group is not None:
        quantiles.append(spread.quantile([group], 0.1 if is_floor else 0.9))
    bounds = [round_outward(q, max(abs(q) / 4, 4), up=not is_floor) for q in quantiles]
    bounds += [] if fact.limit is None else [fact.limit]
    strictest = max(bounds) if is_floor else min(bounds)
    return Claim(column=fact.column, operator=fact.operator, value=strictest)
