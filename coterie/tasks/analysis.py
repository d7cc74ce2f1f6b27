"""The steps of a study. Each unpacks its settings and delegates to `coterie.analysis`."""

import numpy as np
import pandas as pd

from coterie.analysis import (
    assembly,
    bootstrap,
    gap,
    indices,
    maps,
    outcome,
    sensitivity,
    structure,
    validation,
)
from coterie.analysis.algorithms.base import Fit, Method
from coterie.analysis.distances import Space
from coterie.analysis.ground import Ground, generator, lay
from coterie.analysis.refresh import identity
from coterie.analysis.valleys import Border, Terrain
from coterie.schemas.contracts import check_prepared
from coterie.schemas.dataset import Dataset
from coterie.schemas.model import Preparation
from coterie.schemas.spec import Spec
from coterie.schemas.study import Map
from coterie.tasks.base import step


@step("Prepare and scale the features")
def prepare_features(dataset: Dataset, frozen: Preparation | None) -> Ground:
    ground = lay(dataset.frame, dataset.spec, frozen)
    check_prepared(pd.DataFrame(ground.everything.values.T, copy=False))
    return ground


@step("Compute the distances")
def compute_distances(sample: Space) -> None:
    sample.matrix()


@step("Fit {method.family}")
def fit_candidates(method: Method, sample: Space, ks: list[int], seed: int) -> list[Fit]:
    return method.fit(sample, ks, generator(seed, method.family))


@step("Extend the fits to all rows")
def extend_fits(fits: list[Fit], ground: Ground) -> list[Fit]:
    return outcome.extend(fits, ground)


@step("Score the candidates")
def score_candidates(fits: list[Fit], sample: Space) -> list[indices.Score]:
    return indices.score(sample, [fit.labels for fit in fits]) if fits else []


@step("Look for gaps between segments")
def measure_borders(fits: list[Fit], space: Space, seed: int) -> list[Border | None]:
    terrain = Terrain(space, generator(seed, "terrain"))
    return [
        terrain.weakest_border(fit.labels[: len(space)], centred=fit.method.centred) for fit in fits
    ]


@step("Bootstrap {fit.name}")
def bootstrap_fit(fit: Fit, sample: Space, draws: range, seed: int) -> bootstrap.Draws:
    return bootstrap.resample(fit, sample, draws, seed)


@step("Fit reference tables for the gap statistic")
def draw_references(
    method: Method, sample: Space, most: int, draws: range, seed: int
) -> np.ndarray:
    return gap.reference_spreads(method, sample, most, draws, seed)


@step("Compute the gap statistic")
def compute_gap(method: Method, sample: Space, references: np.ndarray, seed: int) -> gap.Gap:
    return gap.compare(method, sample, references, seed)


@step("Fit tables without groups")
def draw_nulls(fit: Fit, space: Space, draws: range, seed: int) -> list[float]:
    return structure.null_strengths(fit, space, draws, seed)


@step("Refit with other seeds")
def try_seeds(
    fit: Fit, sample: Space, many: Space, draws: range, seed: int
) -> sensitivity.Labelled:
    return sensitivity.other_seeds(fit, sample, many, draws, seed)


@step("Compare with other linkages")
def try_linkages(fit: Fit, fits: list[Fit], sample: Space, seed: int) -> sensitivity.Labelled:
    return sensitivity.other_linkages(fit, fits, sample, seed)


@step("Refit with one segment fewer and one more")
def try_adjacent_k(
    fit: Fit, fits: list[Fit], sample: Space, most: int, seed: int
) -> sensitivity.Labelled:
    return sensitivity.adjacent_k(fit, fits, sample, most, seed)


@step("Refit without each feature")
def try_without_features(
    fit: Fit, sample: Space, dropped: dict[str, int], seed: int
) -> sensitivity.Labelled:
    return sensitivity.without_features(fit, sample, dropped, seed)


@step("Refit with the other preset")
def try_other_preset(fit: Fit, raw_sample: pd.DataFrame, spec: Spec) -> sensitivity.Labelled:
    return sensitivity.other_preset(fit, raw_sample, spec)


@step("Draw the maps")
def draw_maps(sample: Space, labels: np.ndarray, spec: Spec) -> list[Map]:
    return maps.draw_maps(sample, labels + 1, spec.report.tsne, generator(spec.seed, "maps"))


assign_rows = step("Assign every row")(outcome.carry)
inherit_ids = step("Match the segments to the live ones")(identity.inherit)
validate_segments = step("Validate the segments")(validation.measure)
profile_segments = step("Profile the segments")(assembly.portray)
assemble_study = step("Write up the result")(assembly.assemble)
