"""How a spec differs from the one that the live model was approved with."""

from coterie.runs.audit.comparing import changes
from coterie.spec.settings import Spec
from coterie.store.run_folder import RunFolder

AT_ONCE = (
    "name",
    "data",
    "as_of",
    "population",
    "refresh",
    "publish",
    "report",
    "compute",
    "keep_input",
)
"""Sections that have no bearing on a segment."""
SAME_MODEL = ("labels", "require", "sensitivity")
"""Sections that call for a new study, but not for a new model."""


def bears_on_model(key: str) -> bool:
    return key.partition(".")[0] not in AT_ONCE


def changed_keys(run: RunFolder, declared: Spec) -> list[str]:
    """The keys that differ from the run's declared spec, but for the table's place and day."""
    found = changes(run.declared_spec().model_dump(mode="json"), declared.model_dump(mode="json"))
    return [change.key for change in found if change.key not in ("data.path", "as_of", "name")]


def since_approval(live: RunFolder, approved: Spec, declared: Spec) -> list[str]:
    """The dotted keys that differ. Writing out what the live run had inferred is no change."""
    resolved = changes(approved.model_dump(mode="json"), declared.model_dump(mode="json"))

    def is_real(key: str) -> bool:
        return any(
            f"{key}.".startswith(f"{change.key}.")
            or (
                change.key.startswith(f"{key}.")
                and (change.b is not None or isinstance(change.a, dict))
            )
            for change in resolved
        )

    return [key for key in changed_keys(live, declared) if is_real(key)]


def todays_spec(live: RunFolder, approved: Spec, declared: Spec) -> Spec:
    """The approved spec, with today's table and settings that need no new model."""
    sections = [name for name in (*AT_ONCE, *SAME_MODEL) if name != "name"]
    # Names that `revise` gave stand until the spec's own names for those segments are edited.
    then = live.declared_spec().labels
    edited = {id for id in then | declared.labels if then.get(id) != declared.labels.get(id)}
    labels = {id: label for id, label in approved.labels.items() if id not in edited}
    labels |= {id: label for id, label in declared.labels.items() if id in edited}
    # Built anew, so that a message about the table does not point into the stored spec's file.
    return Spec.model_construct(
        **dict(approved) | {name: getattr(declared, name) for name in sections}
    ).model_copy(update={"labels": labels})
