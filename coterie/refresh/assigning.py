"""Today's assignments as a refresh publishes them."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from coterie.refresh.baseline import Baseline
from coterie.runs.applying.assigning import assign_dataset
from coterie.runs.applying.lapsed import lapsed_parts
from coterie.runs.applying.stickiness import Stickiness
from coterie.runs.publication.history_columns import history_columns
from coterie.runs.publication.matching import Assigned, Turnover
from coterie.runs.storing.counting import counted
from coterie.runs.storing.inputs import write_input
from coterie.schemas.counts import Counts
from coterie.schemas.dataset import Dataset
from coterie.store.run_folder import ASSIGNMENTS
from coterie.tables.intake import iter_batches
from coterie.tables.write.files import write_batches


class Matched(NamedTuple):
    parts: list[pd.DataFrame]
    """As they are published."""
    turnover: Turnover
    counts: Counts


def assign_today(baseline: Baseline, dataset: Dataset) -> list[pd.DataFrame]:
    """Every row under the live model and the spec's stickiness, in this process."""
    model, sticky = baseline.model, Stickiness(dataset.spec.refresh.stickiness, baseline.published)
    parts: Iterable[Dataset] = [dataset]
    if dataset.partitions:
        parts = iter_batches(dataset.spec, baseline.live.reading(), as_of=dataset.spec.as_of)
    assigned = ((part.frame, assign_dataset(model, part)) for part in parts)
    return [sticky.applied(model, frame, rows) for frame, rows in assigned]


def match_today(
    baseline: Baseline, dataset: Dataset, parts: Iterable[pd.DataFrame], as_of: date
) -> Matched:
    """Match the rows with those last published, and add their history."""
    parts = [*parts, *lapsed_parts(dataset)]
    today = Assigned.of(pa.Table.from_pandas(p.iloc[:, :2], preserve_index=False) for p in parts)
    turnover = Turnover.between(baseline.published, today)
    columns, start = history_columns(turnover, as_of), 0
    # As categories, each date is put into words once.
    coded = [column.dictionary_encode() for column in columns.columns]
    history = pa.table(coded, names=columns.column_names).to_pandas()
    for at, part in enumerate(parts):
        parts[at] = part.join(history[start : start + len(part)].set_axis(part.index))
        start += len(part)
    counts = Counts()
    return Matched([counted(part, counts) for part in parts], turnover, counts)


def write_today(parts: list[pd.DataFrame], dataset: Dataset, draft: Path) -> None:
    write_batches(parts, draft / ASSIGNMENTS)
    if dataset.spec.keep_input and not dataset.partitions:
        # Only a study is revised, so nothing would read the look back.
        write_input(
            replace(dataset, log=dataset.log and replace(dataset.log, lookback=None)), draft
        )
