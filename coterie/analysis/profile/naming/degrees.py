"""Terms for a numeric column: the segments in order, in plain degrees."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from coterie.analysis.profile.conditions import exact, round_outward
from coterie.analysis.profile.naming.terms import HEDGED, TRUE_OF, GroupedValues, Term, bearers
from coterie.analysis.profile.naming.vocabulary import Measure, singular, word_lists
from coterie.schemas.segments import Claim

# Chances that a row of one segment is above a row of the rest, or of another segment.
_ONE_SIDED = 0.7
_CLEARLY_ABOVE = 0.78
_LEANING = 0.6
# The share of a segment that each end of its range may leave out.
_TAIL = 0.11
_NEARLY_ALL = 0.8
# A count that never passes this is said in figures, as it is never "many".
_A_FEW = 3


@dataclass(frozen=True)
class _Tier:
    """Segments that lie together on a column."""

    side: str
    members: list[int]


def degree_terms(name: str, spread: GroupedValues, measure: Measure) -> Iterator[tuple[int, Term]]:
    """What can be said of each group on one numeric column."""
    present = [group for group in range(spread.groups.k) if spread.mass[group].any()]
    order = sorted(present, key=lambda group: spread.exceeds([group], present))
    tiers = _tiers(spread, order, measure)
    is_tally = _is_tally(spread, measure)
    if is_tally:
        true, claim = spread.numbers > 0, Claim(column=name, operator="!=", value=0)
        term = Term(name, measure.scale.some, measure.noun, true, [claim], 0.01)
        yield from bearers(term, spread.groups)
    for tier in tiers:
        # One of something is not "high".
        if tier.side != "none" and is_tally and spread.quantile(tier.members, 0.5) <= 1:
            continue
        term = _tier_term(name, spread, measure, tier, tiers, order)
        shares = spread.groups.means(term.true)
        yield from ((group, term) for group in tier.members if shares[group] >= TRUE_OF)
    for group in sorted(set(order).difference(*(t.members for t in tiers if t.side != "mid"))):
        if not is_tally and (leaning := _leaning(name, spread, measure, group)):
            yield group, leaning


def _is_tally(spread: GroupedValues, measure: Measure) -> bool:
    """Whether the column counts something of which many rows have none."""
    starts_so = spread.values[:2].tolist() == [0, 1] and spread.is_whole
    return bool(
        measure.scale.none and starts_so and spread.below(range(spread.groups.k))[0] >= 0.25
    )


def _tiers(spread: GroupedValues, order: list[int], measure: Measure) -> list[_Tier]:
    sides = {group: _side(spread, group, order, measure) for group in order}
    tiers: list[_Tier] = []
    for side in ("none", "one", "low", "mid", "high"):
        for group in (group for group in order if sides[group] == side):
            last = tiers[-1] if tiers else None
            is_level = last and (
                side in ("none", "one") or spread.exceeds([group], last.members) < _CLEARLY_ABOVE
            )
            if last and last.side == side and is_level:
                last.members.append(group)
            else:
                tiers.append(_Tier(side, [group]))
    return tiers


def _side(spread: GroupedValues, group: int, order: list[int], measure: Measure) -> str | None:
    shares, others = spread.shares[group], spread.others(group)
    if shares.max() >= _NEARLY_ALL:
        usual = spread.values[shares.argmax()]
        if usual == 0 and measure.scale.none:
            return "none"
        if usual == 1 == spread.values[0] and _counts_things(measure):
            return "one"
    chance, middle = spread.exceeds([group], others), spread.place(others, 0.5)
    if chance >= _ONE_SIDED and shares[middle + 1 :].sum() >= TRUE_OF:
        return "high"
    if chance <= 1 - _ONE_SIDED and shares[: max(middle, 1)].sum() >= TRUE_OF:
        return "low"
    is_between = (
        spread.exceeds([group], order[:1]) >= _CLEARLY_ABOVE
        and spread.exceeds(order[-1:], [group]) >= _CLEARLY_ABOVE
    )
    return "mid" if is_between else None


def _tier_term(
    name: str,
    spread: GroupedValues,
    measure: Measure,
    tier: _Tier,
    tiers: list[_Tier],
    order: list[int],
) -> Term:
    scale, noun = measure.scale, measure.noun
    if tier.side in ("none", "one"):
        value = float(tier.side == "one")
        claims = [Claim(column=name, operator="==", value=value)]
        if value:
            noun = singular(noun)
        words = "one {}" if value else scale.none or ""
        return Term(name, words, noun, spread.numbers == value, claims, appeal=0.02)
    low, high = _range(spread, tier, tiers, order)
    template, is_furthest = _degree(tier, tiers, measure)
    claims = [
        Claim(column=name, operator=operator, value=bound, furthest=is_furthest)
        for operator, bound in ((">=", low), ("<=", high))
        if math.isfinite(bound)
    ]
    true = (spread.numbers >= low) & (spread.numbers <= high)
    term = Term(name, template or "", noun, true, claims, -0.02 * (tier.side == "mid"))
    if measure.days:
        template, sense = _time_since(low * measure.days, high * measure.days)
        return replace(term, template=template, sense=f"{name} {sense}")
    if _counts_things(measure) and high == math.inf and spread.values[-1] <= _A_FEW:
        more = " or more" * int(low < spread.values[-1])
        return replace(term, template=f"{exact(low)}{more} {{}}", sense=f"{name} several")
    if template:
        return term
    ends = np.clip([low, high], spread.values[0], spread.values[-1])
    template = scale.between.format("{}", low=exact(ends[0]), high=exact(ends[1]))
    return replace(term, template=template, sense=f"{name} between", appeal=-0.06)


def _counts_things(measure: Measure) -> bool:
    return measure.scale.name == "count" and measure.noun.endswith(("s", *word_lists()["singular"]))


def _degree(tier: _Tier, tiers: list[_Tier], measure: Measure) -> tuple[str | None, bool]:
    """The tier's word, if the scale has enough, and whether that word is a superlative."""
    words: list[str] = getattr(measure.scale, tier.side)
    peers = [other for other in tiers if other.side == tier.side]
    if tier.side == "mid":
        words = words[::2] if len(peers) == 2 else words
        if len(peers) == 1 and words:
            return words[len(words) // 2], False
        return (words[peers.index(tier)] if len(peers) == len(words) else None), False
    step = (peers if tier.side == "high" else peers[::-1]).index(tier)
    if step and tier in (tiers[0], tiers[-1]):
        return words[-1], True
    return (words[step] if step < len(words) - 1 else None), False


def _range(
    spread: GroupedValues, tier: _Tier, tiers: list[_Tier], order: list[int]
) -> tuple[float, float]:
    """Round limits that part the tier from the segments on either side, and hold most of it."""
    values, own = spread.values, spread.below(tier.members)
    below = order[: order.index(tier.members[0])]
    above = order[order.index(tier.members[-1]) + 1 :]
    step = spread.quantile(order, 0.75) - spread.quantile(order, 0.25) or np.ptp(values) / 4
    low, high = -math.inf, math.inf
    if below and not (tier.side == "low" and tier is tiers[0]):
        cut = int((spread.below(below) - own).round(9).argmax()) + 1
        cut = min(cut, *(spread.place([group], _TAIL) for group in tier.members))
        low = _rounded(values[cut], step, up=False, whole=spread.is_whole) if cut else low
    if above and not (tier.side == "high" and tier is tiers[-1]):
        cut = int((own - spread.below(above)).round(9).argmax())
        cut = max(cut, *(spread.place([group], 1 - _TAIL) for group in tier.members))
        high = _rounded(values[cut], step, up=True, whole=spread.is_whole)
    return low, high


def _rounded(value: float, step: float, *, up: bool, whole: bool) -> float:
    return round_outward(float(value), max(step / 2, 4) if whole else step / 2, up=up)


def _time_since(least: float, most: float) -> tuple[str, str]:
    """A template for a range of days since something, and which of three forms it has."""
    reach = least if math.isinf(most) else most
    units = word_lists()["days_in"]
    unit = next((u for u in ("year", "month", "week") if reach >= 2 * units[u]), "day")
    first = math.floor(max(least, 0) / units[unit])
    if math.isinf(most):
        return f"no {{}} for {first} {unit}{'s' * (first != 1)} or more", "since"
    last = max(math.ceil(most / units[unit]), 1)
    if first == 0:
        return f"{{}} in the last {f'{last} {unit}s' if last > 1 else unit}", "within"
    return f"last {{}} {first} to {last} {unit}s ago", "between"


def _leaning(name: str, spread: GroupedValues, measure: Measure, group: int) -> Term | None:
    """For a segment of which only a majority lies to one side of the others."""
    others = spread.others(group)
    chance, middle = spread.exceeds([group], others), spread.place(others, 0.5)
    is_high = chance > 0.5
    edge = middle + 1 if is_high else max(middle - 1, 0)
    share = (spread.shares[group, edge:] if is_high else spread.shares[group, : edge + 1]).sum()
    if min(share, max(chance, 1 - chance)) < _LEANING:
        return None
    step = (spread.quantile(others, 0.75) - spread.quantile(others, 0.25)) / 4
    bound = _rounded(spread.values[edge], step, up=not is_high, whole=spread.is_whole)
    claim = Claim(column=name, operator=">=" if is_high else "<=", value=bound, least=0.5)
    true = spread.numbers >= bound if is_high else spread.numbers <= bound
    plain = Term(
        name, (measure.scale.high if is_high else measure.scale.low)[0], measure.noun, true
    )
    return replace(
        plain, template=f"mostly {plain.template}", claims=[claim], appeal=HEDGED, sense=plain.key
    )
