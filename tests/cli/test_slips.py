"""What the commands say to the slips of a first day."""

import pytest

from tests.commands import three_groups, write_study


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["approve", "run"], "needs --by and its value. See `coterie approve --help`."),
        (["explain", "run"], "`coterie explain` needs ID."),
        (["runs", "--stor", "x"], "See `coterie runs --help`."),
        (["runs"], "`coterie run` makes one"),
        (["verify", "nowhere"], "there is no such folder"),
        (["check", "shop.yml"], 'Did you mean "shop.yaml"?'),
        (["check", "elsewhere/study.yaml"], "`coterie init TABLE` writes a spec."),
    ],
)
def test_a_slip_is_told_what_to_do(cli, tmp_path, arguments, said):
    write_study(tmp_path)
    failed = cli(*arguments)
    assert failed.status == 2 and said in failed.err


def test_a_near_miss_for_a_run_folder_names_the_folder(cli, two_runs):
    newest = max(two_runs)
    for slip in (newest.name, newest / "result.json", newest.parent, newest.parent.parent):
        failed = cli("approve", slip, "--by", "Ada")
        assert failed.status == 2
        assert f"Did you mean coterie-runs/shop/runs/{newest.name}?" in failed.err


def test_a_run_that_is_approved_twice_does_not_replace_itself(cli, two_runs):
    cli("approve", two_runs[0], "--by", "Ada")
    assert "is live, as it was before." in cli("approve", two_runs[0], "--by", "Ada").out


def test_check_shows_the_id_and_a_listed_profile_as_used(cli, tmp_path):
    three_groups().assign(same=1).to_csv("shop.csv", index=False)
    (tmp_path / "shop.yaml").write_text("data: shop.csv\nprofile: [group]\n")
    shown = [line.split() for line in cli("check", "shop.yaml").out.splitlines()]
    assert ["profile", "group"] in shown and ["left", "out", "same:", "constant"] in shown
    assert ["id", three_groups().columns[0]] in shown


def test_a_large_limit_is_quoted_as_it_was_written(cli, tmp_path):
    spec = write_study(tmp_path, features={"spend": {"min": 1_234_567}})
    assert "below its min of 1234567" in cli("check", spec).err


def test_a_table_that_has_moved_on_is_named_as_the_cause(cli, server, tmp_path):
    folder = cli("run", write_study(tmp_path, keep_input=False), "--json").json["run_dir"]
    segment = cli("explain", folder, "x00000", "--json").json["segment"]
    three_groups()[1:].to_csv("shop.csv", index=False)
    assert f"put in segment {segment}, is gone" in cli("explain", folder, "x00000").err
    assert "as it was then with --data" in cli("verify", folder, "--replay").out


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"algorithms": ["kmeans"]}, "algorithm_unsuitable"),
        ({"algorithms": ["pam"], "distance": "euclidean"}, "distance_needs_numbers"),
        ({"algorithms": ["pam"], "k": 50}, "k_impossible"),
    ],
)
def test_check_refuses_what_run_would_refuse_before_fitting(cli, tmp_path, settings, code):
    spec = write_study(tmp_path, features={"spend": {}, "group": "nominal"}, **settings)
    three_groups()[:40].to_csv("shop.csv", index=False)
    assert cli("check", spec, "--json").json["error"]["code"] == code
