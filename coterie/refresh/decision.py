"""What a refresh decides, and why."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import NamedTuple

from coterie.refresh.baseline import Baseline
from coterie.refresh.drift import Drift
from coterie.refresh.feed import FIRST_STUDY, Feed
from coterie.refresh.proposals import Earlier, Grounds, ageing, new_groups
from coterie.schemas.refresh import Decision, DecisionNotes, Override, Proposal, Reason, moment
from coterie.spec.settings import Spec
from coterie.store.run_folder import RunFolder

NO_CHANGE = Reason(
    code="no_change", message="The table passed every check, and the live model still fits it."
)


@dataclass(frozen=True)
class Case:
    """All that a decision rests on, short of a candidate."""

    feed: Feed
    faults: list[Reason]
    override: Override | None
    grounds: Grounds = field(default_factory=Grounds)
    notes: DecisionNotes = field(default_factory=DecisionNotes)
    pending: RunFolder | None = None
    """An earlier candidate that awaits an answer."""

    @property
    def release(self) -> Override | None:
        """Who lets the table pass with its faults. One that cannot be read cannot pass."""
        return self.override if self.faults and self.feed.dataset else None

    @property
    def is_held(self) -> bool:
        return bool(self.faults) and not self.release

    @property
    def needs_study(self) -> bool:
        return bool(self.grounds.changes) and not self.pending


class Decided(NamedTuple):
    decision: Decision
    reasons: list[Reason]


def weigh_evidence(
    baseline: Baseline | None,
    feed: Feed,
    drift: Drift | None,
    declared: Spec,
    override: Override | None,
    started: datetime,
) -> Case:
    """`drift` is None if no live model can read the table."""
    faults, notes = list(feed.faults), DecisionNotes(as_of=feed.as_of)
    if drift:
        named = {name for fault in faults for name in fault.columns}
        found = [*drift.row_faults, *drift.assessment.faults]
        faults += feed.log_faults or [fault for fault in found if named.isdisjoint(fault.columns)]
    case = Case(feed, faults, override, notes=notes)
    if case.is_held:
        return case
    if not (baseline and drift):
        return replace(case, grounds=Grounds(feed.changes))

    gain, groups = drift.assessment.gain, drift.assessment.novel.groups
    limits = declared.refresh.propose
    if case.release:  # A person has said that the change is real, so there is nothing to wait for.
        limits = limits.model_copy(update={"refreshes": 1, "days": 0})
    today = moment(feed.as_of or started)
    grounds = Grounds(feed.changes) + new_groups(groups, baseline.model, limits)
    grounds += ageing(gain, today, baseline.since_approval, limits)
    notes = DecisionNotes(as_of=feed.as_of, gain=gain, new_groups=[g.share for g in groups])
    if earlier := Earlier.find(baseline, declared):
        grounds = earlier.without_refused(grounds, notes, limits)
    if earlier and earlier.pending:
        notes = notes.model_copy(update={"would_move": earlier.notes.would_move})
        case = replace(case, pending=earlier.pending)
    return replace(case, grounds=grounds, notes=notes)


def decide(case: Case, candidate: Proposal | None) -> Decided:
    """Hold a broken feed, keep a model that still fits, and otherwise propose the `candidate`."""
    if case.is_held:
        return Decided("held", case.faults)
    changes, asked_for = case.grounds.changes, case.feed.changes
    released, pending = [], []
    if case.release:
        message = f"{case.release.by} released a hold: {case.release.reason.rstrip('.')}."
        released.append(Reason(code="override", message=message))
    if case.pending:
        message = f"Run {case.pending.id}, proposed earlier, still awaits an answer."
        pending.append(Reason(code="pending", message=message))
    if not (changes and candidate):
        return Decided("kept", [*([*released, *case.grounds.remarks] or [NO_CHANGE]), *pending])
    if candidate.verdict == "none" and not asked_for:
        message = (
            f"A refit was tried, run {candidate.run}, but its segments are not reproducible, so it "
            "is not proposed."
        )
        return Decided("kept", [*released, Reason(code="failed_gates", message=message), *changes])

    objections = [
        Reason(code="objection", message=f"The candidate needs an override. {objection}.")
        for objection in candidate.objections
    ]
    # A person sees the first model, and one that has been put to them, whatever the spec says.
    is_automatic = case.feed.spec.refresh.approval == "auto" and FIRST_STUDY not in changes
    reasons = [*released, *changes, *_moves(candidate), *pending, *objections]
    is_live = is_automatic and not (objections or pending)
    return Decided("refitted" if is_live else "refit_proposed", reasons)


def _moves(candidate: Proposal) -> list[Reason]:
    if candidate.would_move is None:
        return []
    message = (
        f"The new model puts {candidate.would_move:.0%} of customers in another segment than the "
        "live model does."
    )
    return [Reason(code="would_move", message=message)]
