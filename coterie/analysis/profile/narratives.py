"""A segment's traits, and how it differs outside the fit, in a few sentences."""

from typing import NamedTuple

from coterie.analysis.profile.conditions import joined, rounded, shortened
from coterie.analysis.profile.naming.terms import TRUE_OF
from coterie.analysis.profile.naming.thresholds import PlainThresholds
from coterie.schemas.segments import Summary, Trait
from coterie.schemas.titles import holds_shares

_NOTABLE_EFFECT = 0.25


class Remark(NamedTuple):
    effect: float
    text: str


def remark(name: str, title: str, own: Summary, overall: Summary) -> Remark:
    """A profile column in one segment, beside all rows."""
    title = shortened(title)
    if own.level is None or not own.shares or not overall.shares:
        figure = "{:.0%}".format if holds_shares(name, overall) else rounded
        text = f"{title} averages {figure(own.mean or 0)}, against {figure(overall.mean or 0)}"
    else:
        # Of two levels, the rarer is the news.
        shares = overall.shares
        level = min(shares, key=shares.__getitem__) if len(shares) == 2 else own.level
        found = f"{own.shares[level]:.0%} have {title}: {shortened(level)}"
        text = f"{found}, against {shares[level]:.0%}"
    return Remark(abs(own.effect), f"{text} overall")


def narrative(
    traits: list[Trait], plain: PlainThresholds, remarks: list[Remark], noun: str, *, typical: bool
) -> str:
    """`noun` is what a row is. A `typical` segment lies near the average in every feature."""
    if traits:
        first, *others = traits
        sentences = [
            f"Its main mark is “{plain.say([first.condition])}”, true of {first.share:.0%} of its "
            f"members and {first.population_share:.0%} of all {noun}s."
        ]
        if others:
            more = [f"“{plain.say([trait.condition])}” ({trait.share:.0%})" for trait in others]
            sentences.append(f"Also typical: {joined(more)}.")
    elif typical:
        sentences = ["Every feature's mean is within half a standard deviation of the whole's."]
    else:
        sentences = [f"No trait that sets it apart holds for {TRUE_OF:.0%} of its members."]
    largest = sorted(remarks, reverse=True)[:2]
    if notable := [text for effect, text in largest if effect >= _NOTABLE_EFFECT]:
        sentences.append(f"Outside the fit, {'; '.join(notable)}.")
    return " ".join(sentences)
