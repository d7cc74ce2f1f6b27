"""Stores that each release wrote stay usable."""

import shutil

import pandas as pd
import pytest

import coterie
from tests.refresh.make_store import LOG_SPEC, SPEC, STORES
from tests.refresh.months import quiet, segments


@pytest.fixture(params=sorted(path.name for path in STORES.iterdir()))
def release(request, tmp_path):
    shutil.copytree(STORES / request.param, tmp_path, dirs_exist_ok=True)
    return tmp_path


def test_every_run_is_listed_and_verified(cli, release):
    runs = cli("runs", "--store", "store", "--json").json["runs"]
    assert [run["kind"] for run in runs] == ["study", "refresh", "refresh", "study", "refresh"]
    assert [cli("verify", run["run_dir"]).status for run in runs] == [0] * 5
    assert cli("diff", runs[0]["run_dir"], runs[3]["run_dir"], "--json").json["rows"]["moved"] == 0


def test_the_live_model_assigns_as_it_did(cli, release):
    runs = cli("runs", "--store", "store", "--json").json["runs"]
    (live,) = (run["run_dir"] for run in runs if run["status"] == "live")
    assert cli("assign", live, "table.csv", "--out", "again.csv").status == 0
    assert segments("again.csv").equals(segments("store/shop/assignments.csv"))
    assert set(segments("again.csv")) == {1, 2, 3, 4}


def test_it_can_be_refreshed(server, release):
    today = quiet(pd.read_csv(release / "table.csv"), seed=2)
    outcome = coterie.refresh(today, store=release / "store", **SPEC)
    assert outcome.decision == "kept" and len(outcome.details.history) == 5
    swapped = today.rename(columns={"spend": "visits", "visits": "spend"})
    assert coterie.refresh(swapped, store=release / "store", **SPEC).decision == "held"


@pytest.mark.parametrize(
    "release", [p.parent.name for p in STORES.glob("*/log-store")], indirect=True
)
def test_a_logs_store_verifies_assigns_as_it_did_and_can_be_refreshed(server, cli, release):
    assert cli("verify", "log-store").status == 0
    study = cli("runs", "--store", "log-store", "--json").json["runs"][0]["run_dir"]
    november = "orders.parquet", "--as-of", "2025-11-30", "--out", "again.csv"
    assert cli("assign", study, *november).status == 0
    assert segments("again.csv").equals(segments("log-store/orders/assignments.csv"))
    outcome = coterie.refresh(pd.read_parquet("orders.parquet"), store="log-store", **LOG_SPEC)
    assert outcome.decision == "kept" and len(outcome.details.history) == 3
