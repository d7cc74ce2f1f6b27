"""The steps of a refresh."""

from datetime import datetime

from prefect.context import FlowRunContext
from prefect.events import emit_event

from coterie.refresh import assigning, backtesting, decision, delivery, drift, feed
from coterie.refresh.baseline import Baseline
from coterie.refresh.record import build_record
from coterie.runs.publication.matching import Assigned
from coterie.runs.publication.target_checks import check_target
from coterie.schemas.errors import StoreError
from coterie.schemas.refresh import Refreshed
from coterie.spec.settings import Spec
from coterie.store.run_folder import RunFolder
from coterie.store.study_store import StudyStore
from coterie.tasks.artifacts import HOW_TO_ANSWER, plain, show, table
from coterie.tasks.base import step
from coterie.tasks.secrets import secret_url

HOW_TO_RELEASE = (
    "Nothing was published. Mend the table and refresh again or, if the change is real, run this "
    "deployment with your name as `override_by` and an `override_reason`."
)


def require_store(store: str, name: str) -> None:
    """On a fresh disk, a schedule would propose a first study for ever and publish nothing."""
    context = FlowRunContext.get()
    is_deployed = context and context.flow_run and context.flow_run.deployment_id
    study_store = StudyStore.named(store, name)
    if is_deployed and not study_store.run_paths():
        raise StoreError(
            "no_store",
            f"{study_store.path}: a scheduled refresh found no store here, so it published "
            "nothing. Keep the store in a bucket or on a disk that lasts, and name it in the "
            "deployment's `store`. To start a store, run the study once and approve it.",
        )


@step("Read the live run, and check the place to publish to", retry=True)
def read_baseline(study_store: StudyStore, declared: Spec) -> Baseline | None:
    if (live := study_store.live()) is None:
        return None
    baseline = Baseline(study_store, live)
    check_target(study_store, declared, baseline.result.id_column, secrets=secret_url)
    return baseline


@step("Read the last publication", retry=True)
def read_published(baseline: Baseline) -> Assigned:
    return baseline.published


@step("Read the table, and check it against the approved schema", retry=True)
def read_and_check(
    declared: Spec, baseline: Baseline | None, table: feed.Given, started: datetime
) -> feed.Feed:
    return feed.read_feed(declared, baseline, table, secret_url(declared.data), started)


repeat_last = step("Look for the same refresh", retry=True)(delivery.repeat_last)
assign_feed = step("Assign with the live model")(assigning.assign_today)
match_rows = step("Match the rows with the last publication")(assigning.match_today)
write_rows = step("Write the rows and their assignments", retry=True)(assigning.write_today)
measure_drift = step("Measure the drift")(drift.measure_drift)
weigh_evidence = step("Weigh the evidence")(decision.weigh_evidence)
record_decision = step("Record the decision")(build_record)
draw_report = step("Draw the refresh report")(delivery.write_reports)
store_refresh = step("Store the refresh", retry=True)(delivery.store_refresh)
publish = step("Log the decision and publish", retry=True)(delivery.publish_decision)
report_backtest = step("Draw the backtest's report")(backtesting.write_backtest)


@step("Announce the decision")
def announce(outcome: Refreshed) -> Refreshed:
    if FlowRunContext.get() is None:
        return outcome
    record, reasons = outcome.details, [reason.message for reason in outcome.details.reasons]
    refit = record.refit
    report = RunFolder.open(outcome.run_dir).report() if refit else None
    facts = {
        "run_dir": outcome.run_dir,
        "report": report and str(report),
        "gain": record.notes.gain,
    }
    emit_event(
        f"coterie.refresh.{outcome.decision}",
        resource={
            "prefect.resource.id": f"coterie.segmentation.{record.name}",
            "prefect.resource.name": record.name,
        },
        payload={
            "reasons": reasons,
            "proposal": refit and refit.model_dump(mode="json") | facts,
            **outcome.model_dump(
                include={"columns", "joined", "left", "run_dir", "report", "repeated"}
            ),
        },
    )
    checks = [(c.name, c.found, c.needed, "yes" if c.passed else "no") for c in record.checks]
    lineage = refit.lineage if refit else []
    paragraphs = [
        f"## {plain(record.name)}: {outcome.decision.replace('_', ' ')}",
        "\n".join(f"- {plain(text)}" for text in [*reasons, *(entry.text for entry in lineage)]),
        *([record.migration.came_and_went] if record.migration else []),
        *([table(["Check", "Found", "Needed", "Passed"], checks)] if checks else []),
        f"Report: {plain(outcome.report or 'none')}",
        f"Run folder: {plain(outcome.run_dir)}",
    ]
    if refit and outcome.decision == "refit_proposed":
        segments = [(s.id, s.label, f"{refit.sizes[s.id]:,}") for s in refit.segments]
        paragraphs += [
            f"### The candidate: {plain(refit.method)}, verdict {refit.verdict}",
            table(["Segment", "Label", "Rows"], segments),
            f"Candidate's report: {plain(report or 'none')}",
            HOW_TO_ANSWER,
        ]
    if outcome.decision == "held":
        paragraphs.append(HOW_TO_RELEASE)
    show(record.name, "refresh", paragraphs)
    return outcome
