"""The steps of approving and rejecting, and what a reviewer is told in Prefect."""

from prefect.context import FlowRunContext
from prefect.events import emit_event

from coterie.runs.publication import approving
from coterie.runs.publication.approving import Approval, Rejection
from coterie.store.run_folder import RunFolder
from coterie.tasks.artifacts import plain, show
from coterie.tasks.base import step

open_run = step("Open the run", retry=True)(RunFolder.open)
# Not retried: an answer whose line has reached the log must not be given twice.
approve_run = step("Log the approval and publish")(approving.approve)
reject_run = step("Log the rejection")(approving.reject)


@step("Announce the answer")
def announce_answer(run: RunFolder, answer: Approval | Rejection) -> None:
    if FlowRunContext.get() is None:
        return
    name, entry = run.manifest.name, answer.entry
    emit_event(
        f"coterie.review.{entry.event}",
        resource={
            "prefect.resource.id": f"coterie.segmentation.{name}",
            "prefect.resource.name": name,
        },
        payload={"run_dir": answer.run_dir, "by": entry.by, "reason": entry.reason},
    )
    paragraphs = [
        f"## {plain(name)}: {entry.event} by {plain(entry.by)}",
        *(plain(text) for text in [entry.reason, *_consequences(answer)] if text),
        f"Run folder: {plain(answer.run_dir)}",
    ]
    show(name, "review", paragraphs)


def _consequences(answer: Approval | Rejection) -> list[str]:
    if isinstance(answer, Rejection):
        return [f"Run {answer.live} stays live." if answer.live else "No run is live."]
    return [
        *(f"Overridden: {text}" for text in answer.entry.overridden),
        *(f"Warning: {text}" for text in answer.warnings),
        *(f"Published: {place}" for place in (answer.published, answer.also_published) if place),
    ]
