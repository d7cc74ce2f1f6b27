"""Real studies and refreshes on a store in a bucket."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

import coterie
from coterie.api import verify
from coterie.schemas.errors import CoterieError
from coterie.store.study_store import StudyStore
from tests.commands import PROJECT, three_groups
from tests.flows.test_revise import revise
from tests.refresh.months import Shop, quiet
from tests.tables.events import logs


@dataclass
class BucketShop(Shop):
    url: str = ""

    @property
    def store(self):
        return self.url


@pytest.fixture(scope="module")
def local_shop(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("local"), {"name": "shop", "publish": "out.csv"})
    shop.open()
    return shop


@pytest.fixture
def shop(local_shop, s3, bucket, tmp_path):
    """A local store that has been copied to a bucket, and its project in another folder."""
    s3.upload(local_shop.store, bucket)
    shutil.copytree(local_shop.folder, tmp_path, dirs_exist_ok=True)
    shutil.rmtree(tmp_path / "coterie-runs")
    return BucketShop(tmp_path, local_shop.settings, bucket)


def test_every_command_takes_a_runs_url(cli, shop, bucket):
    listed = cli("runs", "--store", bucket, "--json").json["runs"]
    (live,) = [run["run_dir"] for run in listed if run["status"] == "live"]
    kept = shop.refresh(quiet(three_groups()))
    assert kept.decision == "kept" and kept.run_dir.startswith(f"{bucket}/shop/runs/")
    assert kept.published == f"{bucket}/shop/assignments.csv"
    commands = [
        ["check", "shop.yaml", "--store", bucket],
        ["assign", live, "shop.csv", "--out", "new.csv"],
        ["explain", f"{live}/", "x00000"],
        ["diff", live, kept.run_dir],
        ["export", kept.run_dir, "--sql", "duckdb", "--table", "t"],
        ["verify", kept.run_dir, "--replay"],
        ["approve", live, "--by", "Ada"],
        ["prune", "--older-than", "0 days", "--store", bucket],
        ["verify", bucket],
    ]
    assert [(c[0], done.err) for c in commands if (done := cli(*c)).status] == []
    assert "not a URL" in cli("assign", live, "shop.csv", "--out", f"{bucket}/new.csv").err
    assert coterie.load(live).profile["size"].tolist() == [120, 72, 48]
    assert f"Did you mean {live}?" in cli("approve", f"{live}/result.json", "--by", "Ada").err


def test_a_store_of_the_first_release_goes_on_in_a_bucket(s3, bucket):
    (log,) = (PROJECT / "tests/refresh/stores/0.1.0").rglob("log.jsonl")
    s3.upload(log.parents[1], bucket)
    (study_store,) = StudyStore.all_in(bucket)
    coterie.load(study_store.live().path).approve(by="Ada")
    assert study_store.storage.read("log.jsonl").startswith(log.read_bytes())
    assert verify(bucket).ok


def test_a_refresh_reads_no_rows_of_runs_long_past(s3, shop):
    past = [shop.refresh(quiet(three_groups(), seed)).run_dir for seed in range(1, 5)]
    s3.requests.clear()
    shop.refresh(quiet(three_groups(), 5))
    first = past[0].rpartition("/")[2]
    assert not [key for _, key in s3.requests if key.endswith(f"{first}/assignments.csv")]
    assert [verb for verb, key in s3.requests if key.endswith("input.parquet")] == ["PUT"]


def test_eight_approvals_and_refreshes_race(shop, bucket, tmp_path):
    shop.refresh(quiet(three_groups()))
    study_store = StudyStore.named(bucket, "shop")
    live = coterie.load(study_store.live().path)
    tables = [tmp_path / f"{seed}.csv" for seed in range(4)]
    for seed, table in enumerate(tables, 2):
        quiet(three_groups(), seed).to_csv(table, index=False)
    with ThreadPoolExecutor(8) as threads:
        refreshes = [threads.submit(shop.refresh, data=str(table)) for table in tables]
        approvals = [threads.submit(live.approve, by="Bo") for _ in range(4)]
    assert [refresh.result().decision for refresh in refreshes] == ["kept"] * 4
    entries = study_store.entries()
    assert {approval.result().entry.hash for approval in approvals} <= {e.hash for e in entries}
    assert [entry.by for entry in entries].count("Bo") == 4

    # Each refresh was decided on the log as it stood, and no loser's folder is left.
    for before, entry in zip(entries, entries[1:], strict=False):
        if entry.event == "kept":
            assert study_store.run(entry.run).manifest.log_head == before.hash
    assert set(study_store.run_ids()) == {entry.run for entry in entries}
    assert verify(bucket).ok and not study_store.unsent()
    assert (tmp_path / "out.csv").read_bytes() == study_store.published_file().read_bytes()


def test_a_logs_lapsed_customers_and_padded_ids_outlast_revisions(bucket, tmp_path):
    log = logs.shop(1000, 300)
    shop = BucketShop(tmp_path, {"id": None, "features": None, "k": 3}, bucket)
    first = coterie.load(shop.refresh(log.assign(customer=log["customer"].str[1:])).run_dir)
    renamed = revise(revise(first, split=1), labels={1: "Steady"})
    before, after = first.assignments, renamed.assignments
    assert after["customer"].equals(before["customer"]) and "007" in after["customer"].array
    is_untouched = before["segment"] != 1
    assert after["label"][is_untouched].equals(before["label"][is_untouched])
    assert "Lapsed" in after["label"].array and renamed.result.outcomes
    assert renamed.result.run.folder == renamed.path and verify(renamed.path, replay=True).ok
    with pytest.raises(CoterieError, match="the name of segment 0"):
        revise(first, labels={1: "lapsed"})
