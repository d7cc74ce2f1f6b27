"""Reading a spec's table, and later tables for its model."""

from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from coterie.schemas.dataset import Dataset, Reading
from coterie.schemas.errors import CoterieError, DataError, SpecError
from coterie.schemas.limits import MAX_CELLS
from coterie.schemas.record import Finding
from coterie.schemas.text import name_key, quoted
from coterie.spec.files import review_spec
from coterie.spec.settings import Spec
from coterie.spec.table import Data
from coterie.tables.date_features import as_days, find_dates, settle_dates
from coterie.tables.events.customers import read_summed, sum_log
from coterie.tables.events.log import OrderLog
from coterie.tables.events.opening import find_events, is_summed, may_be_log, read_log
from coterie.tables.infer.dataset import build_dataset
from coterie.tables.read.opening import open_table
from coterie.tables.read.sampling import hash_ids, sample_chunks
from coterie.tables.read.source import (
    Locate,
    Request,
    Source,
    check_cell_sizes,
    count_rows,
    match_name,
)
from coterie.tables.remote import address_of

BATCH_CELLS = 2_000_000
Table = str | Path | pd.DataFrame | OrderLog | None
_Where = str | pd.DataFrame | OrderLog | None


def load_dataset(
    spec: Spec, frame: pd.DataFrame | OrderLog | None = None, *, url: str | None = None
) -> Dataset:
    """Read, type and check the spec's table, and infer what the spec leaves out.

    An order log is summed by customer, as of the spec's `as_of` or else its last day.

    Parameters
    ----------
    frame : DataFrame or OrderLog, optional
        The table itself, in place of the spec's `data`. It is never changed.
    url : str, optional
        The value of the spec's `url_secret`.

    Raises
    ------
    DataError
        With every problem found, by column and with example lines.
    """
    where = frame if frame is not None else address_of(spec.data, url)
    return _load(spec, where, _request(spec, spec.data), spec.as_of)


def load_later(
    spec: Spec,
    reading: Reading,
    source: Table = None,
    *,
    url: str | None = None,
    as_of: date | None = None,
) -> Dataset:
    """Read a later table for a fitted model; by default, the spec's own data again.

    `spec` and `reading` are the fitted run's. Types and spellings follow them, and any change in
    how the table is written gives a finding. Unseen levels are kept and profile columns are
    optional. Too many blanks and undeclared levels only fail a check; other faults raise.
    A folder with more than `sample.table_rows` rows is sampled, as for a study.
    The run's as-of date is not inherited: it is `as_of`, or else the table's last day.
    """
    return _load(spec, *_later_request(spec, reading, source, url), as_of)


def iter_batches(
    spec: Spec,
    reading: Reading,
    source: Table = None,
    *,
    url: str | None = None,
    as_of: date | None = None,
) -> Generator[Dataset, None, None]:
    """As `load_later`, but every row, a part at a time; memory grows by 8 bytes an id.

    A fault may be raised after earlier parts were given, so keep nothing until the end.
    """
    with _opened(spec, *_later_request(spec, reading, source, url), as_of) as table:
        if isinstance(table, Dataset):
            yield table
            return
        spec, opened = table
        offset, hashes, marks = 0, [], dict[str, str]()
        said: list[Finding] = []
        for part in _parts(opened, BATCH_CELLS):
            batch = build_dataset(spec, opened, part, earlier=reading, positions=offset)
            _check_marks(batch.reading, marks)
            hashes.append(hash_ids(pa.array(batch.ids)))
            offset += len(batch.ids)
            yield replace(batch, findings=[f for f in batch.findings if f not in said])
            said += batch.findings
        check_distinct(hashes, batch, opened.locate)


@contextmanager
def open_log(
    spec: Spec, frame: pd.DataFrame | None = None, *, url: str | None = None
) -> Iterator[OrderLog]:
    """The spec's order log, for `load_dataset` and `load_later` to sum at several dates."""
    where = frame if frame is not None else address_of(spec.data, url)
    request = _request(spec, spec.data)
    with open_table(where, request) as source:
        if not (may_be_log(spec) and (events := find_events(spec, source))):
            raise SpecError(
                "not_a_log",
                f"{source.reading.source} was not recognised as an order log, which has many rows "
                "to a customer. If it is one, name its customer and date under events.",
            )
        with read_log(source, where, request, events, spec.as_of, spec.profile.names) as log:
            yield log


def check_distinct(hashes: list[np.ndarray], part: Dataset, locate: Locate = count_rows) -> None:
    """Refuse an id that is in two parts of a table. Empties `hashes`, each part's `hash_ids`."""
    every = np.concatenate(hashes)
    hashes.clear()
    ordered = np.sort(every)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        first, second = locate(np.flatnonzero(every == repeated[0])[:2].tolist())
        name = str(part.ids.name)
        problem = f"{quoted(name)} repeats the id of {first}. Give each row its own id."
        message = f"{part.reading.source}, {second}: {problem}"
        raise DataError("repeated_id", message, columns=[[name]])


def check_spec(path: str | Path) -> Dataset:
    """The spec's dataset, or one error with every problem of both the spec and its data."""
    spec, problems = review_spec(path)
    if spec is not None:
        try:
            dataset = load_dataset(spec)
        except CoterieError as error:
            if not problems:
                raise
            problems += error.problems
    if problems:
        raise SpecError("invalid_spec", problems)
    return dataset


def _request(spec: Spec, data: Data, earlier: Reading | None = None) -> Request:
    if spec.events:
        # Every column is read, as repeated lines are those that agree in all of them.
        keys = frozenset(
            name_key(name) for name in (spec.events.customer, spec.events.order) if name
        )
        return Request(data, frozenset(map(name_key, spec.events.columns)), keys, False, earlier)
    features, ids = spec.features or {}, [spec.id] if spec.id else []
    worded = [name for name, f in features.items() if f.implied_type not in (None, "numeric")]
    others = [*(f.column for f in features.values()), spec.weight, *spec.profile.names]
    wanted = frozenset(map(name_key, filter(None, [*ids, *features, *others])))
    as_text = frozenset(map(name_key, [*ids, *worded]))
    only_wanted = bool(features and (earlier or (ids and not may_be_log(spec))))
    return Request(data, wanted, as_text, only_wanted, earlier)


def _later_request(
    spec: Spec, reading: Reading, source: Table, url: str | None
) -> tuple[_Where, Request]:
    if source is None:
        return address_of(spec.data, url), _request(spec, spec.data, reading)
    # The spec's layout describes its own file. For another, the reading guides detection.
    data = Data(decimal=spec.data.decimal, encoding=spec.data.encoding, missing=spec.data.missing)
    return str(source) if isinstance(source, Path) else source, _request(spec, data, reading)


def _parts(source: Source, most_cells: int) -> Iterator[list[pa.Table]]:
    """The rows in parts of just over `most_cells`; one empty part for a table without rows."""
    part, cells, offset = [], 0, 0
    for chunk in filter(len, source.chunks):
        check_cell_sizes(chunk, source, offset)
        part.append(chunk)
        offset += len(chunk)
        cells += len(chunk) * chunk.num_columns
        if cells > most_cells:
            yield part
            part, cells = [], 0
    if part or not offset:
        yield part


@contextmanager
def _opened(
    spec: Spec, where: _Where, request: Request, as_of: date | None
) -> Iterator[Dataset | tuple[Spec, Source]]:
    """A log's customers; or any other table's cells, and the spec with its dates filled in."""
    earlier = request.earlier
    if isinstance(where, OrderLog):
        yield sum_log(where, spec, as_of, earlier)
        return
    with open_table(where, request) as source:
        if is_summed(spec, source):
            yield read_summed(source, spec, as_of, earlier)
            return
        is_log = spec.events if earlier else may_be_log(spec)
        if is_log and (events := find_events(spec, source)):
            with read_log(source, where, request, events, as_of, spec.profile.names) as log:
                yield sum_log(log, spec, as_of, earlier)
            return
        if not (dates := list(spec.dates) if earlier else find_dates(spec, source)):
            yield spec.model_copy(update={"as_of": as_of}), source
            return
        spec = settle_dates(spec, dates, source, as_of)
    with open_table(where, request) as source:
        yield spec, as_days(spec, source)


def _load(spec: Spec, where: _Where, request: Request, as_of: date | None) -> Dataset:
    with _opened(spec, where, request, as_of) as table:
        if isinstance(table, Dataset):
            return table
        spec, source = table
        total = sum(source.partitions.values())
        if total > spec.sample.table_rows:
            return _load_sample(spec, source, total, request.earlier)
        chunks = next(_parts(source, MAX_CELLS))
        if sum(len(chunk) * chunk.num_columns for chunk in chunks) > MAX_CELLS:
            raise DataError(
                "limit",
                f"{source.reading.source} has more than {MAX_CELLS:,} cells, the limit for a table "
                "in memory. Save it as a folder of Parquet files and lower sample.table_rows.",
            )
        return build_dataset(spec, source, chunks, earlier=request.earlier)


def _load_sample(spec: Spec, source: Source, total: int, earlier: Reading | None) -> Dataset:
    id_column = next(iter(match_name(spec.id, source.names)), None) if spec.id else None
    share = spec.sample.table_rows / total
    every = chain.from_iterable(_parts(source, 0))
    chunks, rows = sample_chunks(every, share=share, seed=spec.seed, id_column=id_column)
    message = (
        f"The table has {total:,} rows, more than sample.table_rows. The fit and the profile use a "
        f"seeded sample of {len(rows):,}; every row is assigned."
    )
    source.findings.append(Finding(code="sampled_table", message=message))
    dataset = build_dataset(spec, source, chunks, earlier=earlier, positions=rows)
    return replace(dataset, partitions=[part for part, count in source.partitions.items() if count])


def _check_marks(reading: Reading, marks: dict[str, str]) -> None:
    for name, column in reading.columns.items():
        if column.decimal and marks.setdefault(name, column.decimal) != column.decimal:
            raise DataError(
                "not_a_number",
                f"{reading.source}: {quoted(name)} changes its decimal mark part of the way down. "
                "Write every number of the column one way, or set data.decimal.",
                columns=[[name]],
            )
