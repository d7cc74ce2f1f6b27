"""`coterie refresh` and `coterie.refresh` on a real Prefect server, and the report."""

import io
import json
import re
from pathlib import Path

import pytest
from pypdf import PdfReader

import coterie
from coterie.cli.refresh_text import refreshed
from tests.commands import three_groups, wait_for
from tests.refresh.months import Shop, quiet, segments, with_group

TODAY = quiet(three_groups())


def test_the_command_keeps_holds_and_is_overridden(server, cli, shop):
    shop.write(TODAY)
    kept = cli("refresh", "shop.yaml", "--json")
    assert (kept.status, kept.json["decision"]) == (0, "kept")
    assert kept.json["published"] == str(shop.published) and kept.json["reasons"]
    assert cli("verify", kept.json["run_dir"]).status == 0

    shop.write(TODAY[:100])
    held = cli("refresh", "shop.yaml")
    assert held.status == 1 and "100 rows, 58% fewer" in held.out and "--override" in held.out
    assert "0 came and 140 went" in held.out
    assert cli("refresh", "shop.yaml", "--override").status == 2
    released = cli("refresh", "shop.yaml", "--override", "--by", "Test", "--reason", "Sold")
    assert released.status == 0 and len(segments(shop.published)) == 100
    assert "Sold" in cli("runs").out


def test_prefect_hears_of_holds_and_proposals_but_not_of_cells(server, tmp_path):
    shop = Shop(tmp_path, {"name": "watched"})
    shop.open()
    spec, store = tmp_path / "shop.yaml", shop.store
    held = coterie.refresh(spec, store=store, data=TODAY.assign(spend="Jane Roe"))
    proposed = coterie.refresh(spec, store=store, data=with_group(TODAY, 32, 32))
    assert "Jane Roe" in held.reasons[0]

    def events():
        wanted = {"resource": {"id": ["coterie.segmentation.watched"]}, "order": "ASC"}
        found = server.post("events/filter", filter=wanted)["events"]
        return len(found) == 2 and found

    heard = wait_for(events)
    assert [e["event"] for e in heard] == ["coterie.refresh.held", "coterie.refresh.refit_proposed"]
    assert heard[0]["payload"]["columns"] == ["spend"]
    assert heard[1]["payload"]["run_dir"] == proposed.run_dir
    assert (heard[1]["payload"]["joined"], heard[1]["payload"]["left"]) == (33, 12)
    runs = server.flow_runs("refresh of watched")
    assert [run["state_name"] for run in runs] == ["Completed", "Held"]
    shown = [a for run in runs for a in server.of_run("artifacts", run)]
    assert any("Segment 4 is new" in a["data"] and a["key"] == "watched-refresh" for a in shown)
    logs = [server.of_run("logs", run) for run in runs]
    assert "Jane Roe" not in json.dumps([heard, runs, shown, logs])


def test_a_plain_run_takes_over_the_live_ids(server, cli, shop):
    frame = three_groups(900, seed=2)
    shop.write(frame[frame.groupby("group").cumcount() < 60 * (frame["group"] + 1)])
    run = cli("run", "shop.yaml", "--json").json
    assert [(s["id"], s["size"]) for s in run["segments"]] == [(1, 60), (2, 120), (3, 180)]
    assert cli("approve", run["run_dir"], "--by", "Test", "--json").json["warnings"] == []
    assert cli("verify", run["run_dir"], "--replay").status == 0


def test_approving_an_unmatched_run_says_that_its_ids_may_clash(cli, two_runs):
    first, second = two_runs
    assert "Warning" not in cli("approve", first, "--by", "Test").out
    assert "may now stand for other segments: 1, 2" in cli("approve", second, "--by", "Test").out
    assert "Warning" not in cli("approve", first, "--by", "Test").out


@pytest.mark.parametrize(
    ("frame", "first_page", "later"),
    [
        (TODAY, ["Kept", "240"], ["Drift by feature", "Sizes over time", "Of the 228 rows"]),
        (TODAY.assign(spend=TODAY["spend"] * 100), ["Held", '"spend" is about 100 times'], []),
        (TODAY[:0], ["Held", "empty table"], ["The approved schema"]),
        (
            with_group(TODAY, 32, 32),
            ["Refit proposed", "Segment 4 is new", "coterie approve"],
            ["Migration", "Joined since"],
        ),
    ],
)
def test_the_report_opens_with_the_decision(pango, shop, frame, first_page, later):
    shop.settings["report"] = {"title": "<b>Shop</b>"}
    outcome = shop.refresh(frame)
    html = Path(outcome.report).read_text(encoding="utf-8")
    assert "<b>Shop" not in html and "&lt;b&gt;Shop" in html
    reader = PdfReader(io.BytesIO(Path(outcome.refresh_dir, "report.pdf").read_bytes()))
    first, *rest = (" ".join(page.extract_text().split()) for page in reader.pages)
    assert all(text in first for text in first_page), first
    assert all(text in " ".join(rest) for text in later)
    assert reader.attachments["refresh.json"] == [
        Path(outcome.refresh_dir, "refresh.json").read_bytes()
    ]


def test_a_change_of_unit_is_given_in_plain_figures(shop):
    outcome = shop.refresh(TODAY.assign(spend=TODAY["spend"] * 10_000))
    assert re.search(r"about \d+,\d{3} times", refreshed(outcome))


def test_a_candidate_that_needs_an_override_says_so(tmp_path):
    proposed = refreshed(Shop(tmp_path, {"require": {"min_share": 0.9}}).refresh(three_groups()))
    assert "The candidate (" in proposed and "Objection: min_share" in proposed
    assert proposed.rstrip().endswith('--by NAME --override --reason "..."')


def test_a_missing_table_is_not_logged_as_a_breach_of_the_schema(server, cli, shop):
    assert cli("refresh", "shop.yaml", "--data", "absent.csv").status == 1
    assert "The table is missing, empty or unreadable" in cli("runs").out


def test_a_kept_refresh_has_the_result_of_its_live_run(cli, shop):
    kept = shop.refresh(TODAY)
    live = Path(kept.run_dir).with_name(kept.details.live)
    assert "Result: the same" in cli("diff", live, kept.run_dir).out
