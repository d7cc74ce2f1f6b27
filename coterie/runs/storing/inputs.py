"""`input.parquet`: the rows that a run used, kept so that it can be repeated and explained."""

from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from coterie.schemas.dataset import Dataset, Reading
from coterie.schemas.events import LogDays, Lookback, SummedLog
from coterie.spec.settings import Spec
from coterie.store.run_folder import INPUT, LOOKBACK, RunFolder
from coterie.tables.infer.column import synonyms
from coterie.tables.intake import load_later

_DAYS, _AS_OF, _LATER = b"coterie.days", b"coterie.as_of", "later_"


def write_input(dataset: Dataset, draft: Path) -> None:
    """Write the id and the typed columns, so that the run's spec reads the same values again."""
    columns: dict[Any, Any] = {str(dataset.ids.name): dataset.ids, **dict(dataset.frame.items())}
    for name, feature in (dataset.spec.features or {}).items():
        if feature.type == "asymmetric":
            present = feature.present or "1"
            levels = pd.Index(["1" if "0" in synonyms(present) else "0", present])
            codes = np.nan_to_num(dataset.frame[name], nan=-1).astype(int)
            columns[name] = pd.Series(pd.Categorical.from_codes(codes, levels))
    as_of = np.datetime64(dataset.spec.as_of, "D")
    for name in dataset.spec.dates:
        columns[name] = pa.array(as_of - dataset.frame[name].to_numpy().astype("m8[D]"))
    table = pa.table({str(name): pa.array(cells) for name, cells in columns.items()})
    if dataset.log:
        table = _with_log(table, dataset.log)
        _write_lookback(dataset.log.lookback, draft)
    levels_only = [column.name for column in table.schema if pa.types.is_dictionary(column.type)]
    pyarrow.parquet.write_table(table, draft / INPUT, use_dictionary=levels_only)


def kept_input(run: RunFolder) -> Path | None:
    """None for a hold, under `keep_input: false`, and for a run of release 0.1.0."""
    return run.file(INPUT) if INPUT in run.manifest.files else None


def reading_of_kept(spec: Spec, fitted: RunFolder) -> tuple[Spec, Reading]:
    """The spec and the reading with which to load kept rows."""
    # The file holds the ids even where they were row numbers, of which a sample has only some.
    own = spec.model_copy(update={"id": fitted.result().id_column})
    return own, fitted.reading().model_copy(update={"numbered": False})


def kept_dataset(run: RunFolder) -> Dataset | None:
    """The rows as the run had them, with what it knew of their log."""
    if not (kept := kept_input(run)):
        return None
    spec = run.spec()
    dataset = load_later(*reading_of_kept(spec, run.fitted()), kept, as_of=spec.as_of)
    if dataset.log:
        days = (pyarrow.parquet.read_schema(kept).metadata or {}).get(_DAYS)
        history = LogDays.model_validate_json(days) if days else None
        log = replace(dataset.log, days=history, lookback=_read_lookback(run))
        dataset = replace(dataset, log=replace(log, last_day=history.day[-1] if history else None))
    return replace(dataset, spec=spec, digest=run.manifest.data_hash)


def _with_log(table: pa.Table, log: SummedLog) -> pa.Table:
    """The lapsed customers follow the others, as they do in the assignments."""
    sums = pa.schema(column for column in table.schema if column.name in log.lapsed)
    lapsed = pa.Table.from_pandas(log.lapsed, sums, preserve_index=False)
    table = pa.concat_tables([table, lapsed], promote_options="default")
    return table.replace_schema_metadata({_DAYS: log.days.model_dump_json()} if log.days else None)


def _write_lookback(lookback: Lookback | None, draft: Path) -> None:
    """A log's customers a quarter earlier, without ids, so that a revision can follow them."""
    if lookback:
        table = pa.table(lookback.customers.join(lookback.later.add_prefix(_LATER)))
        table = table.replace_schema_metadata({_AS_OF: str(lookback.as_of)})
        pyarrow.parquet.write_table(table, draft / LOOKBACK)


def _read_lookback(run: RunFolder) -> Lookback | None:
    if LOOKBACK not in run.manifest.files:
        return None
    table = pyarrow.parquet.ParquetFile(run.file(LOOKBACK)).read()
    as_of, frame = date.fromisoformat(table.schema.metadata[_AS_OF].decode()), table.to_pandas()
    later = frame.filter(regex=f"^{_LATER}")
    named = later.rename(columns=lambda name: name.removeprefix(_LATER))
    return Lookback(as_of, frame.drop(columns=later.columns), named)
