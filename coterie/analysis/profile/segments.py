"""Each segment in raw units, in words and by name."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from coterie.analysis.models.partitions import Partition
from coterie.analysis.prepare.data import PreparedData
from coterie.analysis.profile import descriptions, summaries
from coterie.analysis.profile.exemplars import exemplars
from coterie.analysis.profile.labels import label_segments
from coterie.analysis.profile.value import shares_of_total, value_totals
from coterie.analysis.sensitivity.comparison import segment_stability
from coterie.analysis.validation.quality import Quality
from coterie.schemas.counts import Counts
from coterie.schemas.dataset import Dataset
from coterie.schemas.result import SensitivityResult
from coterie.schemas.segments import CrossTable, Exemplar, Segment


@dataclass(frozen=True)
class Profile:
    """The segments in raw units and in words."""

    columns: dict[str, summaries.ColumnProfile]
    words: list[descriptions.Words]
    weights: list[float] | None
    """The total weight of each segment, and last of the noise."""
    values: list[float] | None
    """The total of `profile.value` in each segment, and last in the rows outside them."""
    exemplars: list[Exemplar] | None
    benchmark: CrossTable | None
    protected: list[CrossTable]


def profile_segments(
    dataset: Dataset,
    prepared: PreparedData,
    partition: Partition,
    weights: np.ndarray | None = None,
) -> Profile:
    """Name, sum up and describe each segment, on all rows. `weights` follow the input rows."""
    frame, spec, features = dataset.frame, dataset.spec, prepared.preparation.columns
    members = summaries.Members.of(prepared.order, partition.labels, partition.k, weights)
    longitudes = [features[place.longitude].name for place in prepared.preparation.places]
    columns = summaries.profile(frame, members, features, longitudes)
    names = label_segments(dataset, prepared, partition, weights)
    benchmark = spec.profile.benchmark
    return Profile(
        columns,
        descriptions.describe(
            frame, members, prepared.order, partition.labels, features, columns, names, spec
        ),
        None if weights is None else [members.total(rows) for rows in members.rows],
        value_totals(frame, _labels_by_row(prepared, partition, len(frame)), spec, weights),
        exemplars(dataset, prepared, partition.labels, partition.k)
        if spec.report.exemplars
        else None,
        summaries.cross_table(frame[benchmark], members, protected=False) if benchmark else None,
        [summaries.cross_table(frame[n], members, protected=True) for n in spec.profile.protected],
    )


def _labels_by_row(prepared: PreparedData, partition: Partition, read: int) -> np.ndarray:
    """Each input row's position among the segments, or -1."""
    labels = np.full(read, -1, np.int8)
    labels[prepared.order] = partition.labels
    return labels


def segment_records(
    partition: Partition,
    profile: Profile,
    quality: Quality,
    sensitivity: SensitivityResult,
    counts: Counts,
    used: int,
) -> list[Segment]:
    """What is known about each segment, in the order of their ids."""
    values = profile.values
    if counts.values:  # the profile saw only a sample of the table
        values = [counts.values[id] for id in (*partition.ids, 0)]
    value_shares = shares_of_total(values) if values else None
    weights = profile.weights
    if weights:  # where the profile saw only a sample, each of its rows stands for several
        weights = [weight * used / len(partition.labels) for weight in weights]
    segments = []
    for at, words in enumerate(profile.words):
        size = counts.sizes[partition.ids[at]]
        stability = segment_stability(sensitivity, at, partition.k)
        segments.append(
            Segment(
                id=partition.ids[at],
                label=words.name.label,
                named_by="person" if words.name.by_person else "coterie",
                description=words.description,
                evidence=words.evidence,
                claims=words.name.claims,
                size=size,
                weighted_size=weights[at] if weights else None,
                share=weights[at] / sum(weights) if weights else size / used,
                value_share=value_shares[at] if value_shares else None,
                jaccard=stability.bootstrap,
                silhouette=quality.widths[at].mean() if quality.widths else None,
                margin=np.median(partition.placed.margin[partition.labels == at]),
                narrative=words.narrative,
                traits=words.traits,
                rule=words.rule,
                exemplar=profile.exemplars[at] if profile.exemplars else None,
                profile={name: column.segments[at] for name, column in profile.columns.items()},
                stability=stability,
            )
        )
    return segments
