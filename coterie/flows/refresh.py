"""The scheduled job: check and assign today's table, then keep, propose a refit or hold."""

from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from prefect.states import Failed, State

from coterie import DEFAULT_STORE
from coterie.analysis.refresh.drift import can_extend
from coterie.flows.base import pipeline
from coterie.flows.compute import computing
from coterie.flows.partitions import assigned_partitions
from coterie.flows.study import conduct
from coterie.operations import refreshing, spec_changes, succession
from coterie.operations.feed import without_cells
from coterie.operations.refreshing import Case, Evidence
from coterie.schemas.audit import now
from coterie.schemas.dataset import Dataset
from coterie.schemas.errors import DataError, SpecError
from coterie.schemas.refresh import Override, Refreshed
from coterie.schemas.spec import Spec
from coterie.schemas.spec_file import default_name
from coterie.store.run_folder import RunFolder, new_id
from coterie.store.segmentation import Segmentation
from coterie.tasks import refresh as tasks
from coterie.tasks.intake import read_spec, read_table
from coterie.tasks.storing import open_segmentation


def _attention(outcome: Refreshed) -> State | None:
    if outcome.decision == "held":
        return Failed(name="Held", message=" ".join(without_cells(outcome.details.reasons)))
    if not outcome.ok:
        return Failed(name="Unmet", message="The candidate does not meet every requirement.")
    return None


@pipeline(alert=_attention)
def refresh(
    spec: str,
    store: str = DEFAULT_STORE,
    override_by: str | None = None,
    override_reason: str | None = None,
) -> Refreshed:
    """Assign a spec's table with the live model, and keep it, propose a refit or hold.

    To release a hold that is real change, say who does so and why.
    """
    override = Override.requested(override_by, override_reason)
    declared = read_spec(spec)
    name = declared.name or default_name(Path(declared.data.path or "").name)
    segmentation = open_segmentation(store, declared.model_copy(update={"name": name}))
    started = now()
    run_id = new_id(started)
    with segmentation.drafting(run_id) as draft:
        job = _Job(segmentation, declared, override, started, draft)
        live = segmentation.live()
        found = job.follow(live) if live else job.begin()
        if isinstance(found, Case):
            record = tasks.decide(segmentation, found, declared, run_id, started)
            record = tasks.draw_report(record, declared, draft)
            run = tasks.store_refresh(segmentation, record, found, declared, draft)
            found = tasks.enact(segmentation, run, record)
    tasks.announce_decision(found)
    return found


@dataclass(frozen=True)
class _Job:
    """Each way through gives a case to decide, or the last outcome if nothing has changed."""

    segmentation: Segmentation
    declared: Spec
    override: Override | None
    started: datetime
    draft: Path

    def begin(self) -> Case | Refreshed:
        dataset = read_table(self.declared)
        return self._repetition(dataset.digest) or Case(
            dataset.spec,
            dataset.digest,
            changes=[refreshing.FIRST_STUDY],
            candidate=conduct(dataset, self.declared, self.segmentation, self.started),
        )

    def follow(self, live: RunFolder) -> Case | Refreshed:
        last = self.segmentation.last_published() or live
        edits = spec_changes.since_approval(live, self.declared)
        spec = spec_changes.todays_spec(live, self.declared)
        feed = tasks.read_feed(spec, live)
        redeclared = self._redeclared(is_faulty=bool(feed.faults)) if edits.need_a_fit else None
        dataset = feed.dataset
        # A table that meets the new spec is no fault, even if it no longer meets the approved one.
        case = Case(spec, (redeclared or feed).digest, [] if redeclared else feed.faults)
        if earlier := self._repetition(case.digest):
            return earlier
        case.note(edits)
        case.admit(self._weigh(live, last, dataset) if dataset else None, self.override)
        if case.held:
            return case
        if redeclared:
            case.candidate = conduct(redeclared, self.declared, self.segmentation, self.started)
        elif dataset and case.evidence and case.changes:
            case.candidate = self._refit(live, dataset, case.evidence)
        if dataset:
            case.migration = tasks.count_moves(last, dataset, case)
        return case

    def _repetition(self, digest: str) -> Refreshed | None:
        return refreshing.repetition(self.segmentation, self.declared, digest, self.override)

    def _redeclared(self, *, is_faulty: bool) -> Dataset | None:
        try:
            return read_table(self.declared)
        except (DataError, SpecError):
            if is_faulty:  # Neither spec accepts the table, so it is held.
                return None
            raise

    def _weigh(self, live: RunFolder, last: RunFolder, dataset: Dataset) -> Evidence:
        model = live.model()
        assigned = tasks.assign_feed(model, dataset)
        if dataset.partitions:
            with computing(self.declared.compute):
                sizes = tasks.write_parts(assigned_partitions(model, dataset), self.draft)
        else:
            sizes = tasks.write_parts([assigned], self.draft)
        return tasks.measure_drift(live, last, dataset, assigned, sizes)

    def _refit(self, live: RunFolder, dataset: Dataset, evidence: Evidence) -> RunFolder:
        model, assessment = live.model(), evidence.assessment
        extended = (
            succession.extend(model, assessment.novel) if can_extend(model, assessment) else None
        )
        spec = succession.refit_spec(dataset.spec, self.declared, live, assessment, extended)
        return conduct(
            replace(dataset, spec=spec),
            self.declared,
            self.segmentation,
            self.started,
            extended=extended,
            is_refit=True,
        )
