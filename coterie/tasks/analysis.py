"""The steps of a study. Each unpacks its settings and delegates to `coterie.analysis`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from coterie.analysis.algorithms.base import Fit, Method
from coterie.analysis.distance.space import Space
from coterie.analysis.models import partitions, weighting
from coterie.analysis.prepare.data import PreparedData, generator, prepare_data
from coterie.analysis.profile import segments
from coterie.analysis.profile.names import name_groups
from coterie.analysis.result import assembly, maps
from coterie.analysis.selection import gap, makeup
from coterie.analysis.selection.gates import ScoredFit
from coterie.analysis.sensitivity import bootstrap, refits
from coterie.analysis.validation import indices, quality, structure, views
from coterie.refresh import identity
from coterie.schemas.contracts import check_prepared
from coterie.schemas.dataset import Dataset
from coterie.schemas.model import Preparation
from coterie.schemas.study import Map
from coterie.spec.settings import Spec
from coterie.tasks.base import step


@step("Prepare and scale the features", stage=2)
def scale_features(dataset: Dataset, frozen: Preparation | None) -> PreparedData:
    prepared = prepare_data(dataset.frame, dataset.spec, frozen)
    check_prepared(pd.DataFrame(prepared.everything.values.T, copy=False))
    return prepared


@step("Compute the distances")
def compute_distances(sample: Space) -> None:
    sample.matrix()


@step("Fit {method.family}", stage=3)
def fit_candidates(method: Method, sample: Space, ks: list[int], seed: int) -> list[Fit]:
    return method.fit(sample, ks, generator(seed, method.family))


@step("Extend the fits to all rows")
def extend_fits(fits: list[Fit], prepared: PreparedData) -> list[Fit]:
    return partitions.extend(fits, prepared)


@step("Score the candidates", stage=4)
def score_candidates(fits: list[Fit], sample: Space) -> list[indices.Score]:
    return indices.score(sample, [fit.labels for fit in fits]) if fits else []


@step("See what the candidates' segments are made of")
def measure_makeup(fits: list[ScoredFit], prepared: PreparedData, spec: Spec) -> list[ScoredFit]:
    found = makeup.measure([c.fit.labels for c in fits], prepared, spec.profile.value)
    return [replace(c, makeup=own) for c, own in zip(fits, found, strict=True)]


@step("Try to name the segments of {fit.name}")
def can_name(fit: Fit, prepared: PreparedData, spec: Spec) -> bool:
    columns = prepared.preparation.columns
    return name_groups(prepared.raw_sample, fit.labels, columns, spec).complete


@step("Bootstrap {fit.name}")
def bootstrap_fit(
    fit: Fit, sample: Space, originals: np.ndarray, draws: range, seed: int
) -> bootstrap.Draws:
    return bootstrap.resample(fit, sample, draws, seed, originals)


@step("Refit with other seeds")
def try_seeds(fit: Fit, sample: Space, many: Space, draws: range, seed: int) -> refits.Labelled:
    return refits.other_seeds(fit, sample, many, draws, seed)


@step("Compare with other linkages")
def try_linkages(fit: Fit, fits: list[Fit], sample: Space, seed: int) -> refits.Labelled:
    return refits.other_linkages(fit, fits, sample, seed)


@step("Refit with one segment fewer and one more")
def try_adjacent_k(
    fit: Fit, fits: list[Fit], sample: Space, most: int, seed: int
) -> refits.Labelled:
    return refits.adjacent_k(fit, fits, sample, most, seed)


@step("Refit without each feature")
def try_without_features(
    fit: Fit, sample: Space, dropped: dict[str, list[int]], seed: int
) -> refits.Labelled:
    return refits.without_features(fit, sample, dropped, seed)


@step("Refit with the other preset")
def try_other_preset(fit: Fit, raw_sample: pd.DataFrame, spec: Spec) -> refits.Labelled:
    return refits.other_preset(fit, raw_sample, spec)


@step("Profile the segments")
def profile_segments(
    dataset: Dataset, prepared: PreparedData, partition: partitions.Partition
) -> segments.Profile:
    return segments.profile_segments(dataset, prepared, partition, dataset.weights)


@step("Draw the maps")
def draw_maps(sample: Space, labels: np.ndarray, spec: Spec) -> list[Map]:
    return maps.draw_maps(sample, labels + 1, spec.report.tsne, generator(spec.seed, "maps"))


measure_borders = step("Look for gaps between segments")(views.weakest_borders)
draw_references = step("Fit reference tables for the gap statistic")(gap.reference_spreads)
measure_spread = step("Fit the table for the gap statistic")(gap.observed_spread)
draw_nulls = step("Fit tables without groups")(structure.null_strengths)
assign_rows = step("Assign every row", stage=5)(weighting.assign_rows)
inherit_ids = step("Match the segments to the live ones")(identity.inherit)
validate_segments = step("Validate the segments")(quality.measure)
name_segments = step("Name the segments")(assembly.name_segments)
assemble_study = step("Write up the result")(assembly.assemble)
