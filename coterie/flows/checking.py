"""The sensitivity checks of the chosen fit, which run while its segments are profiled."""

from functools import reduce
from operator import or_

from coterie.analysis.models.partitions import Partition
from coterie.analysis.models.weighting import counted_labels
from coterie.analysis.prepare.data import PreparedData
from coterie.analysis.result.assembly import Measurements
from coterie.analysis.selection.ranking import Choice
from coterie.analysis.sensitivity import refits
from coterie.analysis.validation import structure, views
from coterie.analysis.validation.agreement import group_sizes
from coterie.flows.fitting import GapRun, batches
from coterie.spec.settings import Spec
from coterie.tasks import analysis as tasks


class SensitivityRun:
    """Starts the refits at once; `validate` waits for them."""

    def __init__(self, choice: Choice, prepared: PreparedData, spec: Spec) -> None:
        self._prepared, self._spec, prepared = prepared, spec, prepared.counted
        fit, fits = choice.chosen.fit, [scored.fit for scored in choice.scored_fits]
        sample, seed = prepared.sample, spec.seed
        self._nulls = None
        if structure.needs_null(choice):
            self._nulls = tasks.draw_nulls.submit(
                fit, views.density_view(prepared, seed).space, seed
            )
        many = prepared.everything.head(refits.RESEEDED_ROWS)
        seeds = batches(0, spec.sensitivity.seeds if fit.method.seeded else 0)
        dropped = refits.features_to_drop(fit, prepared)
        self._trials = [
            [tasks.try_seeds.submit(fit, sample, many, draws, seed) for draws in seeds],
            [tasks.try_linkages.submit(fit, fits, sample, seed)],
            [tasks.try_adjacent_k.submit(fit, fits, sample, prepared.most_groups, seed)],
            [tasks.try_without_features.submit(fit, sample, dropped, seed)],
            [tasks.try_other_preset.submit(fit, prepared.raw_sample, spec)],
        ]

    def validate(self, partition: Partition, gap: GapRun) -> Measurements:
        """Everything that was measured about the segments."""
        rows, counted = self._prepared.sample, self._prepared.counted.everything
        maps = tasks.draw_maps.submit(rows, partition.labels[: len(rows)], self._spec)
        labels = counted_labels(partition, self._prepared)
        quality = tasks.validate_segments(counted, labels, group_sizes(labels, partition.k))
        trials: list[refits.Labelled] = [
            reduce(or_, (part.result() for part in trial), {}) for trial in self._trials
        ]
        return Measurements(
            quality=quality,
            trials=refits.Trials(*trials),
            nulls=self._nulls.result() if self._nulls else [],
            curve_method=gap.method,
            gap=gap.result,
            maps=maps.result(),
        )
