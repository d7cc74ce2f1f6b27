"""What a study puts in its run folder."""

import shlex
import traceback
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pandas as pd

from coterie import __version__
from coterie.operations.counting import Counts, recounted
from coterie.schemas.audit import PDF_UNAVAILABLE, REPORT_FAILED, Manifest
from coterie.schemas.contracts import check_assignments, check_profile
from coterie.schemas.dataset import Dataset
from coterie.schemas.errors import CoterieError, SetupError
from coterie.schemas.record import Finding
from coterie.schemas.result import RunInfo
from coterie.schemas.spec import Spec
from coterie.schemas.spec_file import dump_spec
from coterie.schemas.study import Study
from coterie.store import run_folder
from coterie.store.files import hash_text, write_text
from coterie.store.segmentation import Segmentation
from coterie.tables.writing import write_batches, write_table


def stamp(
    study: Study,
    dataset: Dataset,
    declared: Spec,
    segmentation: Segmentation,
    *,
    started: datetime,
    parent: str | None,
) -> tuple[Study, Manifest]:
    """Give a study its id and hashes, which its report shows."""
    result = study.result
    manifest = Manifest(
        id=run_folder.new_id(started),
        name=result.name,
        summary=f"{result.chosen.name}, {result.verdict}, {result.rows.read:,} rows",
        parent=parent,
        data_hash=dataset.digest,
        spec_hash=hash_text(dump_spec(study.spec)),
        declared_spec=dump_spec(declared),
        seed=study.spec.seed,
        started=started,
    )
    info = RunInfo(
        id=manifest.id,
        created=started,
        version=__version__,
        data_hash=manifest.data_hash,
        spec_hash=manifest.spec_hash,
        command=_repeating(study.spec, segmentation.run_path(manifest.id)),
    )
    return replace(study, result=result.model_copy(update={"run": info})), manifest


def write_assignments(study: Study, draft: Path) -> None:
    write_table(check_assignments(study.assignments), draft / run_folder.ASSIGNMENTS)


def write_parts(study: Study, parts: Iterable[pd.DataFrame], draft: Path) -> Study:
    """Write the assignments of a table that `study` saw a sample of, and count all its rows."""
    counts = Counts()
    write_batches(map(counts.add, parts), draft / run_folder.ASSIGNMENTS)
    return recounted(study, counts)


def write_reports(study: Study, draft: Path) -> Study:
    """Write the reports that the spec asks for. One that cannot be rendered becomes a finding."""
    formats = study.spec.report.formats
    rendered: dict[str, bytes] = {}
    try:
        if formats:
            from coterie.report.html import render_html

            html = render_html(study)
        if "html" in formats:
            rendered[run_folder.HTML] = html.encode()
        if "pdf" in formats:
            from coterie.report.pdf import render_pdf

            rendered[run_folder.PDF] = render_pdf(html, study.result)
    except Exception as error:
        findings = [*study.result.findings, _report_failure(error)]
        study = replace(study, result=study.result.model_copy(update={"findings": findings}))
    for name, content in rendered.items():
        (draft / name).write_bytes(content)
    return study


def write_records(study: Study, draft: Path) -> None:
    write_table(check_profile(study.profile), draft / run_folder.PROFILE)
    write_text(draft / run_folder.RESULT, study.result.model_dump_json(indent=2))
    write_text(draft / run_folder.MODEL, study.model.model_dump_json())
    write_text(draft / run_folder.SPEC, dump_spec(study.spec))


def _report_failure(error: Exception) -> Finding:
    if not isinstance(error, CoterieError):
        traceback.print_exception(error)
    cause = str(error) if isinstance(error, CoterieError) else type(error).__name__
    return Finding(
        code=PDF_UNAVAILABLE if isinstance(error, SetupError) else REPORT_FAILED,
        message=f"A report could not be written; everything else was stored. {cause}",
        severity="warning",
    )


def _repeating(spec: Spec, folder: Path) -> str:
    here = Path.cwd()
    shown = folder.relative_to(here) if folder.is_relative_to(here) else folder
    command = shlex.join(["coterie", "run", str(shown / run_folder.SPEC)])
    return command if spec.data.path or spec.data.has_url else f"{command} --data TABLE"
