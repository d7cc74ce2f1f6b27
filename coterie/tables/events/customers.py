"""The customer table of an order log, as a Dataset."""

import hashlib
from dataclasses import replace
from datetime import date

import numpy as np
import pandas as pd
import pyarrow as pa

from coterie.schemas.dataset import Dataset, Reading
from coterie.schemas.errors import DataError, SpecError
from coterie.schemas.events import ORDERS, RECENCY, SPEND, Lookback, SummedLog, refuse_lapsed_label
from coterie.schemas.record import Finding
from coterie.schemas.text import listed, quoted
from coterie.spec.events import Events
from coterie.spec.method import KRange
from coterie.spec.settings import Spec
from coterie.spec.table import Data, Feature
from coterie.tables.events.findings import about_log
from coterie.tables.events.log import OrderLog
from coterie.tables.events.summing import customer_columns
from coterie.tables.infer.dataset import build_dataset
from coterie.tables.read.source import Source, as_text, join_chunks, match_name

# Fewer segments leave foresight unused, and more are seldom stable or given their own campaigns.
DEFAULT_K = KRange(min=4, max=7)
LOOKBACK = pd.DateOffset(months=3)


def sum_log(log: OrderLog, spec: Spec, as_of: date | None, earlier: Reading | None) -> Dataset:
    """The customers as of a date, by default the log's last. `earlier` marks a later table."""
    day = as_of or log.last_day
    events = spec.events if earlier and spec.events else log.events
    if spec.events:
        events = events.model_copy(update=spec.events.model_dump(include={"window", "categories"}))
    if events.category and events.categories is None:
        events = events.model_copy(update={"categories": log.main_categories(events, day)})
    customers = log.customers(events, day)
    if not (customers[ORDERS] > 0).any():
        raise DataError(
            "empty_window",
            f"{log.reading.source} has no order in the window up to {day}: its lines run from "
            f"{log.first_day} to {log.last_day}. Check the as-of date and events.window.",
        )
    _check_currency(log.reading, earlier)
    days = log.days_until(day)
    table = customers[customer_columns(events)]
    if log.profile:
        table = table.join(log.last_profile(events, day))
    findings = [*log.findings, *about_log(log, events, day, customers, is_default=not as_of)]
    source = Source(log.reading, [], iter(()), findings=findings)
    source.digest = _digest(table, f"{day} {days.model_dump_json()}")
    dataset = _dataset(spec, events, day, table, source, earlier)
    assert dataset.log is not None
    # A later table needs it too, as a refresh may fit a candidate on it.
    lookback = _look_back(log, events, day)
    summed = SummedLog(dataset.log.lapsed, log.last_day, as_of is not None, days, lookback)
    return replace(dataset, log=summed)


def read_summed(source: Source, spec: Spec, as_of: date | None, earlier: Reading | None) -> Dataset:
    """A customer table that was summed before, in which no orders mean a lapsed customer."""
    assert spec.events is not None and spec.events is not False
    wanted = [str(spec.events.customer or spec.id), *customer_columns(spec.events)]
    if absent := [name for name in wanted if name not in source.names]:
        problem = f"{source.reading.source} is a customer table without {listed(absent)}."
        raise DataError("missing_column", f"{problem} Give the log itself.", columns=[absent])
    profile = [name for name in spec.profile.names if name in source.names and name not in wanted]
    cells = join_chunks([chunk.select(wanted + profile) for chunk in source.chunks])
    table = pa.table(cells).to_pandas().set_index(wanted[0])
    table[wanted[1:]] = table[wanted[1:]].apply(pd.to_numeric).astype(float)
    events = spec.events.model_copy(update={"customer": wanted[0]})
    message = "The table is already summed by customer, so no as-of date or window was applied."
    source.findings.append(Finding(code="already_summed", message=message))
    return _dataset(spec, events, as_of, table, source, earlier)


def _dataset(
    spec: Spec,
    events: Events,
    as_of: date | None,
    table: pd.DataFrame,
    source: Source,
    earlier: Reading | None,
) -> Dataset:
    spec = spec if earlier else _with_defaults(spec, events, list(table.columns))
    spec = spec.model_copy(update={"events": events, "as_of": as_of})
    table = table.rename_axis(spec.id).reset_index()
    is_active = table[ORDERS] > 0
    active = table[is_active]
    ids = active.iloc[:, 0]
    source = replace(
        source,
        names=list(table.columns),
        locate=lambda rows: [f"customer {quoted(ids.iloc[row])}" for row in rows],
    )
    cells = pa.Table.from_pandas(active, preserve_index=False)
    # These columns were computed, so nothing about how a file writes its cells applies to them.
    computed = spec.model_copy(update={"data": Data()})
    dataset = build_dataset(computed, source, [cells], earlier=earlier)
    hints = [f for f in dataset.findings[len(source.findings) :] if f.columns]
    columns = dataset.reading.columns | source.reading.columns
    return replace(
        dataset,
        spec=dataset.spec.model_copy(update={"data": spec.data}),
        reading=dataset.reading.model_copy(update={"columns": columns}),
        findings=[finding for finding in dataset.findings if finding not in hints],
        log=SummedLog(
            table.loc[~is_active, [spec.id, *customer_columns(events)]].reset_index(drop=True)
        ),
    )


def _with_defaults(spec: Spec, events: Events, available: list[str]) -> Spec:
    """`available` adds to the sums those of the log's own columns that are in the profile."""
    columns = customer_columns(events)
    named: dict[tuple[str, ...], str] = {("features", name): name for name in spec.features or ()}
    named |= {("profile", name): name for name in spec.profile.names}
    named |= {("weight",): spec.weight} if spec.weight else {}
    problems = [
        spec.origin.point(
            key,
            f"{quoted(name)} is not among the columns that the order log gives",
            f"They are {listed(columns, 20)}. The log's own columns can be listed under profile "
            "only. If the table is no log, set events: false.",
        )
        for key, name in named.items()
        if not match_name(name, available if key[0] == "profile" else columns)
    ]
    if problems:
        raise SpecError("missing_column", problems)
    refuse_lapsed_label(spec.labels.values())
    usual = {name: Feature() for name in (RECENCY, ORDERS, SPEND) if name in columns}
    features = {
        match_name(name, columns)[0]: f.model_copy(update={"type": f.implied_type or "numeric"})
        for name, f in (spec.features or usual).items()
    }
    own = [name for name in spec.profile.columns if not match_name(name, columns)]
    described = [name for name in (*columns, *own) if name not in features]
    value = spec.profile.value or (SPEND if events.amount else None)
    return spec.model_copy(
        update={
            "id": events.customer,
            "features": features,
            "profile": spec.profile.model_copy(update={"columns": described, "value": value}),
            "k": spec.k if "k" in spec.model_fields_set else DEFAULT_K,
        }
    )


def _look_back(log: OrderLog, events: Events, as_of: date) -> Lookback | None:
    """None unless the log has a quarter to look back from, and as much before that."""
    then = pd.Timestamp(as_of) - LOOKBACK
    if as_of > log.last_day + pd.Timedelta(days=7) or (then - LOOKBACK).date() < log.first_day:
        return None
    customers = log.customers(events, then.date())
    customers = customers.loc[customers[ORDERS] > 0, customer_columns(events)]
    later = log.later_orders(then.date(), as_of).reindex(customers.index, fill_value=0.0)
    later = later.clip(lower=0)[[ORDERS, SPEND] if events.amount else [ORDERS]]
    return Lookback(then.date(), customers.reset_index(drop=True), later.reset_index(drop=True))


def _check_currency(reading: Reading, earlier: Reading | None) -> None:
    was, now = (r and SPEND in r.columns and r.columns[SPEND].unit for r in (earlier, reading))
    if was and now and was != now:
        problem = f"the amounts are in {quoted(now)}, but the model was fitted on {quoted(was)}."
        raise DataError(
            "mixed_units", f"{reading.source}: {problem} Convert them.", columns=[[SPEND]]
        )


def _digest(table: pd.DataFrame, history: str) -> str:
    """Of what the log says up to its as-of date, so that later lines do not change it."""
    digest = hashlib.sha256(history.encode())
    ids = as_text(pa.array(table.index)).to_pandas()
    digest.update(ids.str.cat(sep="\n").encode())
    for _, column in table.items():
        if column.dtype == float:
            # NaN has many bit patterns, and so has 0.
            digest.update((np.nan_to_num(column.to_numpy(), nan=np.inf) + 0.0).tobytes())
        else:
            digest.update(column.astype("str").str.cat(sep="\n", na_rep="").encode())
    return digest.hexdigest()
