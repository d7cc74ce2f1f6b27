"""From a checked table to a finished study.

Submitted steps take only the sample, so they can run anywhere. Steps on all rows are called, so
they run where the table is.
"""

from collections.abc import Callable
from functools import reduce
from operator import add, or_

import numpy as np

from coterie.analysis import choosing_k, selection, sensitivity, structure
from coterie.analysis.algorithms import continued, registry
from coterie.analysis.algorithms.base import Fit, Method
from coterie.analysis.assembly import Evidence
from coterie.analysis.bootstrap import FIRST_DRAWS, Draws
from coterie.analysis.distances import Space
from coterie.analysis.gap import Gap
from coterie.analysis.ground import Ground
from coterie.analysis.refresh.identity import Heritage
from coterie.schemas.dataset import Dataset
from coterie.schemas.model import Model
from coterie.schemas.spec import Spec
from coterie.schemas.study import Study
from coterie.tasks import analysis as tasks


def analyse(
    dataset: Dataset, heritage: Heritage | None = None, extended: Model | None = None
) -> Study:
    """`heritage` gives the segments their live ids. `extended` is a model to study as it is."""
    spec = dataset.spec
    ground = tasks.prepare_features(dataset, extended.preparation if extended else None)
    plan = continued.plan(extended, spec, ground) if extended else registry.plan(spec, ground)
    uncapped = structure.uncapped_sample(ground)
    contenders = _fit_candidates(plan.methods, ground, uncapped, spec.seed)

    curve_method = next((method for method in plan.methods if method.takes_k), None)
    gap, vote = None, None
    if curve_method and spec.select.rule in ("elbow", "gap"):
        gap = _start_gap(curve_method, ground, spec)()
        curve = choosing_k.curve(curve_method, contenders, ground.sample, gap)
        vote = choosing_k.votes(curve, gap).get(spec.select.rule)
    choice = _choose(selection.rank(contenders, spec, vote), ground.sample, spec)
    fit = choice.chosen.fit

    if not vote and fit.method.takes_k:
        curve_method = fit.method
    finish_gap = (lambda: gap) if vote else _start_gap(curve_method, ground, spec)
    draws = structure.NULL_DRAWS if structure.needs_null(choice) else 0
    nulls = [tasks.draw_nulls.submit(fit, uncapped, part, spec.seed) for part in _parts(0, draws)]
    finish_trials = _start_trials(fit, [c.fit for c in contenders], ground, spec)

    outcome = tasks.assign_rows(fit, ground)
    if heritage:
        outcome = tasks.inherit_ids(outcome, heritage, ground.order)
    maps = tasks.draw_maps.submit(ground.sample, outcome.labels[: len(ground.sample)], spec)
    portrait = tasks.profile_segments(dataset, ground, outcome)
    evidence = Evidence(
        quality=tasks.validate_segments(ground.everything, outcome.labels, outcome.sizes),
        trials=finish_trials(),
        nulls=[strength for part in nulls for strength in part.result()],
        curve_method=curve_method,
        gap=finish_gap(),
        maps=maps.result(),
    )
    return tasks.assemble_study(dataset, ground, plan, choice, outcome, portrait, evidence)


def _fit_candidates(
    methods: list[Method], ground: Ground, uncapped: Space, seed: int
) -> list[selection.Contender]:
    sample = ground.sample
    tasks.compute_distances(sample)
    running = [tasks.fit_candidates.submit(method, sample, ground.ks, seed) for method in methods]
    fits = tasks.extend_fits([fit for family in running for fit in family.result()], ground)
    borders = tasks.measure_borders.submit(fits, uncapped, seed)
    scores = tasks.score_candidates(fits, sample)
    return [selection.Contender(*c) for c in zip(fits, scores, borders.result(), strict=True)]


def _choose(ranking: selection.Ranking, sample: Space, spec: Spec) -> selection.Choice:
    """Bootstrap the candidates in order of rank until one is stable."""
    wanted = spec.sensitivity.bootstrap
    if not wanted:
        return selection.conclude(ranking, [None], 0)

    def resample(fit: Fit, start: int, stop: int) -> list[Draws]:
        parts = _parts(start, stop)
        running = [tasks.bootstrap_fit.submit(fit, sample, part, spec.seed) for part in parts]
        return [part.result() for part in running]

    def complete(fit: Fit, draws: Draws) -> Draws:
        return reduce(add, resample(fit, len(draws.jaccard), wanted), draws)

    tried: list[Draws] = []
    for contender in ranking.to_bootstrap:
        draws = reduce(add, resample(contender.fit, 0, min(FIRST_DRAWS, wanted)))
        if not draws.hopeless(contender.needed_jaccard):
            draws = complete(contender.fit, draws)
        tried.append(draws)
        if draws.weakest >= contender.needed_jaccard:
            return selection.conclude(ranking, tried, len(tried) - 1)
    best = int(np.argmax([draws.weakest for draws in tried]))
    tried[best] = complete(ranking.queue[best].fit, tried[best])
    return selection.conclude(ranking, tried, best)


def _start_gap(method: Method | None, ground: Ground, spec: Spec) -> Callable[[], Gap | None]:
    if method is None or not spec.select.gap_draws:
        return lambda: None
    # One k past a fixed one shows whether the gap still rises.
    most = min(ground.ks[-1] + (len(ground.ks) == 1), ground.most_groups)
    running = [
        tasks.draw_references.submit(method, ground.sample, most, part, spec.seed)
        for part in _parts(0, spec.select.gap_draws)
    ]
    return lambda: tasks.compute_gap(
        method, ground.sample, np.vstack([part.result() for part in running]), spec.seed
    )


def _start_trials(
    fit: Fit, fits: list[Fit], ground: Ground, spec: Spec
) -> Callable[[], sensitivity.Trials]:
    sample, seed = ground.sample, spec.seed
    many = ground.everything.head(sensitivity.RESEEDED_ROWS)
    seeds = _parts(0, spec.sensitivity.seeds if fit.method.seeded else 0)
    dropped = sensitivity.features_to_drop(fit, ground)
    running = [
        [tasks.try_seeds.submit(fit, sample, many, part, seed) for part in seeds],
        [tasks.try_linkages.submit(fit, fits, sample, seed)],
        [tasks.try_adjacent_k.submit(fit, fits, sample, ground.most_groups, seed)],
        [tasks.try_without_features.submit(fit, sample, dropped, seed)],
        [tasks.try_other_preset.submit(fit, ground.raw_sample, spec)],
    ]
    return lambda: sensitivity.Trials(
        *(reduce(or_, (part.result() for part in trial), {}) for trial in running)
    )


def _parts(start: int, stop: int) -> list[range]:
    """Draws in at least two batches of at most 25. Each draw has its own seed."""
    size = min(max(-(-(stop - start) // 2), 1), 25)
    return [range(first, min(first + size, stop)) for first in range(start, stop, size)]
