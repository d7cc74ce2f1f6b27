"""A study of an order log, through every command that takes its run."""

import shutil

import duckdb
import numpy as np
import pandas as pd
import pytest

import coterie
from coterie.api import verify
from coterie.cli.study_text import studied
from coterie.runs.storing.inputs import kept_dataset
from tests.commands import PROJECT
from tests.conftest import using
from tests.tables.events.logs import by_pandas

PATH, AS_OF = PROJECT / "examples/orders.csv", "2026-08-31"
NAMES = {"customer_id": "customer", "order_date": "date", "order_id": "invoice"}
LOG = pd.read_csv(PATH, parse_dates=["order_date"])
QUICK = {"sensitivity": {"seeds": 1, "bootstrap": 5}, "select": {"gap_draws": 0}, "k": 4}


@pytest.fixture(scope="module")
def run(prefect_server, tmp_path_factory):
    report = {"formats": ["html"], "tsne": False}
    with using(prefect_server):
        store = tmp_path_factory.mktemp("log")
        return coterie.run(
            PATH, store=store, as_of=AS_OF, algorithms="kmeans", report=report, **QUICK
        )


def segments(assignments):
    return assignments.set_index("customer_id")["segment"].sort_index().to_dict()


def test_lapsed_customers_are_assigned_but_not_fitted(run):
    expected = by_pandas(LOG.rename(columns=NAMES), AS_OF)
    lapsed = run.assignments.query("segment == 0")
    assert set(lapsed["customer_id"]) == set(expected.index[expected["orders"] == 0])
    assert set(lapsed["label"]) == {"Lapsed"}
    rows = run.result.rows
    assert (rows.read, rows.used, rows.noise) == (len(expected), len(expected) - len(lapsed), 0)
    assert sum(segment.value_share for segment in run.result.segments) == pytest.approx(1)
    kept = pd.read_parquet(run.path / "input.parquet", columns=["customer_id", *expected])
    assert kept["customer_id"].tolist() == run.assignments["customer_id"].tolist()
    np.testing.assert_allclose(kept.iloc[:, 1:], expected.loc[kept["customer_id"]], atol=1e-6)


def test_the_summary_gives_each_segments_medians_and_the_lapsed(run):
    customers = by_pandas(LOG.rename(columns=NAMES), AS_OF)
    first = customers[customers.index.map(segments(run.assignments)) == 1]
    shown = {
        line.split()[0]: line.split()
        for line in studied(run.result, run.folder).split("\n")
        if line
    }
    medians = first[["recency_days", "orders", "spend"]].median()
    assert shown["1"][4:7] == [f"{median:,.0f}" for median in medians]
    assert shown["0"] == ["0", f"{(customers['orders'] == 0).sum():,}", "Lapsed"]


def test_the_report_follows_the_segments_for_a_quarter(run):
    outcomes = run.result.outcomes
    then = run.assign(LOG, as_of=outcomes.as_of).query("segment > 0").set_index("customer_id")
    later = LOG[(LOG["order_date"] > "2026-05-31") & (LOG["order_date"] <= AS_OF)]
    then["spend"] = later.groupby("customer_id")["amount"].sum().clip(lower=0)
    then["again"] = then.index.isin(later.query("amount >= 0")["customer_id"])
    groups = then.fillna({"spend": 0}).groupby("segment")
    found = [(g.id, g.size, g.ordered_again, g.mean_spend) for g in outcomes.segments.groups]
    expected = groups.agg(n=("again", "size"), again=("again", "mean"), spend=("spend", "mean"))
    np.testing.assert_allclose(found, expected.reset_index())
    page = run.report.read_text()
    assert "Do the segments matter?" in page and "fitted later" in page and "Hibernating" in page
    assert kept_dataset(run.folder).log.lookback.later["spend"].sum() == pytest.approx(
        then["spend"].sum()
    )


def test_assign_takes_the_last_day_unless_told(run, cli):
    assert cli("assign", run.path, PATH, "--out", "then.csv", "--as-of", AS_OF).status == 0
    assert segments(pd.read_csv("then.csv")) == segments(run.assignments)
    assert len(run.assign(PATH)) == LOG["customer_id"].nunique() > len(run.assignments)


def test_explain_knows_a_lapsed_customer(run, cli):
    for line in (run.assignments.iloc[0], run.assignments.iloc[-1]):
        printed = cli("explain", run.path, line["customer_id"]).out
        assert f"is in segment {line['segment']}: {line['label']}" in printed


def test_the_export_sums_the_log(run, cli):
    shop = duckdb.connect()
    shop.register("orders", LOG)
    for option, expected in (
        ([], run.assignments),
        (["--as-of", "2026-12-31"], run.assign(LOG)),
    ):
        query = cli("export", run.path, "--sql", "duckdb", "--table", "orders", *option).out
        assert segments(shop.sql(query).df()) == segments(expected)


def test_the_run_is_repeated_from_its_input_and_from_the_log(run, cli, server):
    shutil.copy(run.path / "spec.yaml", "spec.yaml")
    again = cli("run", "spec.yaml", "--data", run.path / "input.parquet", "--json").json
    assert coterie.load(again["run_dir"]).assignments.equals(run.assignments)
    replayed = verify(run.path, replay=True, data=PATH)
    assert replayed.ok, replayed.problems
