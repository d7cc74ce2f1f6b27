"""Running the algorithms and choosing among their fits, side by side.

Submitted steps take only the sample, so they can run anywhere. Steps on all rows are called, so
they run where the table is.
"""

from functools import cached_property, partial, reduce
from operator import add

import numpy as np

from coterie.analysis.algorithms.base import Fit, Method
from coterie.analysis.prepare.data import PreparedData
from coterie.analysis.selection import choosing_k, search
from coterie.analysis.selection.gap import Gap, compare
from coterie.analysis.selection.gates import ScoredFit
from coterie.analysis.selection.ranking import Choice, rank
from coterie.analysis.sensitivity.bootstrap import Draws
from coterie.analysis.validation import views
from coterie.spec.settings import Spec
from coterie.tasks import analysis as tasks


def run_algorithms(methods: list[Method], prepared: PreparedData, seed: int) -> list[ScoredFit]:
    prepared = prepared.counted
    sample = prepared.sample
    running = [tasks.fit_candidates.submit(method, sample, prepared.ks, seed) for method in methods]
    fits = tasks.extend_fits([fit for family in running for fit in family.result()], prepared)
    borders = tasks.measure_borders.submit(fits, views.density_view(prepared, seed), seed)
    scores = tasks.score_candidates(fits, sample)
    return [ScoredFit(*c) for c in zip(fits, scores, borders.result(), strict=True)]


def select_k(
    methods: list[Method], candidates: list[ScoredFit], prepared: PreparedData, spec: Spec
) -> tuple[Choice, "GapRun"]:
    """The choice, and the gap statistic of the method whose curve the report shows."""
    prepared = prepared.counted
    candidates = tasks.measure_makeup(candidates, prepared, spec)
    first, vote = next((method for method in methods if method.takes_k), None), None
    if first and spec.select.rule in ("elbow", "gap"):
        gap = GapRun(first, candidates, prepared, spec)
        curve = choosing_k.curve(first, candidates, prepared.sample, gap.result)
        vote = choosing_k.votes(curve, gap.result).get(spec.select.rule)
    ranking, resample = rank(candidates, spec, vote), partial(_resample, prepared, spec.seed)
    can_name = partial(tasks.can_name, prepared=prepared, spec=spec)
    choice = search.choose(ranking, prepared.ks, spec.sensitivity.bootstrap, resample, can_name)
    chosen = choice.chosen.fit.method
    traced = chosen if chosen.takes_k and not chosen.stretches else first
    return choice, gap if vote else GapRun(traced, candidates, prepared, spec)


class GapRun:
    """The gap statistic, under way."""

    def __init__(
        self, method: Method | None, candidates: list[ScoredFit], prepared: PreparedData, spec: Spec
    ) -> None:
        self.method, self._sample = method, prepared.sample
        # One k past a fixed one shows whether the gap still rises.
        most = min(prepared.ks[-1] + (len(prepared.ks) == 1), prepared.most_groups)
        self._running = [
            tasks.draw_references.submit(method, prepared.sample, most, draws, spec.seed)
            for draws in batches(0, spec.select.gap_draws)
            if method
        ]
        if method and self._running:
            # A fit that was improved on more rows is no longer the best for the sample.
            is_whole = len(prepared.sample) == len(prepared.everything)
            known = [c.fit for c in candidates if is_whole]
            self._observed = tasks.measure_spread.submit(
                method, prepared.sample, most, spec.seed, known
            )

    @cached_property
    def result(self) -> Gap | None:
        if not (self.method and self._running):
            return None
        references = np.vstack([part.result() for part in self._running])
        return compare(self.method, self._sample, self._observed.result(), references)


def batches(start: int, stop: int) -> list[range]:
    """Draws in at least two batches of at most 25. Each draw has its own seed."""
    size = min(max(-(-(stop - start) // 2), 1), 25)
    return [range(first, min(first + size, stop)) for first in range(start, stop, size)]


def _resample(prepared: PreparedData, seed: int, wanted: dict[Fit, range]) -> dict[Fit, Draws]:
    running = {
        fit: [
            tasks.bootstrap_fit.submit(fit, prepared.sample, prepared.originals, part, seed)
            for part in (batches(draws.start, draws.stop) if len(wanted) == 1 else [draws])
        ]
        for fit, draws in wanted.items()
    }
    return {fit: reduce(add, (part.result() for part in parts)) for fit, parts in running.items()}
