"""What a revised run says of its parent and of the change."""

from coterie.analysis.profile.conditions import segments_named
from coterie.schemas.model import Model
from coterie.schemas.revision import Revision, RevisionRequest
from coterie.schemas.text import quoted
from coterie.store.run_folder import RunFolder
from coterie.store.study_store import StudyStore


def describe_revision(parent: RunFolder, request: RevisionRequest, model: Model) -> Revision:
    """`model` is the revised one, and the request's labels are by its ids."""
    earlier, changes = parent.result().revision, []
    if request.k is not None:
        changes.append(f"chose the option with {request.k} segments")
    if request.merged:
        changes.append(f"merged {segments_named(sorted(request.merged))}")
    if request.split is not None:
        changes.append(f"split segment {request.split} in two")
    rests_on_choice = bool(earlier and earlier.reshaped and request.k is None)
    reshaped = bool(changes) or rests_on_choice
    names = [f"segment {id} {quoted(label)}" for id, label in sorted(request.labels.items())]
    changes += [f"named {', '.join(names)}"] if names else []
    return Revision(
        **dict(request),
        parent=parent.id,
        text=f"Revised from run {parent.id}: a person {' and '.join(changes)}."
        + " A person had already chosen, merged or split its segments." * rests_on_choice,
        reshaped=reshaped,
        highest_id=max(highest_id(parent), *(segment.id for segment in model.segments)),
    )


def highest_id(run: RunFolder, study_store: StudyStore | None = None) -> int:
    """Of the run, of the runs that it rests on, and of every approval in the store."""
    result, entries = run.result(), study_store.entries() if study_store else []
    return max(
        *(segment.id for segment in result.segments),
        *(lineage.id for lineage in result.lineage),
        *(id for entry in entries for id in entry.segments),
        result.revision.highest_id if result.revision else 0,
    )
