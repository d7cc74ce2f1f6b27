"""The whole study, from a spec to a run folder."""

from collections.abc import Sequence
from datetime import date, datetime

from prefect.states import Failed, State

from coterie import DEFAULT_STORE
from coterie.analysis.algorithms import registry
from coterie.analysis.result.assembly import Analysis, collect
from coterie.flows.checking import SensitivityRun
from coterie.flows.delivery import report_and_store
from coterie.flows.fitting import run_algorithms, select_k
from coterie.flows.runtime.compute import computing
from coterie.flows.runtime.pipeline import pipeline
from coterie.refresh.identity import PreviousSegments
from coterie.schemas.audit import now
from coterie.schemas.dataset import Dataset
from coterie.schemas.model import Model
from coterie.schemas.record import Finding
from coterie.spec.settings import Spec
from coterie.store.run_folder import RunFolder
from coterie.store.study_store import StudyStore
from coterie.tasks.analysis import (
    assign_rows,
    compute_distances,
    inherit_ids,
    name_segments,
    profile_segments,
    scale_features,
)
from coterie.tasks.intake import read_spec, read_table
from coterie.tasks.storing import open_store, trace_live_segments


def unmet(run: RunFolder) -> State | None:
    failed = [check.name for check in run.result().requirements if not check.passed]
    return Failed(name="Unmet", message=f"Unmet: {'; '.join(failed)}") if failed else None


@pipeline(alert=unmet)
def study(
    spec: str, store: str = DEFAULT_STORE, data: str | None = None, as_of: date | None = None
) -> RunFolder:
    """Segment the table that a spec names, or `data`, and store the run with its report.

    `as_of` is the day up to which an order log is read.
    """
    started = now()
    declared = read_spec(spec, data, as_of)
    dataset = read_table(declared)  # and check it against the schema
    return run_study(dataset, declared, open_store(store, dataset.spec, spec), started)


def run_study(
    dataset: Dataset,
    declared: Spec,
    study_store: StudyStore,
    started: datetime,
    *,
    given: Model | None = None,
    findings: Sequence[Finding] = (),
) -> RunFolder:
    """Segment, report and store. If a model is live, its segments pass on their ids."""
    live = study_store.live()
    previous = trace_live_segments(study_store, dataset, given) if live else None
    analysis = segment(dataset, previous, given)
    return report_and_store(analysis, declared, study_store, started, live, findings)


def segment(
    dataset: Dataset, previous: PreviousSegments | None = None, given: Model | None = None
) -> Analysis:
    """The method. `given` is a model to study as it is."""
    spec = dataset.spec
    with computing(spec.compute):
        prepared = scale_features(dataset, given.preparation if given else None)
        plan = registry.plan(spec, prepared, given)
        compute_distances(prepared.sample)
        candidates = run_algorithms(plan.methods, prepared, spec.seed)
        choice, gap = select_k(plan.methods, candidates, prepared, spec)
        sensitivity = SensitivityRun(choice, prepared, spec)
        partition = assign_rows(choice.chosen.fit, prepared)
        if previous:
            partition = inherit_ids(partition, previous, prepared.order)
        profile = profile_segments(dataset, prepared, partition)
        named = name_segments(dataset, prepared, choice, partition, profile)
        measured = sensitivity.validate(partition, gap)
    return collect(dataset, prepared, plan, choice, partition, profile, measured, named)
