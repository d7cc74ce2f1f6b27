"""Retention, and what the other commands say of a run that has been pruned or lost."""

import shutil
from datetime import timedelta

import pytest

import coterie
from coterie.flows.revise import revise
from coterie.runs.audit import pruning
from coterie.runs.audit.verifying import verify
from coterie.schemas.audit import LogEntry, now
from coterie.schemas.errors import CoterieError
from coterie.store.study_store import StudyStore
from tests.commands import three_groups
from tests.refresh.months import Shop, quiet
from tests.store.building import add_run, publish_run


@pytest.fixture
def shop(either_store):
    return StudyStore.named(either_store, "shop")


def prune(shop, age="0 days", needed=(), **options):
    options = {"by": "Ada", "dry_run": False, **options}
    needs = pruning.Needed(runs=lambda _: set(needed), snapshots=lambda _: set())
    return pruning.prune(shop.path.parent, age, needed=needs, **options)


def test_only_old_runs_that_nothing_needs_lose_their_rows(shop, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("coterie.store.study_store.now", lambda: now() - timedelta(days=800))
        old, needed, live, published, pending = (add_run(shop, [id]) for id in "abcde")
    young = add_run(shop)
    for run, event in (old, "approved"), (live, "approved"), (published, "kept"):
        publish_run(shop, run, event=event)
    shop.record(LogEntry(event="refit_proposed", by="x", details={"candidate": pending.id}))
    assert prune(shop, "27 months").removed == []
    planned = prune(shop, "24 months", [needed.id], dry_run=True)
    assert old.has("assignments.csv") and len(shop.entries()) == 4

    done = prune(shop, "24 months", [needed.id])
    assert done.removed == planned.removed and len(done.kept) == 4
    assert [run.id for run in shop.runs() if not run.has("assignments.csv")] == [old.id]
    assert old.storage.files() == ["manifest.json", "spec.yaml"] and young.has("assignments.csv")
    last = shop.entries()[-1]
    assert (last.event, last.details["files"]) == ("pruned", [f"{old.id}/assignments.csv"])

    shop.record(LogEntry(event="rejected", by="Bo", run=pending.id))
    assert [r.run_dir for r in prune(shop, "2 years", [needed.id]).removed] == [str(pending.path)]


def test_the_coming_years_refreshes_keep_the_snapshots_of_their_months(cli, tmp_path):
    shop, runs = StudyStore.named(tmp_path, "shop"), []
    for day in "2025-10-31", "2025-11-30", "2026-01-31", "2026-08-31", "2026-11-30":
        runs.append(add_run(shop, also=["snapshot.json"]))
        publish_run(shop, runs[-1], event="kept", as_of=day)
    done = cli("prune", "--older-than", "0 days", "--store", tmp_path)
    assert "Kept snapshot.json in 3 runs" in done.out
    assert [run.has("snapshot.json") for run in runs] == [False, True, True, True, True]
    assert [run.has("assignments.csv") for run in runs] == [False] * 4 + [True]
    cli("prune", "--older-than", "0 days", "--store", tmp_path, "--snapshots")
    assert [run.has("snapshot.json") for run in runs] == [False] * 4 + [True]
    assert verify(tmp_path).ok


def test_a_proposal_is_listed_and_spared_only_until_any_run_is_approved(cli, tmp_path):
    shop = StudyStore.named(tmp_path, "shop")
    candidate, other = add_run(shop), add_run(shop)
    shop.record(LogEntry(event="refit_proposed", by="x", details={"candidate": candidate.id}))

    def statuses():
        return [run["status"] for run in cli("runs", tmp_path, "--json").json["runs"]]

    assert statuses() == ["proposed", "stored"]
    publish_run(shop, other)
    assert statuses() == ["stored", "live"]
    assert [run.run_dir for run in prune(shop).removed] == [str(candidate.path)]


def test_verify_tells_a_pruned_file_from_a_lost_one(shop):
    pruned, lost = add_run(shop), add_run(shop)
    prune(shop, needed=[lost.id])
    assert verify(shop.path.parent).ok and "was pruned on" in verify(pruned.path).notes[0]
    lost.storage.remove("assignments.csv")
    pruned.storage.remove("spec.yaml")
    assert verify(shop.path.parent).problems == [
        f"{pruned.path}/spec.yaml: the file is missing.",
        f"{lost.path}/assignments.csv: the file is missing.",
    ]


def test_an_interrupted_prune_is_finished_without_a_second_line(shop):
    run = add_run(shop)
    shop.record(LogEntry(event="pruned", by="x", details={"files": [f"{run.id}/assignments.csv"]}))
    assert verify(run.path).ok
    prune(shop)
    assert not run.storage.exists("assignments.csv") and len(shop.entries()) == 1


def test_verify_on_a_store_notices_a_missing_run_or_manifest(shop):
    gone, headless, live = (add_run(shop) for _ in range(3))
    for run in gone, live:
        publish_run(shop, run)
    assert verify(shop.path.parent).ok
    shop.storage.remove_run(f"runs/{gone.id}")
    headless.storage.remove("manifest.json")
    assert verify(shop.path).problems == [
        f"{headless.path}: its manifest.json is missing.",
        f"{gone.path}: this run is missing, though line 1 of the log names it.",
    ]
    assert verify(live.path).ok


@pytest.mark.parametrize("age", ["24", "24m", "-1 days", "last year", "99999999999 years"])
def test_an_unclear_age_is_refused(tmp_path, age):
    with pytest.raises(CoterieError, match='such as "24 months"'):
        pruning.prune(tmp_path, age, by="Ada", dry_run=False, needed=pruning.Needed(set, set))


def test_after_pruning_the_schedule_goes_on_and_old_runs_say_what_is_gone(cli, tmp_path):
    shop = Shop(tmp_path, {})
    first = shop.open()
    shutil.copyfile("shop.csv", "first.csv")
    shop.settings["k"] = 2
    live = shop.approve(shop.refresh(three_groups())).run_dir
    for seed in 1, 2:
        shop.refresh(quiet(three_groups(), seed))
    unpruned = Shop(shutil.copytree(tmp_path, tmp_path / "copy"), shop.settings)

    done = cli("prune", "--older-than", "0 days")
    assert done.status == 0 and "as it is live" in done.out and cli("verify").status == 0
    left = [file.name for file in first.path.iterdir() if b"x00000" in file.read_bytes()]
    assert left == [] and not [*first.path.glob("*.parquet"), *first.path.glob("*.npz")]
    for command in (
        ["approve", first.path, "--by", "Ada"],
        ["explain", first.path, "x00000"],
        ["verify", first.path, "--replay"],
    ):
        assert cli(*command, "--json").json["error"]["code"] == "pruned"
    assert cli("diff", first.path, live, "--json").json["rows"] is None
    assert cli("explain", first.path, "x00000", "--data", "first.csv").status == 0
    assert cli("export", first.path, "--sql", "duckdb", "--table", "t").status == 0
    for change in {"k": 2}, {"labels": {1: "Big"}}:
        assert "`coterie prune` removed" in revise.fn(str(first.path), **change).message
    assert len(coterie.load(first.path).assign(three_groups())) == 240

    today = quiet(three_groups(), 3)
    after, expected = (each.refresh(today).details for each in (shop, unpruned))
    assert after.decision == expected.decision == "kept"
    assert (after.checks, after.migration) == (expected.checks, expected.migration)
    assert shop.published.read_bytes() == unpruned.published.read_bytes()
