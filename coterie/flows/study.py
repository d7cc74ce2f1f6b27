"""The whole study, from a spec to a run folder."""

from datetime import datetime

from prefect.states import Failed, State

from coterie import DEFAULT_STORE
from coterie.flows.analysis import analyse
from coterie.flows.base import pipeline
from coterie.flows.compute import computing
from coterie.flows.delivery import deliver
from coterie.operations.succession import as_refit
from coterie.schemas.audit import now
from coterie.schemas.dataset import Dataset
from coterie.schemas.model import Model
from coterie.schemas.spec import Spec
from coterie.store.run_folder import RunFolder
from coterie.store.segmentation import Segmentation
from coterie.tasks.intake import read_spec, read_table
from coterie.tasks.storing import open_segmentation, trace_live_segments


def _unmet(run: RunFolder) -> State | None:
    unmet = [check.name for check in run.result().requirements if not check.passed]
    return Failed(name="Unmet", message=f"Unmet: {'; '.join(unmet)}") if unmet else None


@pipeline(alert=_unmet)
def study(spec: str, store: str = DEFAULT_STORE) -> RunFolder:
    """Segment the table that a spec names, and store the run with its report."""
    started = now()
    declared = read_spec(spec)
    dataset = read_table(declared)
    return conduct(dataset, declared, open_segmentation(store, dataset.spec), started)


def conduct(
    dataset: Dataset,
    declared: Spec,
    segmentation: Segmentation,
    started: datetime,
    *,
    extended: Model | None = None,
    is_refit: bool = False,
) -> RunFolder:
    """Analyse and store a study. If a model is live, its segments pass on their ids."""
    live = segmentation.live()
    heritage = trace_live_segments(segmentation, dataset, extended) if live else None
    with computing(declared.compute):
        analysed = analyse(dataset, heritage, extended)
    if live and is_refit:
        analysed = as_refit(analysed, declared, live)
    parent = live.id if live else None
    return deliver(analysed, dataset, declared, segmentation, started=started, parent=parent)
