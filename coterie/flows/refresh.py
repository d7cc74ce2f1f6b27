"""The scheduled job: check and assign today's table, then keep, propose a refit or hold."""

from contextlib import ExitStack
from datetime import date, datetime
from pathlib import Path

from prefect.states import Failed, State

from coterie import DEFAULT_STORE
from coterie.flows.partitions import assigned_partitions
from coterie.flows.runtime.compute import computing
from coterie.flows.runtime.pipeline import pipeline
from coterie.flows.study import run_study
from coterie.refresh.assigning import Matched
from coterie.refresh.baseline import Baseline
from coterie.refresh.feed import Given
from coterie.refresh.record import describe_run
from coterie.refresh.refitting import plan_refits
from coterie.schemas.audit import now
from coterie.schemas.dataset import Dataset
from coterie.schemas.refresh import Override, Refreshed
from coterie.spec.files import default_name
from coterie.spec.settings import Spec
from coterie.store.races import again_if_overtaken
from coterie.store.run_folder import new_id
from coterie.store.study_store import StudyStore
from coterie.tasks import refresh as tasks
from coterie.tasks.intake import given_frame, read_spec
from coterie.tasks.secrets import secret_url
from coterie.tasks.storing import open_store


def _attention(outcome: Refreshed) -> State | None:
    if outcome.decision == "held":
        return Failed(name="Held", message=" ".join(r.message for r in outcome.details.reasons))
    if not outcome.ok:
        return Failed(name="Unmet", message="The candidate does not meet every requirement.")
    return None


@pipeline(alert=_attention)
@again_if_overtaken
def refresh(
    spec: str,
    store: str = DEFAULT_STORE,
    override_by: str | None = None,
    override_reason: str | None = None,
    data: str | None = None,
    as_of: date | None = None,
) -> Refreshed:
    """Assign a spec's table, or `data`, with the live model, and keep it, propose a refit or hold.

    To release a hold that is real change, say who does so and why. `as_of` is the day up to which
    an order log is read.
    """
    started, override = now(), Override.requested(override_by, override_reason)
    declared = read_spec(spec, data, as_of)
    name = declared.name or default_name(Path(declared.data.path or "").name)
    tasks.require_store(store, name)
    study_store = open_store(store, declared.model_copy(update={"name": name}), spec)
    outcome = run_refresh(declared, study_store, given_frame(), started, override)
    return tasks.announce(outcome)


def run_refresh(
    declared: Spec,
    study_store: StudyStore,
    table: Given,
    started: datetime,
    override: Override | None = None,
) -> Refreshed:
    """One refresh, whether on a schedule or in a backtest."""
    with study_store.drafting(run_id := new_id(started)) as draft, ExitStack() as under_way:
        if baseline := tasks.read_baseline(study_store, declared):
            under_way.callback(tasks.read_published.submit(baseline).result)
        feed = tasks.read_and_check(declared, baseline, table, started)
        if outcome := tasks.repeat_last(study_store, declared, feed, override, secret_url):
            return outcome

        drift, study = None, None
        if baseline and feed.dataset:
            parts, turnover, counts = _assign(baseline, feed.dataset, feed.as_of or started.date())
            under_way.callback(tasks.write_rows.submit(parts, feed.dataset, draft).result)
            drift = tasks.measure_drift(baseline, feed.dataset, turnover, counts)

        case = tasks.weigh_evidence(baseline, feed, drift, declared, override, started)
        plans = plan_refits(case, drift, baseline, declared) if case.needs_study else ()
        for dataset, given, findings in plans:
            study = run_study(
                dataset, declared, study_store, started, given=given, findings=findings
            )
            if study.result().verdict != "none":
                break

        info = describe_run(study_store, feed, run_id, started)
        record = tasks.record_decision(info, baseline, case, drift, study)
        record = tasks.draw_report(record, declared, draft)
        under_way.close()
        run = tasks.store_refresh(study_store, record, feed, drift, declared, draft)
        return tasks.publish(study_store, run, record, secret_url)


def _assign(baseline: Baseline, dataset: Dataset, as_of: date) -> Matched:
    if dataset.partitions and not dataset.spec.refresh.stickiness:
        with computing(dataset.spec.compute):
            parts = list(assigned_partitions(baseline.model, dataset))
    else:
        parts = tasks.assign_feed(baseline, dataset)
    return tasks.match_rows(baseline, dataset, parts, as_of)
