"""Joining every step's answer into one study."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from coterie.analysis import (
    assignment,
    choosing_k,
    describing,
    examples,
    figures,
    findings,
    influence,
    profiling,
    sensitivity,
    statements,
    structure,
    validation,
)
from coterie.analysis.algorithms.base import Method
from coterie.analysis.algorithms.registry import Plan
from coterie.analysis.gap import Gap
from coterie.analysis.ground import Ground
from coterie.analysis.outcome import Outcome
from coterie.analysis.preparation import features_of
from coterie.analysis.refresh import identity
from coterie.analysis.selection import Choice
from coterie.schemas.dataset import Dataset
from coterie.schemas.model import Model, SegmentName
from coterie.schemas.result import Result, Rows, SensitivityResult, Validation
from coterie.schemas.segments import Condition, CrossTable, Exemplar, Segment
from coterie.schemas.spec import Spec
from coterie.schemas.study import Map, Study


@dataclass(frozen=True)
class Portrait:
    """The segments in raw units and in words."""

    columns: dict[str, profiling.ColumnProfile]
    words: list[describing.Words]
    exemplars: list[Exemplar] | None
    benchmark: CrossTable | None
    protected: list[CrossTable]


@dataclass(frozen=True)
class Evidence:
    """Everything that was measured about the chosen fit."""

    quality: validation.Quality
    trials: sensitivity.Trials
    nulls: list[float]
    curve_method: Method | None
    gap: Gap | None
    maps: list[Map]


def portray(dataset: Dataset, ground: Ground, outcome: Outcome) -> Portrait:
    frame, spec, features = dataset.frame, dataset.spec, ground.preparation.columns
    members = profiling.Members.of(ground.order, outcome.labels, outcome.k)
    columns = profiling.profile(frame, members, features)
    benchmark = spec.profile.benchmark
    return Portrait(
        columns,
        describing.describe(frame, members, ground.order, outcome.labels, features, columns),
        examples.exemplars(dataset, ground, outcome.labels, outcome.k)
        if spec.report.exemplars
        else None,
        profiling.cross_table(frame[benchmark], members, protected=False) if benchmark else None,
        [profiling.cross_table(frame[n], members, protected=True) for n in spec.profile.protected],
    )


def assemble(
    dataset: Dataset,
    ground: Ground,
    plan: Plan,
    choice: Choice,
    outcome: Outcome,
    portrait: Portrait,
    evidence: Evidence,
) -> Study:
    spec, sample = _resolved(dataset.spec, ground, plan), ground.sample
    quality, gap = evidence.quality, evidence.gap
    fit, labels = choice.chosen.fit, outcome.labels[: len(ground.sample)]
    contenders = sorted(
        choice.contenders, key=lambda c: (plan.methods.index(c.fit.method), c.fit.k)
    )
    fits = [contender.fit for contender in contenders]
    moves = sensitivity.summarise(evidence.trials, labels, outcome, fit, choice.chosen.draws)
    segments = _segments(spec, outcome, portrait, quality, moves)
    model = _model(ground, outcome, segments, fit.method)
    assignments = assignment.assignments_table(
        model,
        dataset.ids,
        _in_input_order(outcome.placed, ground.order, len(dataset.frame)),
        assignment.cell_flags(ground.preparation, dataset.frame),
    )
    rows = _rows(assignments["flags"].cat.codes.to_numpy(), len(sample))
    uses = influence.feature_uses(ground.preparation, sample, portrait.columns, rows.used, spec)
    method = evidence.curve_method
    curve = choosing_k.curve(method, contenders, sample, gap) if method else []
    selection = choosing_k.selection(choice, method, curve, gap, plan.skipped)
    verdict, tests = structure.judge(choice, evidence.nulls)
    found = [
        *dataset.findings,
        *findings.about_rows(rows, spec),
        *findings.about_features(ground, uses, labels),
        *findings.about_choice(choice, ground, spec, selection.votes, outcome.ids),
        *findings.about_protected(portrait.protected),
        *identity.about_lineage(outcome.lineage),
        *identity.stale_labels(
            [segment for segment in segments if segment.id in outcome.forebears],
            dataset.frame,
            assignments["segment"].to_numpy(),
        ),
    ]
    chosen = choosing_k.candidate(choice.chosen).model_copy(
        update={"silhouette": quality.silhouette, "dunn": quality.dunn, "k": outcome.k}
    )
    ids = dataset.ids.take(ground.order[: len(sample)]) if spec.report.exemplars else None
    pairs = (None, None) if ids is None else examples.extreme_pairs(sample, ids)
    result = Result(
        name=spec.name or "study",
        population=spec.population,
        reading=dataset.reading,
        id_column=str(dataset.ids.name),
        rows=rows,
        features=uses,
        left_out=dataset.left_out,
        preset=spec.preset,
        distance=ground.preparation.distance,
        seed=spec.seed,
        verdict=verdict,
        headline=statements.headline(
            verdict, outcome.k, rows.used, resampled=moves.bootstrap.draws > 0
        ),
        caveat=statements.caveat(verdict, choice.chosen.fault, found),
        method=statements.method(ground.preparation, spec, chosen, rows),
        chosen=chosen,
        candidates=[choosing_k.candidate(contender) for contender in contenders],
        selection=selection,
        validation=Validation(
            conclusion=statements.validation(verdict, quality),
            silhouette=quality.silhouette,
            silhouette_se=quality.error,
            silhouette_rows=quality.rows,
            negative_share=quality.negative_share,
            dunn=quality.dunn,
            calinski_harabasz=quality.calinski_harabasz,
            gap=next((p.gap for p in curve if p.k == fit.k and method == fit.method), None),
            sums_of_squares=quality.squares,
            structure=tests,
            agreement=validation.agreement(
                fit.name, labels, outcome.k, validation.nearest_by_family(fits, fit)
            ),
        ),
        segments=segments,
        lineage=outcome.lineage,
        overall={name: column.overall for name, column in portrait.columns.items()},
        benchmark=portrait.benchmark,
        protected=portrait.protected,
        most_similar=pairs[0],
        least_similar=pairs[1],
        sensitivity=moves,
        data_checks=dataset.checks,
        requirements=statements.requirements(spec.require, verdict, segments, quality.silhouette),
        findings=found,
        limits=statements.limits(rows, quality, gap.rows if gap else None),
    )
    plotted = figures.collect(sample, labels, fit, fits, quality.widths, evidence.maps, ids)
    plotted = figures.numbered(plotted, outcome.ids)
    return Study(spec, result, model, assignments, profiling.profile_table(segments), plotted)


def _resolved(spec: Spec, ground: Ground, plan: Plan) -> Spec:
    features = {
        column.name: feature.model_copy(update={"if_missing": column.if_missing})
        for column, feature in zip(
            ground.preparation.columns, features_of(spec).values(), strict=True
        )
    }
    return spec.model_copy(
        update={
            "features": features,
            "distance": ground.preparation.distance,
            "algorithms": plan.algorithms,
        }
    )


def _segments(
    spec: Spec,
    outcome: Outcome,
    portrait: Portrait,
    quality: validation.Quality,
    moves: SensitivityResult,
) -> list[Segment]:
    segments, names = [], _names(spec, outcome, portrait.words)
    for at, (size, words) in enumerate(zip(outcome.sizes, portrait.words, strict=True)):
        card = sensitivity.card(moves, at, outcome.k)
        segments.append(
            Segment(
                id=outcome.ids[at],
                label=names[at][0],
                claims=names[at][1],
                size=size,
                share=size / len(outcome.labels),
                jaccard=card.bootstrap,
                silhouette=quality.widths[at].mean() if quality.widths else None,
                margin=np.median(outcome.placed.margin[outcome.labels == at]),
                narrative=words.narrative,
                traits=words.traits,
                rule=words.rule,
                exemplar=portrait.exemplars[at] if portrait.exemplars else None,
                profile={name: column.segments[at] for name, column in portrait.columns.items()},
                stability=card,
            )
        )
    return segments


def _names(
    spec: Spec, outcome: Outcome, described: list[describing.Words]
) -> list[tuple[str, list[Condition]]]:
    """Each label with its claims: from the spec, else the live segment, else the description."""
    taken = {segment.label for segment in outcome.forebears.values()}
    names = []
    for id, words in zip(outcome.ids, described, strict=True):
        own = f"{words.label} ({id})" if words.label in taken else words.label
        taken.add(own)
        live = outcome.forebears.get(id)
        label = spec.labels.get(id, live.label if live else own)
        names.append((label, live.claims if live and live.label == label else words.claims))
    return names


def _model(ground: Ground, outcome: Outcome, segments: list[Segment], method: Method) -> Model:
    in_rule_order = [segments[at] for at in np.argsort(outcome.rule_groups)]
    return Model(
        algorithm=method.algorithm,
        family=method.family,
        preparation=ground.preparation,
        rule=outcome.rule,
        enclaves=outcome.enclaves,
        segments=[SegmentName(id=segment.id, label=segment.label) for segment in in_rule_order],
        far_distance=float(np.quantile(outcome.placed.distance, 0.99, method="lower")),
    )


def _in_input_order(
    placed: assignment.Placement, order: np.ndarray, read: int
) -> assignment.Placement:
    spread = assignment.Placement(np.full(read, assignment.NOISE, np.int32), *np.zeros((2, read)))
    spread.groups[order], spread.distance[order] = placed.groups, placed.distance
    spread.margin[order] = placed.margin
    return spread


def _rows(flags: np.ndarray, sample: int) -> Rows:
    def count(flag: int) -> int:
        return int(np.count_nonzero(flags & flag))

    reasons = {
        "blank in a feature with if_missing: exclude": count(assignment.EXCLUDED),
        "blank in every feature": count(assignment.EMPTY),
    }
    return Rows(
        read=len(flags),
        used=len(flags) - sum(reasons.values()),
        left_out={reason: rows for reason, rows in reasons.items() if rows},
        noise=count(assignment.UNREACHED),
        far=count(assignment.FAR),
        sample=sample,
    )
