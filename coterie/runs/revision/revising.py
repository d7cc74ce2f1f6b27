"""What a revised study takes over from its parent: rows, model, ids, names and options."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from coterie.analysis.models.assignment import place
from coterie.analysis.models.revisions import merge_segments, split_segment
from coterie.analysis.prepare.data import prepare_data
from coterie.analysis.profile.labels import refuse_shared_labels
from coterie.analysis.profile.segments import profile_segments
from coterie.analysis.result.assembly import Analysis, collect, name_segments
from coterie.analysis.result.options import KeptFit
from coterie.analysis.validation.agreement import cross_counts
from coterie.runs.applying.assigning import assign_dataset
from coterie.runs.publication.approving import target_for
from coterie.runs.publication.matching import Assigned
from coterie.runs.revision.checks import check_ids
from coterie.runs.revision.record import describe_revision, highest_id
from coterie.runs.storing.inputs import kept_dataset
from coterie.schemas.dataset import Dataset
from coterie.schemas.errors import CoterieError, DataError
from coterie.schemas.model import Model
from coterie.schemas.reading import FittedReading
from coterie.schemas.record import Finding
from coterie.schemas.revision import RevisionRequest
from coterie.spec.method import KRange
from coterie.spec.table import Secrets
from coterie.store.run_folder import ASSIGNMENTS, READING, RunFolder
from coterie.store.study_store import StudyStore
from coterie.tables.intake import Table, load_later

_GIVE_DATA = "Give the table as it was then with --data."


@dataclass(frozen=True)
class RevisionPlan:
    parent: RunFolder
    request: RevisionRequest
    dataset: Dataset
    """With the revised run's spec. Under `k` it has no labels, as the ids are not yet known."""
    model: Model
    """To be studied as it is. Its ids are those that the request speaks of."""
    names: dict[int, str]
    """By those ids: the person's, and the ones that must stay as they were shown."""
    before: np.ndarray
    """Each row's segment id in the parent."""
    next_id: int
    renamed: set[int]
    """The parent's segments whose names do not carry on."""


def parent_dataset(parent: RunFolder, data: Table, secrets: Secrets) -> Dataset:
    """The rows that the parent studied: those that it kept, or else its table or `data`."""
    result, reading = parent.result(), parent.reading()
    # Of a sampled table it kept only the sample, and a revision must assign every row.
    sampled = any(finding.code == "sampled_table" for finding in result.findings)
    kept = kept_dataset(parent) if data is None and not sampled else None
    dataset = kept or _read_again(parent, data, secrets)
    stored = READING in parent.manifest.files
    findings = list(parent.record(FittedReading, READING).findings if stored else dataset.findings)
    if dataset.digest != parent.manifest.data_hash:
        _check_same_rows(parent, dataset)
        message = (
            f"The table is not the very file that run {parent.id} read, but it has the same rows "
            "in the same segments."
        )
        findings.append(Finding(code="other_file", message=message))
    return replace(
        dataset,
        reading=reading,
        left_out=result.left_out,
        findings=findings,
        checks=result.data_checks,
    )


def _read_again(parent: RunFolder, data: Table, secrets: Secrets) -> Dataset:
    spec, lacking = parent.spec(), "This run did not keep all its rows, and a revision needs them."
    if data is not None:
        return load_later(spec, parent.reading(), data, as_of=spec.as_of)
    if not (spec.data.path or spec.data.has_url):
        raise DataError("no_data", f"{lacking} {_GIVE_DATA}")
    try:
        return load_later(spec, parent.reading(), url=secrets(spec.data), as_of=spec.as_of)
    except DataError as error:
        raise DataError("no_data", [*error.problems, f"{lacking} {_GIVE_DATA}"]) from None


def _check_same_rows(parent: RunFolder, dataset: Dataset) -> None:
    recorded = Assigned.read(parent.file(ASSIGNMENTS))
    then = recorded.segments_of(pa.chunked_array(pa.array(dataset.ids).cast(pa.string())))
    differing = np.count_nonzero(then != assign_dataset(parent.model(), dataset)["segment"])
    rows = len(then) + (len(dataset.log.lapsed) if dataset.log else 0)
    if differing or not (dataset.partitions or rows == len(recorded.segments)):
        raise DataError(
            "data_changed",
            f"The table is not the one that this run studied: it has {rows:,} rows against "
            f"{len(recorded.segments):,}, of which {differing:,} are new or in another segment. "
            + _GIVE_DATA,
        )


def plan_revision(
    parent: RunFolder, request: RevisionRequest, dataset: Dataset, study_store: StudyStore
) -> RevisionPlan:
    """Make the change to the parent's model, and check the names against the outcome."""
    model, next_id = parent.model(), highest_id(parent, study_store) + 1
    before = assign_dataset(model, dataset)["segment"].to_numpy()
    labels, touched = request.labels, {request.split or next_id, next_id, *request.merged}
    renamed = touched if request.k is None else {segment.id for segment in model.segments}
    if request.k is not None:
        model, touched = parent.options().models[request.k], set()
    elif request.merged:
        ids = sorted(request.merged, key=lambda id: (-np.count_nonzero(before == id), id))
        model, labels = merge_segments(model, ids), _for_merged(labels, ids)
    elif request.split is not None:
        model = _split(model, request.split, next_id, dataset)
    check_ids(list(labels), model.segments)
    names = {s.id: s.label for s in model.segments if s.id not in touched} | labels
    refuse_shared_labels(names)
    by_people = {id: names[id] for id in parent.spec().labels if id in names} | labels
    settings = {
        "k": KRange(min=len(model.segments), max=len(model.segments)),
        "labels": by_people if request.k is None else {},
        "publish": target_for(parent, study_store)[0],
    }
    dataset = replace(dataset, spec=dataset.spec.model_copy(update=settings))
    request = request.model_copy(update={"labels": labels})
    return RevisionPlan(parent, request, dataset, model, names, before, next_id, renamed)


def _for_merged(labels: dict[int, str], ids: list[int]) -> dict[int, str]:
    """A name for any of the merged segments is one for the whole, which takes the first id."""
    if len({labels[id] for id in ids if id in labels}) > 1:
        raise CoterieError("bad_command", "The merged segments are one, so give them one name.")
    return {ids[0] if id in ids else id: label for id, label in labels.items()}


def _split(model: Model, id: int, new_id: int, dataset: Dataset) -> Model:
    prepared = prepare_data(dataset.frame, dataset.spec, model.preparation)
    if split := split_segment(model, id, new_id, prepared, dataset.spec.seed):
        return split
    message = f"The rows of segment {id} do not differ in the features, so it cannot be split."
    raise CoterieError("cannot_split", message)


def complete(analysis: Analysis, plan: RevisionPlan) -> Analysis:
    """Give the analysis of `plan.model` its names, the parent's options and its revision."""
    request, parent = plan.request, plan.parent
    pairs = zip(plan.model.segments, analysis.model.segments, strict=True)
    ids = {planned.id: final.id for planned, final in pairs}
    names = {ids[id]: label for id, label in plan.names.items()}
    given = {ids[id]: label for id, label in request.labels.items()}
    if request.k is not None and given:
        analysis = _named(analysis, given)
    # An option can hold a person's name, which no naming would arrive at again.
    labels = {segment.id: segment.label for segment in analysis.model.segments}
    if lost := {id: label for id, label in names.items() if labels[id] != label}:
        analysis = _named(analysis, analysis.dataset.spec.labels | lost)
    done = request.model_copy(update={"labels": given})
    revision = describe_revision(parent, done, analysis.model)
    options, compared = _with_options_of(parent, analysis), parent.result().selection
    return replace(analysis, options=options, revision=revision, compared=compared)


def _named(analysis: Analysis, labels: dict[int, str]) -> Analysis:
    """Named again, with these as the spec's labels."""
    dataset, prepared, partition = analysis.dataset, analysis.prepared, analysis.partition
    dataset = replace(dataset, spec=dataset.spec.model_copy(update={"labels": labels}))
    profile = profile_segments(dataset, prepared, partition, dataset.weights)
    plan, choice, measured = analysis.plan, analysis.choice, analysis.measured
    named = name_segments(dataset, prepared, choice, partition, profile)
    return collect(dataset, prepared, plan, choice, partition, profile, measured, named)


def _with_options_of(parent: RunFolder, analysis: Analysis) -> list[KeptFit]:
    """The revised segments, and the parent's options at every other k."""
    if not (options := parent.result().options):
        return analysis.options
    models = parent.options().models
    by_k = {o.k: KeptFit(o.model_copy(update={"chosen": False}), models[o.k]) for o in options}
    by_k |= {own.option.k: own for own in analysis.options}
    kept, at = [by_k[k] for k in sorted(by_k)], sorted(by_k).index(analysis.partition.k)
    for coarser in {max(at - 1, 0), at} - {len(kept) - 1}:
        kept[coarser] = _leading_to(kept[coarser], kept[coarser + 1], analysis)
    return kept


def _leading_to(coarser: KeptFit, finer: KeptFit, analysis: Analysis) -> KeptFit:
    def positions(model: Model) -> np.ndarray:
        groups = place(model.rule, analysis.prepared.everything, model.changes).groups
        return np.append(np.argsort(np.argsort([s.id for s in model.segments])), -1)[groups]

    counts = cross_counts(positions(coarser.model), positions(finer.model))[:-1, :-1]
    segments = [
        segment.model_copy(update={"rows_to_next": rows.tolist()})
        for segment, rows in zip(coarser.option.segments, counts, strict=True)
    ]
    return replace(coarser, option=coarser.option.model_copy(update={"segments": segments}))
