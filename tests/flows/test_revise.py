"""Revising a stored study, and then using the new run as any other."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import coterie
from coterie.api import verify
from coterie.cli import invoke
from coterie.flows.revise import revise as flow
from coterie.schemas.errors import CoterieError
from coterie.store.study_store import StudyStore
from coterie.tasks.handover import Handover, handover
from tests.commands import Outcome, three_groups
from tests.refresh.make_store import STORES
from tests.refresh.months import Shop, quiet, segments, with_group


def revise(run, **request):
    """The flow's steps, without a Prefect API."""
    token = handover.set(given := Handover())
    try:
        flow.fn(str(run.path), **request)
    finally:
        handover.reset(token)
    if given.error:
        raise given.error
    return coterie.load(given.outcome.path)


def names(run):
    return {segment.id: segment.label for segment in run.result.segments}


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path, {"labels": {3: "Best"}})


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A live run of three segments, for tests that approve nothing."""
    return Shop(tmp_path_factory.mktemp("shop"), {"labels": {3: "Best"}}).open()


@pytest.mark.parametrize(
    "change", [{}, {"k": 2}, {"merge": [1, 2]}, {"split": 1}], ids=lambda c: next(iter(c), "names")
)
def test_a_revision_is_approved_refreshed_assigned_and_replayed(shop, change):
    first = shop.open()
    revised = revise(first, **change, labels={1: "=At risk"})
    assert revised.result.revision.parent == revised.folder.manifest.parent == first.folder.id
    assert names(revised)[1] == revised.profile["label"][0] == "=At risk"
    assert revised.approve(by="Test", override=True, reason="Test").warnings == []
    assigned = revised.assign(three_groups())
    assert (
        assigned[["segment", "label"]]
        .astype(str)
        .equals(revised.assignments[["segment", "label"]].astype(str))
    )
    replayed = verify(revised.path, replay=True)
    assert replayed.ok and "all 240 rows" in replayed.confirmed[-1]
    outcome = shop.refresh(quiet(three_groups()))
    assert outcome.decision == "kept"
    published = coterie.load(outcome.run_dir).assignments
    assert dict(zip(published["segment"], published["label"], strict=True)) == names(revised)


def test_untouched_segments_keep_rows_ids_and_names_and_no_id_comes_back(study):
    merged = revise(study, merge=[3, 2])
    assert segments(merged.path).equals(segments(study.path).replace(3, 2))
    assert names(merged)[1] == names(study)[1] and "Best" not in names(merged).values()
    assert "merged segments 2 and 3" in merged.result.revision.text
    again = revise(revise(merged, labels={1: "Small"}), split=2, labels={4: "Far"})
    assert segments(again.path).equals(segments(study.path).replace(3, 4))
    assert (names(again)[1], names(again)[4]) == ("Small", "Far")
    assert again.result.verdict == study.result.verdict == "separated"
    assert again.result.validation.silhouette == pytest.approx(study.result.validation.silhouette)
    assert merged.result.validation.silhouette < study.result.validation.silhouette


def test_a_weighted_split_names_the_part_with_the_new_id(tmp_path):
    frame = three_groups()
    frame["wt"] = frame["group"].map({0: 1, 1: 4, 2: 1})
    merged = revise(Shop(tmp_path, {"weight": "wt", "k": 3}).open(frame), merge=[1, 2])
    again = revise(merged, split=min(names(merged)), labels={4: "Heavy"})
    assert (again.assignments["label"] == "Heavy").equals(frame["group"] == 1)
    assert names(again)[4] == "Heavy"


def test_another_k_gives_the_segments_that_were_shown(study):
    run = study
    for k in (4, 2, 3):
        shown = next(option for option in run.result.options if option.k == k)
        parent, run = run, revise(run, k=k)
        found = sorted((segment.label, segment.size) for segment in run.result.segments)
        assert found == sorted((segment.label, segment.size) for segment in shown.segments)
        assert [(o.k, o.chosen) for o in run.result.options] == [(n, n == k) for n in (2, 3, 4)]
        assert (segments(run.path) == segments(parent.path)).mean() > 0.4
        for coarser, finer in zip(run.result.options, run.result.options[1:], strict=False):
            flows = pd.DataFrame([segment.rows_to_next for segment in coarser.segments])
            assert flows.sum().tolist() == [segment.size for segment in finer.segments]
    assert run.result.selection.curve == study.result.selection.curve != []
    assert "Best" in names(run).values() and max(names(run)) == 5


def test_new_names_copy_every_figure_and_fit_nothing(tmp_path, monkeypatch):
    first = Shop(tmp_path, {"report": {"formats": ["html"], "tsne": False}}).open()
    (tmp_path / "shop.csv").unlink()
    monkeypatch.setattr("coterie.flows.revise.segment", None)
    renamed = revise(first, labels={2: "<b>Steady"})
    changed = {"run", "revision", "segments", "options"}
    assert renamed.result.model_dump(exclude=changed) == first.result.model_dump(exclude=changed)
    assert renamed.assignments.drop(columns="label").equals(first.assignments.drop(columns="label"))
    before, after = first.report.read_text(), renamed.report.read_text()
    assert "&lt;b&gt;Steady" in after and after.count("<circle") == before.count("<circle")
    assert set(renamed.folder.manifest.files) == set(first.folder.manifest.files)
    assert verify(renamed.path).ok


@pytest.mark.parametrize(
    ("request_", "code", "words"),
    [
        ({}, "bad_command", "Say what to change"),
        ({"k": 2, "split": 1}, "bad_command", "one of"),
        ({"k": 9}, "k_not_stored", "k = 2, 3, 4"),
        ({"merge": [1, 1]}, "bad_command", "two or more"),
        ({"merge": [1, 7]}, "unknown_segment", '3 "Best"'),
        ({"merge": [1, 2, 3]}, "one_segment", "only one"),
        ({"merge": [1, 2], "labels": {1: "A", 2: "B"}}, "bad_command", "one name"),
        ({"split": 0}, "unknown_segment", "no segment 0"),
        ({"split": "first"}, "bad_command", "one segment id"),
        ({"labels": {4: "New"}}, "unknown_segment", "no segment 4"),
        ({"labels": {1: " "}}, "bad_command", "1 to 200 characters"),
        ({"labels": {1: "best "}}, "shared_label", "--merge 1,3"),
        ({"split": 1, "labels": {4: "Best"}}, "shared_label", "--merge 3,4"),
    ],
)
def test_a_bad_request_says_what_to_do_and_stores_nothing(study, request_, code, words):
    runs = set(study.path.parent.iterdir())
    with pytest.raises(CoterieError, match=words) as caught:
        revise(study, **request_)
    assert caught.value.code == code and set(study.path.parent.iterdir()) == runs


def test_a_revision_outlasts_later_months_and_a_new_group(shop):
    first, later = shop.open(), quiet(three_groups())
    shop.refresh(later)
    revised = revise(revise(first, merge=[1, 2]), labels={1: "Small", 3: "Top"})
    assert revised.approve(by="Test").warnings == []
    published = segments(shop.published)
    assert set(published.index) == set(later["id"])
    assert shop.refresh(later).decision == "kept" and segments(shop.published).equals(published)
    grown = coterie.load(shop.refresh(with_group(later, 20, 50)).run_dir)
    assert {1: "Small", 3: "Top"}.items() < names(grown).items() and max(names(grown)) == 4
    assert segments(grown.path)[later["id"]].equals(published)


@pytest.mark.parametrize("change", [{"merge": [1, 2]}, {"k": 2, "labels": {1: "Most"}}])
def test_a_revision_keeps_the_row_weights(shop, change):
    frame = three_groups().assign(wt=lambda table: 1 + 4 * table["group"])
    shop.settings["weight"] = "wt"
    revised = revise(shop.open(frame), **change)
    weights = frame.groupby(revised.assignments["segment"])["wt"].sum()
    assert [s.share for s in revised.result.segments] == pytest.approx(
        list(weights / weights.sum())
    )


def test_a_refresh_points_to_its_study(shop):
    first = shop.open()
    with pytest.raises(CoterieError, match=f"Revise the study that it used: .*{first.folder.id}"):
        coterie.load(shop.refresh(quiet(three_groups())).run_dir).revise(split=1)


def test_a_run_without_its_rows_needs_the_table_as_it_was(tmp_path):
    shop = Shop(tmp_path, {"keep_input": False})
    first = shop.open()
    three_groups().to_parquet(tmp_path / "then.parquet")
    shop.write(quiet(three_groups()))
    with pytest.raises(CoterieError, match=r"12 are new or in another segment.*--data"):
        revise(first, merge=[1, 2])
    merged = revise(first, merge=[1, 2], data=str(tmp_path / "then.parquet"))
    assert segments(merged.path).equals(segments(first.path).replace(2, 1))


def test_a_run_of_release_0_1_0_is_revised_with_its_table(tmp_path):
    shutil.copytree(STORES / "0.1.0", tmp_path, dirs_exist_ok=True)
    live = coterie.load(StudyStore.named(tmp_path / "store", "shop").live().path)
    with pytest.raises(CoterieError, match=r"0\.1\.0 kept only the chosen k"):
        revise(live, k=2)
    with pytest.raises(CoterieError, match=r"did not keep.*--data"):
        revise(live, split=1)
    table = pd.read_csv(tmp_path / "table.csv")
    assert live.assign(table)["margin"].equals(live.assignments["margin"])
    (tmp_path / "then.csv").write_text(table.to_csv(index=False))
    merged = revise(live, merge=[4, 1], labels={2: "Kept"}, data=str(tmp_path / "then.csv"))
    assert segments(merged.path).equals(segments(live.path).replace(4, 1))
    assert merged.approve(by="Test", override=True, reason="Test").warnings == []


def test_the_command(study, capsys):
    def command(*arguments):
        return Outcome(invoke(["revise", str(study.path), *arguments]), *capsys.readouterr())

    done = command("--merge", "1, 2", "--label", "2=A = B, C", "--label", "3=Top", "--json")
    assert [(s["id"], s["label"]) for s in done.json["segments"]] == [(1, "A = B, C"), (3, "Top")]
    assert done.status == 0 and Path(done.json["run_dir"]).is_dir()
    for arguments in (["--merge", "1-2"], ["--label", "At risk"], ["--k", "many"]):
        assert command(*arguments, "--json").json["error"]["code"] == "bad_command"
