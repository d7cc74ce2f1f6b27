"""A new run from a stored one: another k, a merge, a split or new names."""

from coterie.flows.delivery import report_and_store
from coterie.flows.runtime.pipeline import pipeline
from coterie.flows.study import segment, unmet
from coterie.refresh.identity import PreviousSegments
from coterie.runs.revision.checks import parse_request
from coterie.runs.revision.renaming import needs_no_study
from coterie.schemas.audit import now
from coterie.store.run_folder import RunFolder
from coterie.tasks import revising as tasks
from coterie.tasks.artifacts import show_study


@pipeline(alert=unmet)
def revise(
    run: str,
    k: int | None = None,
    merge: list[int] | None = None,
    split: int | None = None,
    labels: dict[int, str] | None = None,
    data: str | None = None,
) -> RunFolder:
    """Store a revision of the study in the folder `run`. `data` stands in for rows not kept."""
    started, request = now(), parse_request(k, merge, split, labels)
    parent, study_store = tasks.open_parent(run, request)
    if needs_no_study(request, parent):
        renamed = tasks.store_renamed(parent, request, study_store, started)
        show_study(renamed.result(), renamed)
        return renamed
    plan = tasks.change_model(parent, request, tasks.read_rows(parent, data), study_store)
    previous = PreviousSegments(parent.result().segments, plan.before, plan.next_id, plan.renamed)
    analysis = tasks.carry_over(segment(plan.dataset, previous, plan.model), plan)
    # The user's spec is recorded unchanged, so that a refresh finds no change in it.
    return report_and_store(analysis, parent.declared_spec(), study_store, started, parent, [])
