"""The commands, on real runs, in this process."""

import hashlib
import json
import shutil

import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

from coterie.spec.files import load_spec
from tests.commands import PROJECT, three_groups, visible_files, write_study
from tests.pages import blocks, shell


def test_run_writes_the_whole_folder_and_prints_its_result(cli, server, pango, tmp_path):
    done = cli("run", write_study(tmp_path, report={"formats": ["html", "pdf"]}), "--json")
    assert (done.status, done.err) == (0, "")
    printed = done.json
    folder = tmp_path / printed.pop("run_dir")
    assert printed == json.loads((folder / "result.json").read_text())
    manifest = json.loads((folder / "manifest.json").read_text())
    files = visible_files(folder)
    del files["manifest.json"]
    assert manifest["files"] == {n: hashlib.sha256(c).hexdigest() for n, c in files.items()}
    assert set(files) == {
        *("report.html", "report.pdf", "assignments.csv", "profile.csv"),
        *("result.json", "model.json", "snapshot.json", "spec.yaml"),
        *("input.parquet", "reading.json", "options.json", "figures.npz"),
    }
    assert manifest["spec_hash"] == manifest["files"]["spec.yaml"]
    assert manifest["data_hash"] == hashlib.sha256((tmp_path / "shop.csv").read_bytes()).hexdigest()
    assert manifest["id"].encode() in files["report.html"]
    assigned = pd.read_csv(folder / "assignments.csv")
    assert assigned["id"].tolist() == three_groups()["id"].tolist()
    assert adjusted_rand_score(three_groups()["group"], assigned["segment"]) == 1
    assert not list(tmp_path.glob("coterie-runs/*/assignments.csv")), "only approval publishes"


def test_the_command_on_page_one_repeats_the_run(cli, server, two_runs):
    command = json.loads((two_runs[0] / "result.json").read_text())["run"]["command"]
    again = cli(*command.split()[1:], "--json").json["run_dir"]
    difference = cli("diff", two_runs[0], again, "--json").json
    assert [change["key"] for change in difference["spec"]] == ["data.path"]
    assert (difference["result"], difference["rows"]["moved"]) == ([], 0)


def test_an_unmet_requirement_exits_1_and_needs_a_recorded_override(cli, server, tmp_path):
    done = cli("run", write_study(tmp_path, k=3, require={"min_share": 0.3}))
    assert done.status == 1 and "Unmet: " in done.out
    (folder,) = tmp_path.glob("coterie-runs/shop/runs/*")
    for extra in ([], ["--override"], ["--reason", "pilot"]):
        refused = cli("approve", folder, "--by", "Ada", *extra)
        assert refused.status == 2 and "--override --reason" in refused.err
    assert not (tmp_path / "coterie-runs/shop/assignments.csv").exists()
    entry = cli("approve", folder, "--by=Ada", "--override", "--reason=pilot", "--json").json[
        "entry"
    ]
    assert (entry["by"], entry["reason"], len(entry["overridden"])) == ("Ada", "pilot", 1)


def test_users_text_stays_text_in_the_terminal(cli, server, tmp_path):
    column = "[red]x[/red]"
    frame = three_groups().rename(columns={"spend": column})
    labels = {1: "\x1b[2J[bold]{{ x }}\nnext"}
    done = cli("run", write_study(tmp_path, frame, features=[column, "visits"], labels=labels))
    assert done.status == 0 and "\x1b" not in done.out
    assert column in done.out and r"\x1b[2J[bold]{{ x }}\nnext" in done.out


@pytest.mark.parametrize(
    "arguments",
    [
        ["run"],
        ["frobnicate"],
        ["run", "missing.csv"],
        ["run", "missing.yaml"],
        ["check", "missing.yaml"],
        ["init", "missing.csv"],
        ["approve", ".", "--by", "Ada"],
        ["verify", "nowhere"],
        ["runs", "--store", "nowhere"],
        ["assign", ".", "new.csv"],
    ],
)
def test_a_bad_command_exits_2_with_one_json_document(cli, server, tmp_path, arguments):
    failed = cli(*arguments, "--json")
    assert failed.status == 2 and failed.json["error"]["message"] in failed.err
    assert "Traceback" not in failed.err and not list(tmp_path.iterdir())
    assert cli(*arguments).out == ""


def test_a_bug_exits_3_and_keeps_its_traceback(cli, monkeypatch):
    monkeypatch.setattr("coterie.runs.audit.listing.history", lambda store: 1 / 0)
    failed = cli("runs", "--json")
    assert (failed.status, failed.json["error"]["code"]) == (3, "bug")
    assert "Traceback" in failed.err


def test_init_writes_a_spec_that_checks_and_never_overwrites(cli, tmp_path):
    three_groups().to_csv("shop.csv", index=False)
    assert cli("init", "shop.csv", "--out", "specs/a.yaml").status == 0
    assert load_spec("specs/a.yaml").data.path == str(tmp_path / "shop.csv")
    assert cli("check", "specs/a.yaml", "--json").json["rows"] == 240
    (tmp_path / "shop.yaml").write_text("mine")
    assert cli("init", "shop.csv", "--prefect").status == 2
    assert (tmp_path / "shop.yaml").read_text() == "mine"
    assert not (tmp_path / "prefect.yaml").exists()


def test_init_says_which_columns_of_a_log_it_took(cli):
    assert '"amount" as the amount' in cli("init", PROJECT / "examples/orders.csv").out


def test_check_lists_the_problems_of_spec_and_data_together(cli, tmp_path):
    spec = write_study(tmp_path, features={"spend": {"max": 25}, "visits": {}}, sed=1)
    failed = cli("check", spec, "--json")
    assert failed.status == 2 and len(failed.json["error"]["problems"]) == 2


def test_approving_publishes_and_approving_an_older_run_rolls_back(cli, two_runs, tmp_path):
    three, two = two_runs
    before = [visible_files(run) for run in two_runs]
    for run, replaced in ((three, None), (two, three.name), (three, two.name)):
        approval = cli("approve", run, "--by", "Ada", "--json").json
        assert approval["replaced"] == replaced
        assert (
            pd.read_csv(tmp_path / approval["published"])
            .iloc[:, :5]
            .equals(pd.read_csv(run / "assignments.csv"))
        )
    listed = cli("runs", "--json").json
    assert [(run["status"], run["published"]) for run in listed["runs"]] == [
        ("live", True),
        ("replaced", False),
    ]
    assert [list(entry["segments"]) for entry in listed["logs"]["shop"]] == [
        ["1", "2", "3"],
        ["1", "2"],
        ["1", "2", "3"],
    ]
    assert three.name in cli("runs").out
    assert [visible_files(run) for run in two_runs] == before


def test_approval_also_publishes_where_the_spec_says(cli, server, tmp_path):
    folder = cli("run", write_study(tmp_path, publish="out/live.parquet"), "--json").json["run_dir"]
    assert not (tmp_path / "out").exists()
    assert "live.parquet" in cli("approve", folder, "--by", "Ada").out
    assert len(pd.read_parquet("out/live.parquet")) == 240


@pytest.mark.parametrize("name", ["assignments.csv", "model.json", "spec.yaml", "manifest.json"])
def test_a_changed_file_fails_verification_and_approval(cli, two_runs, name):
    run = two_runs[0]
    assert cli("verify", run).status == 0
    (run / name).write_text((run / name).read_text().replace("0", "1", 1))
    failed = cli("verify", run, "--json")
    assert failed.status == 1 and name in failed.json["problems"][0]
    assert cli("approve", run, "--by", "Ada").status == 2


def test_one_damaged_run_hides_no_other(cli, two_runs):
    (two_runs[0] / "manifest.json").write_text("{")
    listed = cli("runs", "--json").json
    assert [run["id"] for run in listed["runs"]] == [two_runs[1].name]
    assert listed["damaged"] == [str(two_runs[0])] and "Damaged: " in cli("runs").out
    assert [cli("verify", run).status for run in two_runs] == [1, 0]


def test_verify_notices_missing_and_added_files(cli, two_runs):
    (two_runs[0] / "profile.csv").rename(two_runs[0] / "notes.txt")
    problems = cli("verify", two_runs[0], "--json").json["problems"]
    assert [problem.rpartition("/")[2] for problem in problems] == [
        "notes.txt: the run did not write this file.",
        "profile.csv: the file is missing.",
    ]


def test_the_log_exposes_a_run_whose_manifest_was_made_to_fit(cli, two_runs):
    run = two_runs[0]
    cli("approve", run, "--by", "Ada")
    (run / "profile.csv").write_bytes(b"edited")
    manifest = json.loads((run / "manifest.json").read_text())
    manifest["files"]["profile.csv"] = hashlib.sha256(b"edited").hexdigest()
    del manifest["hash"]
    manifest["hash"] = hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest()
    (run / "manifest.json").write_text(json.dumps(manifest))
    failed = cli("verify", run)
    assert failed.status == 1 and "not the one that was logged" in failed.out


@pytest.mark.parametrize(
    "name, edit",
    [
        ("log.jsonl", lambda text: text.replace("Ada", "Eve")),
        ("log.jsonl", lambda text: text.splitlines()[0]),
        ("log.jsonl", lambda text: ""),
        ("assignments.csv", lambda text: text + "x,1,,,\n"),
    ],
)
def test_verify_notices_an_edited_log_or_published_file(cli, two_runs, name, edit):
    for run in two_runs:
        cli("approve", run, "--by", "Ada")
    path = two_runs[0].parents[1] / name
    path.write_text(edit(path.read_text()))
    assert cli("verify", two_runs[0]).status == 1


def test_a_copied_run_assigns_and_verifies_but_cannot_be_approved(cli, two_runs, tmp_path):
    shutil.copytree(two_runs[0], "copy")
    three_groups().to_csv("new.csv", index=False)
    assert cli("assign", "copy", "new.csv", "--out", "out.csv").status == 0
    assert "no log" in cli("verify", "copy", "--json").json["notes"][0]
    assert cli("approve", "copy", "--by", "Ada", "--json").json["error"]["code"] == "not_in_store"


@pytest.mark.parametrize("name", ["model.json", "reading.json", "manifest.json"])
def test_a_newer_format_is_refused_as_newer(cli, two_runs, name):
    path = two_runs[0] / name
    path.write_text(json.dumps({**json.loads(path.read_text()), "schema_version": 9}))
    three_groups().to_csv("new.csv", index=False)
    failed = cli("assign", two_runs[0], "new.csv", "--out", "out.csv")
    assert failed.status == 2 and "version 9 is newer" in failed.err and "Upgrade" in failed.err


def test_without_its_input_a_replay_needs_the_table_as_it_was(cli, server, tmp_path):
    folder = cli("run", write_study(tmp_path, keep_input=False), "--json").json["run_dir"]
    store = visible_files(tmp_path / "coterie-runs")
    assert "all 240 rows in the same segments" in cli("verify", folder, "--replay").out

    (tmp_path / "shop.csv").rename("moved.csv")
    failed = cli("verify", folder, "--replay")
    assert failed.status == 1 and "--data" in failed.out
    assert cli("verify", folder, "--replay", "--data", "moved.csv").status == 0

    changed = three_groups()
    changed.loc[:4, "spend"] += 12
    changed.to_csv("shop.csv", index=False)
    failed = cli("verify", folder, "--replay")
    assert failed.status == 1 and "The data differs" in failed.out and "5 of 240" in failed.out
    assert visible_files(tmp_path / "coterie-runs") == store


def test_replay_names_a_library_of_another_version(cli, server, two_runs, monkeypatch):
    versions = json.loads((two_runs[0] / "manifest.json").read_text())["versions"]
    other = {**versions, "numpy": "9.0"}
    monkeypatch.setattr("coterie.runs.audit.replaying.installed_versions", lambda: other)
    assert (
        f"numpy differs: {versions['numpy']} then, 9.0 now"
        in cli("verify", two_runs[0], "--replay").out
    )


def test_diff_agrees_with_a_cross_table_of_the_two_files(cli, two_runs):
    found = cli("diff", *two_runs, "--json").json
    a, b = (pd.read_csv(run / "assignments.csv")["segment"] for run in two_runs)
    expected = pd.crosstab(a, b).stack()
    assert {(m["a"], m["b"]): m["rows"] for m in found["rows"]["moves"]} == dict(
        expected[expected > 0]
    )
    assert (found["rows"]["moved"], found["same_data"]) == ((a != b).sum(), True)
    assert {"key": "k.max", "a": 3, "b": 2} in found["spec"]
    assert "k.max: 3 -> 2" in cli("diff", *two_runs).out


def test_assign_gives_the_training_rows_their_segments_in_any_batch(cli, two_runs, monkeypatch):
    three_groups().to_csv("new.csv", index=False)
    tally = cli("assign", two_runs[0], "new.csv", "--out", "a/whole.csv", "--json").json
    assert [segment["size"] for segment in tally["segments"]] == [120, 72, 48]
    whole = pd.read_csv("a/whole.csv")
    pd.testing.assert_frame_equal(whole, pd.read_csv(two_runs[0] / "assignments.csv"))
    three_groups().iloc[[200]].to_parquet("one.parquet")
    assert cli("assign", two_runs[0], "one.parquet", "--out", "one_out.parquet").status == 0
    alone = pd.read_parquet("one_out.parquet").iloc[0]
    assert alone[["id", "segment"]].tolist() == whole.loc[200, ["id", "segment"]].tolist()


def test_a_bad_row_leaves_the_old_output_alone(cli, two_runs, tmp_path):
    frame = three_groups().astype({"spend": object})
    frame.loc[239, "spend"] = "lots"
    frame.to_csv("new.csv", index=False)
    (tmp_path / "out.csv").write_text("old")
    failed = cli("assign", two_runs[0], "new.csv", "--out", "out.csv")
    assert failed.status == 2 and "241" in failed.err
    assert (tmp_path / "out.csv").read_text() == "old"


def test_assign_overwrites_neither_its_input_nor_the_store(cli, two_runs, tmp_path):
    three_groups().to_csv("new.csv", index=False)
    cli("approve", two_runs[1], "--by", "Ada")
    before = visible_files(tmp_path)
    for out in (
        "new.csv",
        two_runs[1] / "assignments.csv",
        "coterie-runs/shop/assignments.csv",
        ".",
    ):
        assert cli("assign", two_runs[0], "new.csv", "--out", out).status == 2
    assert visible_files(tmp_path) == before


def test_assign_does_not_write_over_the_specs_published_file(cli, server, tmp_path):
    folder = cli("run", write_study(tmp_path, publish="live.csv"), "--json").json["run_dir"]
    refused = cli("assign", folder, "shop.csv", "--out", "live.csv")
    assert refused.status == 2 and "only `approve` and `refresh` publish" in refused.err


def test_explain_agrees_with_the_assignments(cli, two_runs):
    row = pd.read_csv(two_runs[0] / "assignments.csv").iloc[200]
    found = cli("explain", two_runs[0], row["id"], "--json").json
    assert (found["segment"], found["margin"]) == (
        row["segment"],
        pytest.approx(row["margin"], abs=1e-3),
    )
    assert "visits" in cli("explain", two_runs[0], row["id"]).out
    assert cli("explain", two_runs[0], "nobody", "--json").json["error"]["code"] == "unknown_id"


def test_explain_refuses_a_row_that_has_changed_since_the_run(cli, server, tmp_path):
    folder = cli("run", write_study(tmp_path, keep_input=False), "--json").json["run_dir"]
    three_groups().assign(spend=32.0).to_csv("shop.csv", index=False)
    failed = cli("explain", folder, "x00000")
    assert failed.status == 2 and "has changed" in failed.err
    assert cli("explain", folder, "x00000", "--data", "shop.csv", "--json").json["segment"] == 2


def test_export_prints_a_query_that_gives_the_same_segments(cli, two_runs):
    duckdb = pytest.importorskip("duckdb")
    pytest.importorskip("sqlglot")
    connection = duckdb.connect()
    connection.register("shop", three_groups())
    query = cli("export", two_runs[0], "--sql", "duckdb", "--table", "shop").out
    expected = pd.read_csv(two_runs[0] / "assignments.csv")
    assert dict(connection.sql(query).fetchall()) == dict(
        zip(expected.id, expected.segment, strict=True)
    )


def test_the_pages_commands_lead_from_a_table_to_a_published_file(server, tmp_path):
    three_groups().drop(columns="group").to_csv(tmp_path / "customers.csv", index=False)
    assert "in the same segments" in shell(blocks("commands.md", "sh")[0], tmp_path)
    published = tmp_path / "coterie-runs/customers/assignments.csv"
    assert pd.read_csv(published).iloc[:, :5].equals(pd.read_csv(tmp_path / "segments.csv"))
