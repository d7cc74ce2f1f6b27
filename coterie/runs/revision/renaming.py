"""A run with new names and nothing else changed. Every figure is its parent's."""

import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from typing import TypeVar

import pandas as pd

from coterie import __version__
from coterie.analysis.profile.labels import STALE_LABEL, refuse_shared_labels
from coterie.analysis.profile.summaries import profile_table
from coterie.runs.publication.approving import target_for
from coterie.runs.revision.checks import check_ids
from coterie.runs.revision.record import describe_revision
from coterie.runs.storing.counting import write_parts
from coterie.runs.storing.figures import read_figures
from coterie.runs.storing.writing import write_records, write_reports
from coterie.schemas.audit import REPORT_MISSING
from coterie.schemas.model import SegmentName
from coterie.schemas.options import OptionModels, OptionSegment
from coterie.schemas.paths import near
from coterie.schemas.result import Result, RunInfo
from coterie.schemas.revision import RevisionRequest
from coterie.schemas.segments import Segment
from coterie.schemas.study import Study
from coterie.spec.files import dump_spec
from coterie.store import run_folder
from coterie.store.files import hash_text
from coterie.store.run_folder import RunFolder
from coterie.store.study_store import StudyStore
from coterie.tables.write.files import assignment_chunks

Named = TypeVar("Named", Segment, SegmentName, OptionSegment)
_REPORTS = {run_folder.HTML, run_folder.PDF}


def needs_no_study(request: RevisionRequest, parent: RunFolder) -> bool:
    """Whether no row moves, and the parent holds all that its report is drawn from."""
    same_k = request.k in (None, len(parent.model().segments))
    is_whole = parent.manifest.versions["coterie"] == __version__ and parent.has(run_folder.FIGURES)
    return same_k and not request.merged and request.split is None and is_whole


def rename(
    parent: RunFolder, request: RevisionRequest, study_store: StudyStore, started: datetime
) -> RunFolder:
    """Store the parent again under the request's labels, with its report drawn afresh."""
    id = run_folder.new_id(started)
    study = _renamed(parent, request, study_store, id, started)
    with study_store.drafting(id) as draft:
        with ThreadPoolExecutor(1) as beside_the_report:
            writing = beside_the_report.submit(
                write_parts, _assignments(parent, request.labels), draft
            )
            write_records(write_reports(study, draft), draft)
            writing.result()
        for name in parent.manifest.files.keys() - _REPORTS - {p.name for p in draft.iterdir()}:
            shutil.copyfile(parent.file(name), draft / name)
        spec = dump_spec(study.spec)
        facts = {"id": id, "parent": parent.id, "spec_hash": hash_text(spec), "started": started}
        return study_store.commit(draft, parent.manifest.model_copy(update=facts))


def _renamed(
    parent: RunFolder, request: RevisionRequest, study_store: StudyStore, id: str, started: datetime
) -> Study:
    spec, model, labels = parent.spec(), parent.model(), request.labels
    check_ids(list(labels), model.segments)
    model = model.model_copy(update={"given": True, "segments": _named(model.segments, labels)})
    refuse_shared_labels({segment.id: segment.label for segment in model.segments})
    settings = {"labels": spec.labels | labels, "publish": target_for(parent, study_store)[0]}
    spec = spec.model_copy(update=settings)
    folder = near(study_store.run_path(id))
    run = RunInfo(
        id=id,
        created=started,
        version=__version__,
        data_hash=parent.manifest.data_hash,
        spec_hash=hash_text(dump_spec(spec)),
        folder=shlex.quote(folder),
        command=shlex.join(["coterie", "verify", folder, "--replay"]),
    )
    revised = {"run": run, "revision": describe_revision(parent, request, model)}
    result = _result(parent.result(), labels).model_copy(update=revised)
    models = parent.options().models | {len(model.segments): model}
    return Study(
        spec=spec,
        result=result,
        model=model,
        options=OptionModels(models=models),
        assignments=pd.DataFrame(),
        profile=profile_table(result.segments),
        figures=read_figures(parent.file(run_folder.FIGURES)),
    )


def _result(result: Result, labels: Mapping[int, str]) -> Result:
    stale = {id for f in result.findings if f.code == STALE_LABEL for id in f.segments}
    segments = [
        _by_person(segment, segment.id in stale) if segment.id in labels else segment
        for segment in _named(result.segments, labels)
    ]
    options = [
        o.model_copy(update={"segments": _named(o.segments, labels)}) if o.chosen else o
        for o in result.options
    ]
    findings = [
        finding
        for finding in result.findings
        if finding.code not in REPORT_MISSING
        and not (finding.code == STALE_LABEL and set(finding.segments) <= set(labels))
    ]
    return result.model_copy(
        update={"segments": segments, "options": options, "findings": findings}
    )


def _by_person(segment: Segment, was_stale: bool) -> Segment:
    """A new name does not answer for what made the old one untrue."""
    stale = {"claims": [], "description": ""} if was_stale else {}
    return segment.model_copy(update={"named_by": "person", **stale})


def _named(segments: Sequence[Named], labels: Mapping[int, str]) -> list[Named]:
    return [s.model_copy(update={"label": labels.get(s.id, s.label)}) for s in segments]


def _assignments(parent: RunFolder, labels: Mapping[int, str]) -> Iterator[pd.DataFrame]:
    for chunk in filter(len, assignment_chunks(parent.file(run_folder.ASSIGNMENTS))):
        part = chunk.to_pandas()
        for id, label in labels.items():
            part.loc[part["segment"] == id, "label"] = label
        yield part
