"""The whole study, from a spec to a run folder."""

from prefect.states import Failed, State

from coterie import DEFAULT_STORE
from coterie.flows.analysis import analyse
from coterie.flows.base import pipeline
from coterie.flows.compute import computing
from coterie.flows.delivery import deliver
from coterie.schemas.audit import now
from coterie.store.run_folder import RunFolder
from coterie.tasks.intake import read_spec, read_table
from coterie.tasks.storing import open_segmentation


def _unmet(run: RunFolder) -> State | None:
    unmet = [check.name for check in run.result().requirements if not check.passed]
    return Failed(name="Unmet", message=f"Unmet: {'; '.join(unmet)}") if unmet else None


@pipeline(alert=_unmet)
def study(spec: str, store: str = DEFAULT_STORE) -> RunFolder:
    """Segment the table that a spec names, and store the run with its report."""
    started = now()
    declared = read_spec(spec)
    dataset = read_table(declared)
    segmentation = open_segmentation(store, dataset.spec)
    with computing(declared.compute):
        analysed = analyse(dataset)
    return deliver(analysed, dataset, declared, segmentation, started=started)
