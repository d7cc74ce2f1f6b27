"""How clear a border the same method finds in tables without groups."""

import numpy as np

from coterie.analysis.algorithms.base import Fit
from coterie.analysis.distance.space import Space
from coterie.analysis.prepare.data import generator
from coterie.analysis.selection.ranking import Choice
from coterie.analysis.validation.agreement import group_sizes
from coterie.analysis.validation.borders import DensityProfile
from coterie.analysis.validation.copula import Copula
from coterie.schemas.thresholds import GATES

NULL_DRAWS = 10
_NULL_ROWS = 1_000


def null_strengths(fit: Fit, space: Space, seed: int) -> list[float]:
    """The strength of the weakest border in each of `NULL_DRAWS` tables like `space`."""
    copula = Copula(space)
    rows = min(len(space), _NULL_ROWS) if fit.method.quadratic else len(space)
    found = []
    for draw in range(NULL_DRAWS):
        rng = generator(seed, "null", draw)
        null = copula.draw(rows, rng)
        labels = fit.method.quick().refit(fit, null, rng)
        sizeable = group_sizes(labels, 1).min() > GATES.distinct_share * rows
        border = (
            DensityProfile(null, rng).weakest_border(labels, centred=False) if sizeable else None
        )
        # A real gap's strength grows with the root of the rows.
        strength = border.strength if border else 0
        found.append(strength * (np.sqrt(len(space) / rows) if border and border.is_gap else 1))
    return found


def needs_null(choice: Choice) -> bool:
    """Whether the verdict turns on the tables without groups."""
    border = choice.chosen.border
    failed = choice.ranking.gated and choice.chosen.fault
    return border is not None and border.is_gap and not failed
