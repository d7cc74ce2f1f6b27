"""Tasks that write to the store."""

from pathlib import Path

from coterie.operations import storing, succession
from coterie.schemas.audit import Manifest
from coterie.schemas.spec import Spec
from coterie.schemas.study import Study
from coterie.store.run_folder import RunFolder
from coterie.store.segmentation import Segmentation
from coterie.tasks.base import step


@step("Open the store", retry=True)
def open_segmentation(store: str, spec: Spec) -> Segmentation:
    """Fails now, rather than after the analysis, if the store is damaged or cannot be written."""
    segmentation = Segmentation.named(store, str(spec.name))
    with segmentation.locked():
        segmentation.entries()
    return segmentation


@step("Write the assignments", retry=True)
def write_assignments(study: Study, draft: Path) -> None:
    storing.write_assignments(study, draft)


trace_live_segments = step("Place the rows in the live segments")(succession.heritage)
write_snapshot = step("Sum the table up for later refreshes", retry=True)(storing.write_snapshot)


@step("Draw the report")
def write_reports(study: Study, draft: Path) -> Study:
    return storing.write_reports(study, draft)


@step("Store the run", retry=True)
def store_run(
    study: Study, manifest: Manifest, draft: Path, segmentation: Segmentation
) -> RunFolder:
    storing.write_records(study, draft)
    return segmentation.commit(draft, manifest)
