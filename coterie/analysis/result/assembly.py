"""Joining every step's answer into one study."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from coterie.analysis.algorithms.base import Method
from coterie.analysis.algorithms.registry import AlgorithmPlan
from coterie.analysis.distance.wording import about_distance
from coterie.analysis.models import assignment
from coterie.analysis.models.partitions import Partition, model_of
from coterie.analysis.models.weighting import counted_labels
from coterie.analysis.prepare import influence
from coterie.analysis.prepare.data import PreparedData
from coterie.analysis.prepare.features import features_of
from coterie.analysis.profile import summaries
from coterie.analysis.profile.exemplars import extreme_pairs
from coterie.analysis.profile.labels import about_lineage, stale_labels
from coterie.analysis.profile.segments import Profile, segment_records
from coterie.analysis.profile.value import about_value
from coterie.analysis.result import conclusions, figures, findings, statements
from coterie.analysis.result.choice import candidate_record, selection_record
from coterie.analysis.result.options import KeptFit, keep_options
from coterie.analysis.selection import choosing_k
from coterie.analysis.selection.gap import Gap
from coterie.analysis.selection.ranking import Choice
from coterie.analysis.sensitivity import comparison, refits
from coterie.analysis.validation import rare_groups
from coterie.analysis.validation.outcomes import measure_outcomes
from coterie.analysis.validation.quality import Quality, agreement, nearest_by_family
from coterie.analysis.validation.verdict import judge
from coterie.schemas.counts import Counts
from coterie.schemas.dataset import Dataset
from coterie.schemas.disclosure import public_reading
from coterie.schemas.events import LAPSED_FLAG
from coterie.schemas.model import Model, SegmentName
from coterie.schemas.options import OptionModels
from coterie.schemas.record import Finding
from coterie.schemas.result import Result, Rows, RunInfo, Selection, Validation
from coterie.schemas.revision import Revision
from coterie.schemas.segments import Pair
from coterie.schemas.study import Map, Study
from coterie.schemas.titles import row_noun, titles_of
from coterie.spec.settings import Spec


@dataclass(frozen=True)
class Measurements:
    """Everything that was measured about the chosen fit."""

    quality: Quality
    trials: refits.Trials
    nulls: list[float]
    curve_method: Method | None
    gap: Gap | None
    maps: list[Map]


@dataclass(frozen=True)
class Analysis:
    """Every step's answer, with the model that they lead to."""

    dataset: Dataset
    spec: Spec
    """With every default and inference filled in."""
    prepared: PreparedData
    plan: AlgorithmPlan
    choice: Choice
    partition: Partition
    profile: Profile
    measured: Measurements
    model: Model
    options: list[KeptFit]
    assignments: pd.DataFrame
    revision: Revision | None = None
    compared: Selection | None = None
    """For a revision, its parent's. The curves over k are of the same rows, so they still hold."""


class Named(NamedTuple):
    model: Model
    options: list[KeptFit]
    assignments: pd.DataFrame


def name_segments(
    dataset: Dataset, prepared: PreparedData, choice: Choice, partition: Partition, profile: Profile
) -> Named:
    """Names complete the model and the options, and give each row its line of assignments."""
    labelled = [
        SegmentName(id=id, label=words.name.label)
        for id, words in zip(partition.ids, profile.words, strict=True)
    ]
    model = model_of(partition, choice.chosen.fit, prepared, labelled)
    assignments = assignment.assignments_table(
        model,
        dataset.ids,
        _in_input_order(partition.placed, prepared.order, len(dataset.frame)),
        assignment.cell_flags(prepared.preparation, dataset.frame),
    )
    return Named(model, keep_options(dataset, prepared, choice, partition, model), assignments)


def collect(
    dataset: Dataset,
    prepared: PreparedData,
    plan: AlgorithmPlan,
    choice: Choice,
    partition: Partition,
    profile: Profile,
    measured: Measurements,
    named: Named,
) -> Analysis:
    spec = _resolved(dataset.spec, prepared, plan)
    return Analysis(dataset, spec, prepared, plan, choice, partition, profile, measured, *named)


def assemble(
    analysis: Analysis, counts: Counts, run: RunInfo | None = None, remarks: Sequence[Finding] = ()
) -> Study:
    """Build the result.

    `counts` are of the whole table, of which the analysis may have seen a sample. `remarks` are
    findings about how the study came to be made.
    """
    dataset, spec = analysis.dataset, analysis.spec
    prepared, plan = analysis.prepared, analysis.plan
    choice, partition, profile = analysis.choice, analysis.partition, analysis.profile
    measured, counted = analysis.measured, prepared.counted
    sample = counted.sample
    quality, gap = measured.quality, measured.gap
    fit, labels = choice.chosen.fit, counted_labels(partition, prepared)[: len(sample)]
    scored_fits = sorted(
        choice.scored_fits, key=lambda c: (plan.methods.index(c.fit.method), c.fit.k)
    )
    fits = [scored.fit for scored in scored_fits]
    sensitivity = comparison.summarise(
        measured.trials, labels, partition, fit, choice.chosen.draws, titles_of(spec)
    )
    rows = _rows(counts, prepared, dataset.weights, spec)
    segments = segment_records(partition, profile, quality, sensitivity, counts, rows.used)
    uses = influence.feature_uses(
        prepared.preparation, sample, profile.columns, len(prepared.order), spec
    )
    method = measured.curve_method
    curve = choosing_k.curve(method, scored_fits, sample, gap) if method else []
    selection = selection_record(choice, method, curve, gap, plan.skipped)
    if earlier := analysis.compared:
        curves = {name: getattr(earlier, name) for name in ("curve_family", "curve", "votes")}
        selection = selection.model_copy(update=curves)
    judgement = judge(choice, measured.nulls)
    verdict = judgement.verdict
    outcomes = measure_outcomes(analysis.model, dataset)
    found = [
        *remarks,
        *dataset.findings,
        *findings.about_rows(rows, spec),
        *findings.about_features(counted, uses, labels),
        *about_distance(prepared.preparation, counts.flags),
        *findings.about_choice(choice, counted, spec, selection.votes, partition.ids),
        *findings.about_rare_groups(rare_groups.find(dataset.frame, prepared, partition)),
        *about_value(dataset.frame, spec, segments),
        *findings.about_outcomes(outcomes),
        *findings.about_protected(profile.protected),
        *about_lineage(partition.lineage),
        *stale_labels(
            [segment for segment in segments if segment.id in partition.inherited],
            dataset.frame,
            analysis.assignments["segment"].to_numpy(),
        ),
    ]
    chosen = candidate_record(choice.chosen).model_copy(
        update={"silhouette": quality.silhouette, "dunn": quality.dunn, "k": partition.k}
    )
    ids = None
    pairs: tuple[Pair | None, Pair | None] = None, None
    if spec.report.exemplars:
        ids = dataset.ids.take(counted.order[: len(sample)])
        pairs = extreme_pairs(
            prepared.sample, dataset.ids.take(prepared.order[: len(prepared.sample)])
        )
    options = [kept.option for kept in analysis.options]
    result = Result(
        name=spec.name or "study",
        run=run,
        revision=analysis.revision,
        population=spec.population,
        reading=public_reading(dataset.reading),
        id_column=str(dataset.ids.name),
        rows=rows,
        features=uses,
        left_out=dataset.left_out,
        preset=spec.preset,
        distance=prepared.preparation.distance,
        seed=spec.seed,
        verdict=verdict,
        headline=conclusions.headline(judgement, partition.k, rows.used, row_noun(spec)),
        caveat=conclusions.caveat(judgement, found),
        method=statements.method(prepared.preparation, spec, chosen, rows),
        chosen=chosen,
        candidates=[candidate_record(scored) for scored in scored_fits],
        selection=selection,
        options=options,
        validation=Validation(
            conclusion=conclusions.validation(judgement, quality),
            silhouette=quality.silhouette,
            silhouette_se=quality.error,
            silhouette_rows=quality.rows,
            negative_share=quality.negative_share,
            dunn=quality.dunn,
            calinski_harabasz=quality.calinski_harabasz,
            gap=next((p.gap for p in curve if p.k == fit.k and method == fit.method), None),
            sums_of_squares=quality.squares,
            structure=judgement.structure,
            agreement=agreement(fit.name, labels, partition.k, nearest_by_family(fits, fit)),
        ),
        segments=segments,
        lineage=partition.lineage,
        outcomes=outcomes,
        overall={name: column.overall for name, column in profile.columns.items()},
        benchmark=profile.benchmark,
        protected=profile.protected,
        most_similar=pairs[0],
        least_similar=pairs[1],
        sensitivity=sensitivity,
        data_checks=dataset.checks,
        requirements=statements.requirements(spec.require, verdict, segments, quality.silhouette),
        findings=found,
        limits=statements.limits(rows, quality, gap.rows if gap else None, options),
    )
    plotted = figures.collect(sample, labels, fit, fits, quality.widths, measured.maps, ids)
    plotted = figures.numbered(plotted, partition.ids)
    return Study(
        spec,
        result,
        analysis.model,
        OptionModels(models={kept.option.k: kept.model for kept in analysis.options}),
        analysis.assignments,
        summaries.profile_table(segments),
        plotted,
    )


def _resolved(spec: Spec, prepared: PreparedData, plan: AlgorithmPlan) -> Spec:
    features = {
        column.name: feature.model_copy(update={"if_missing": column.if_missing})
        for column, feature in zip(
            prepared.preparation.columns, features_of(spec).values(), strict=True
        )
    }
    return spec.model_copy(
        update={
            "features": features,
            "distance": prepared.preparation.distance,
            "algorithms": plan.algorithms,
        }
    )


def _in_input_order(
    placed: assignment.Placement, order: np.ndarray, read: int
) -> assignment.Placement:
    spread = assignment.Placement(np.full(read, assignment.NOISE, np.int32), *np.zeros((2, read)))
    spread.groups[order], spread.distance[order] = placed.groups, placed.distance
    spread.margin[order] = placed.margin
    return spread


def _rows(counts: Counts, prepared: PreparedData, weights: np.ndarray | None, spec: Spec) -> Rows:
    reasons = {
        "blank in a feature with if_missing: exclude": counts.flags["excluded for a blank"],
        findings.blank_reason(spec): counts.flags["no values"],
        findings.LAPSED_REASON: counts.flags[LAPSED_FLAG],
    }
    used, counted = counts.sizes.total() - sum(reasons.values()), prepared.counted
    weighted = effective = None
    if weights is not None:
        # Of a table in parts, each row that was analysed stands for several.
        own, scale = weights[prepared.order], used / len(prepared.order)
        weighted, effective = scale * own.sum(), scale / np.square(own / own.sum()).sum()
    return Rows(
        read=counts.sizes.total(),
        used=used,
        left_out={reason: rows for reason, rows in reasons.items() if rows},
        lapsed=counts.flags[LAPSED_FLAG],
        noise=counts.flags["noise"],
        far=counts.flags["far"],
        sample=len(np.unique(counted.order[: len(counted.sample)])),
        weighted=weighted,
        effective=effective,
    )
