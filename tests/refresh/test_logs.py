"""Refreshes and backtests of an order log."""

import json
import shutil
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import coterie
from coterie.cli.refresh_text import refreshed
from coterie.flows.refresh import run_refresh
from coterie.schemas.audit import now
from coterie.spec.files import dump_yaml, parse_spec
from coterie.store.study_store import StudyStore

FITTED, TODAY = date(2023, 11, 30), date(2023, 12, 31)
SPEC = {
    "name": "orders",
    "events": {
        "customer": "customer",
        "date": "day",
        "amount": "amount",
        "order": "order",
        "window": "6 months",
    },
    "algorithms": ["kmeans"],
    "k": 4,
    "sensitivity": {"bootstrap": 5},
    "report": {"formats": [], "tsne": False},
}


def orders():
    """A shop that is shut at weekends and over Christmas, and thrice as busy before it."""
    rng, days = np.random.default_rng(0), pd.bdate_range("2023-01-02", "2024-03-31")
    days = days[(days < "2023-12-23") | (days > "2024-01-02")]
    days = days.repeat(rng.poisson(np.where(days.month == 12, 36, 12)))
    return pd.DataFrame(
        {
            "order": np.arange(len(days)),
            "customer": (rng.random(len(days)) ** 2 * 900).astype(int),
            "day": days,
            "amount": rng.lognormal(4, 0.8, len(days)).round(2),
        }
    )


LOG = orders().query("day <= '2023-12-31'")
IS_NEW, DAY = LOG["day"] > str(FITTED), LOG["day"].dt.strftime("%m-%d")
SOUND = {
    "as it is": LOG,
    "a few corrections": LOG.drop([40, 900]).assign(amount=LOG["amount"].mask(LOG.index == 7, 9e4)),
    "late orders": pd.concat([LOG, LOG[DAY == "11-30"].assign(order=lambda f: f["order"] + 10**6)]),
    "a few more guests": LOG.assign(customer=LOG["customer"].mask(IS_NEW & (LOG.index % 6 == 0))),
    "a public holiday": LOG[DAY != "12-08"],
    "the oldest month dropped": LOG[DAY >= "02-01"],
}
BROKEN = {
    "a week missing": (LOG[~DAY.between("12-04", "12-08")], "missing_days"),
    "old days missing": (LOG[~DAY.between("10-04", "10-05")], "missing_days"),
    "a day twice": (pd.concat([LOG, LOG[DAY == "12-05"]]), "doubled_days"),
    "a day twice, renumbered": (
        pd.concat([LOG, LOG[DAY == "12-05"].assign(order=lambda f: f["order"] + 10**6)]),
        "doubled_days",
    ),
    "old orders removed": (LOG[IS_NEW | (LOG.index % 20 > 0)], "rewritten"),
    "new orders in cents": (LOG.assign(amount=LOG["amount"] * (1 + 99 * IS_NEW)), "other_unit"),
    "another currency": (LOG.assign(amount=LOG["amount"] * 1.17), "other_unit"),
    "amounts lost": (
        LOG.assign(amount=LOG["amount"].mask(IS_NEW & (LOG.index % 3 == 0), 0)),
        "blanks",
    ),
    "customers lost": (
        LOG.assign(customer=LOG["customer"].mask(IS_NEW & (LOG.index % 2 == 0))),
        "blanks",
    ),
    "stopped": (LOG[DAY < "12-08"], "stopped_growing"),
}


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    store = StudyStore.named(tmp_path_factory.mktemp("orders"), "orders")
    outcome = run_refresh(parse_spec(SPEC), store, LOG[~IS_NEW], now())
    coterie.load(outcome.run_dir).approve(by="Test", override=True, reason="Any verdict will do")
    return store.path


@pytest.fixture
def refresh(opened, tmp_path):
    store = StudyStore.named(tmp_path, "orders")
    shutil.copytree(opened, store.path)

    def call(log, *, days_later=0, **settings):
        return run_refresh(parse_spec(SPEC | settings), store, log, now() + timedelta(days_later))

    return call


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_log_is_kept(refresh, name):
    outcome = refresh(SOUND[name], as_of=TODAY)
    assert outcome.decision == "kept", outcome.reasons


@pytest.mark.parametrize("name", BROKEN)
def test_a_broken_log_is_held_for_its_own_fault(refresh, name):
    outcome = refresh(BROKEN[name][0], as_of=TODAY)
    assert (outcome.decision, outcome.details.reasons[0].code) == ("held", BROKEN[name][1])


def test_a_hold_shows_the_days_at_fault(refresh):
    log = BROKEN["a week missing"][0]
    outcome = refresh(log, as_of=TODAY, report={"formats": ["html"]})
    recent = pd.date_range(end=TODAY, periods=91)
    lines = log["day"].value_counts().reindex(recent, fill_value=0).set_axis(recent.date)
    assert outcome.details.recent_lines == lines.to_dict()
    assert "each of its last 91 days" in Path(outcome.report).read_text(encoding="utf-8")


def test_the_spec_sets_how_many_days_may_be_missing(refresh):
    limits = {"hold": {"missing_days": 5}}
    assert refresh(BROKEN["a week missing"][0], as_of=TODAY, refresh=limits).decision == "kept"


def test_going_back_in_time_is_warned_of(refresh):
    found = [refresh(LOG, as_of=day).details.findings for day in (TODAY, "2023-12-15")]
    assert ["earlier_as_of" in {f.code for f in findings} for findings in found] == [False, True]


def test_an_unchanged_log_is_a_repeat_today_and_stale_next_month(refresh):
    assert refresh(LOG[~IS_NEW]).decision == "kept" and refresh(LOG[~IS_NEW]).repeated
    assert "stopped growing" in refresh(LOG[~IS_NEW], days_later=30).reasons[0]


def active(log, day):
    recent = log["day"].between(pd.Timestamp(day) - pd.DateOffset(months=6), str(day), "right")
    return log[recent].groupby("customer")["amount"].sum()


def test_new_lapsed_and_won_back_customers_are_counted_with_their_spend(refresh):
    outcome = refresh(LOG, as_of=TODAY)
    totals, printed = outcome.details.totals, refreshed(outcome)
    then, today, known = active(LOG, FITTED), active(LOG, TODAY), LOG["customer"][~IS_NEW]
    lapsed, arrived = (
        then.drop(today.index, errors="ignore"),
        today.drop(then.index, errors="ignore"),
    )
    back = arrived[arrived.index.isin(known)]
    assert (totals["lapsed"].rows, totals["won back"].rows) == (len(lapsed), len(back))
    assert f"of {len(then) - len(lapsed)} changed segment" in printed
    # As in the study, the shares are of the active customers.
    assert f"{outcome.details.history[-1].sizes[1] / len(today):.1%}" in printed
    assert totals["lapsed"].value_before == pytest.approx(lapsed.sum())
    assert totals["won back"].value == pytest.approx(back.sum())
    assert totals["new"].value == pytest.approx(arrived.sum() - back.sum())


def test_a_backtest_decides_as_the_schedule_and_touches_nothing(server, cli, tmp_path, refresh):
    log = orders().query("not ('2024-02-05' <= day <= '2024-02-09')")
    log.to_csv(tmp_path / "orders.csv", index=False)
    spec = SPEC | {"data": "orders.csv", "publish": "live.csv", "report": {"formats": ["html"]}}
    (tmp_path / "orders.yaml").write_text(dump_yaml(spec))
    done = cli("backtest", "orders.yaml", "--from", str(FITTED), "--json").json
    months = done["refreshes"]
    assert [(month["as_of"], month["decision"]) for month in months] == [
        ("2023-12-31", "kept"),
        ("2024-01-31", "kept"),
        ("2024-02-29", "held"),
    ]
    segments = [
        pd.read_csv(refresh(log, as_of=day).published, index_col=0)["segment"]
        for day in (FITTED, TODAY, "2024-01-31")
    ]
    a, b, c = (column for _, column in pd.concat(segments, axis=1).replace(0, np.nan).items())
    assert months[1]["sizes"] == json.loads(segments[2].value_counts().to_json())
    assert months[1]["moved"] == ((b - c).abs() > 0).sum()
    assert months[1]["bounced"] == (((b - c).abs() > 0) & (a == c)).sum() > 0
    assert "Days are missing" in Path(done["report"]).read_text(encoding="utf-8")
    assert not (tmp_path / "live.csv").exists() and not (tmp_path / "coterie-runs").exists()
    late = cli("backtest", "orders.yaml", "--from", "2024-03-20")
    assert late.status == 2 and "the log runs from 2023-01-02 to 2024-03-29" in late.err
