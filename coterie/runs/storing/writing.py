"""What a study puts in its run folder."""

import shlex
import traceback
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from coterie import __version__
from coterie.analysis.result.assembly import Analysis
from coterie.runs.applying.probabilities import write_probabilities
from coterie.runs.storing.figures import write_figures
from coterie.schemas.audit import PDF_UNAVAILABLE, REPORT_FAILED, Manifest
from coterie.schemas.contracts import check_profile
from coterie.schemas.dataset import Dataset
from coterie.schemas.errors import CoterieError, SetupError
from coterie.schemas.paths import Url, near
from coterie.schemas.reading import FittedReading
from coterie.schemas.record import Finding, Record
from coterie.schemas.result import RunInfo
from coterie.schemas.study import Study
from coterie.spec.files import dump_spec
from coterie.spec.settings import Spec
from coterie.store import run_folder
from coterie.store.files import hash_text, write_text
from coterie.store.run_folder import RunFolder
from coterie.store.study_store import StudyStore
from coterie.tables.write.files import write_table


def run_info(analysis: Analysis, study_store: StudyStore, started: datetime) -> RunInfo:
    """A study's id and hashes, which its report shows."""
    spec, id = analysis.spec, run_folder.new_id(started)
    folder = study_store.run_path(id)
    command = ["coterie", "run", near(folder / run_folder.SPEC)]
    if analysis.model.given or isinstance(folder, Url):
        command = ["coterie", "verify", near(folder), "--replay"]
    elif spec.keep_input:
        command += ["--data", near(folder / run_folder.INPUT)]
    if not spec.keep_input:
        command += ["--data", "TABLE_AS_IT_WAS"]
    return RunInfo(
        id=id,
        created=started,
        version=__version__,
        data_hash=analysis.dataset.digest,
        spec_hash=hash_text(dump_spec(spec)),
        folder=shlex.quote(near(folder)),
        command=shlex.join(command),
    )


def write_reports(study: Study, draft: Path) -> Study:
    def page() -> str:
        from coterie.report.html import render_html

        return render_html(study)

    result = study.result
    failures = write_pages(page, result, run_folder.RESULT, study.spec.report.formats, draft)
    return replace(study, result=result.model_copy(update={"findings": result.findings + failures}))


def write_pages(
    page: Callable[[], str], record: Record, name: str, formats: Sequence[str], draft: Path
) -> list[Finding]:
    """Write a report in each format. One that cannot be rendered becomes a finding.

    The PDF carries `record` as an attachment called `name`.
    """
    rendered: dict[str, bytes] = {}
    failures = []
    try:
        html = page() if formats else ""
        if "html" in formats:
            rendered[run_folder.HTML] = html.encode()
        if "pdf" in formats:
            from coterie.report.pdf import render_pdf

            rendered[run_folder.PDF] = render_pdf(html, record, name)
    except Exception as error:
        failures.append(_report_failure(error))
    for file, content in rendered.items():
        (draft / file).write_bytes(content)
    return failures


def write_records(study: Study, draft: Path) -> None:
    """The files that hold the segments' names, but for the assignments and reports."""
    write_table(check_profile(study.profile), draft / run_folder.PROFILE)
    write_text(draft / run_folder.RESULT, study.result.model_dump_json(indent=2))
    write_text(draft / run_folder.MODEL, study.model.model_dump_json())
    write_text(draft / run_folder.OPTIONS, study.options.model_dump_json())
    write_text(draft / run_folder.SPEC, dump_spec(study.spec))


def store_study(
    study: Study,
    dataset: Dataset,
    declared: Spec,
    parent: RunFolder | None,
    draft: Path,
    study_store: StudyStore,
) -> RunFolder:
    """Write the records, and make the draft a run."""
    result, run = study.result, study.result.run
    assert run is not None
    write_records(study, draft)
    reading = FittedReading(reading=dataset.reading, findings=dataset.findings)
    write_text(draft / run_folder.READING, reading.model_dump_json())
    write_probabilities(study.model, dataset, draft)
    write_figures(study.figures, draft / run_folder.FIGURES)
    manifest = Manifest(
        id=run.id,
        name=result.name,
        summary=f"{result.chosen.name}, {result.verdict}, {result.rows.read:,} rows",
        parent=parent.id if parent else None,
        data_hash=run.data_hash,
        spec_hash=run.spec_hash,
        declared_spec=dump_spec(declared),
        seed=study.spec.seed,
        started=run.created,
    )
    return study_store.commit(draft, manifest)


def _report_failure(error: Exception) -> Finding:
    if not isinstance(error, CoterieError):
        traceback.print_exception(error)
    cause = str(error) if isinstance(error, CoterieError) else type(error).__name__
    return Finding(
        code=PDF_UNAVAILABLE if isinstance(error, SetupError) else REPORT_FAILED,
        message=f"A report could not be written; everything else was stored. {cause}",
        severity="warning",
    )


def check_report_settings(spec: Spec) -> None:
    """A bad logo or template would otherwise be found only after the analysis."""
    if spec.report.formats and (spec.report.logo or spec.report.templates):
        from coterie.report.pages import check_settings

        check_settings(spec.report)
