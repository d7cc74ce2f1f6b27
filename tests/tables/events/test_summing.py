from datetime import date

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from coterie.api.starter import starter_spec
from coterie.schemas.errors import CoterieError
from coterie.spec.files import parse_spec
from coterie.tables.intake import load_later, open_log
from tests.tables.events.logs import EVENTS, assert_same, by_pandas, message, shop, summed

LOG = shop()


def lines(*rows):
    log = pd.DataFrame(rows, columns=["invoice", "customer", "date", "amount"])
    return log.astype({"date": "datetime64[s]"})


def test_a_log_worked_by_hand():
    log = lines(
        (1, "ann", "2025-03-31", 100),  # The last day before the window.
        (2, "ann", "2025-04-01", 10),
        (3, "ann", "2026-03-01", 20),
        (3, "ann", "2026-03-02", 5),  # The same order, a day later.
        (4, "ann", "2026-03-20", -8),
        (5, "bob", "2026-03-31", 7),
        (6, "bob", "2026-03-31", -30),
        (7, "cyd", "2024-01-01", 50),
        (8, None, "2026-01-01", 9),
        (9, "dee", "2026-04-01", 60),
    )
    dataset = summed(log, as_of="2026-03-31")
    assert dataset.ids.tolist() == ["ann", "bob"]
    assert dataset.frame.to_dict("list") == {
        "recency_days": [30, 0],
        "orders": [2, 1],
        "spend": [27, 0],
        "average_order": [13.5, 0],
        "tenure_days": [365, 0],
    }
    assert dataset.log.lapsed["customer"].tolist() == ["cyd"]
    counted = {"returns": "2 lines", "no_customer": "1 line", "after_as_of": "1 line"}
    for code, start in (counted | {"negative_spend": "For 1 customer"}).items():
        assert message(dataset, code).startswith(start)


@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(
            st.integers(1, 6),
            st.sampled_from(["a", "b", "c", None]),
            st.dates(date(2024, 1, 25), date(2024, 6, 5)),
            st.integers(-500, 2000).map(lambda cents: cents / 100),
        ),
        min_size=5,
        max_size=40,
    ),
    st.sampled_from(["2024-03-31", "2024-05-31", "2024-04-15"]),
    st.integers(1, 3),
    st.booleans(),
)
def test_any_log_is_summed_as_pandas_sums_it(rows, as_of, months, has_orders):
    log = lines(*rows).drop(columns=[] if has_orders else "invoice")
    assume((log["customer"].notna() & (log["date"] <= as_of) & (log["amount"] >= 0)).any())
    expected = by_pandas(log, as_of, months)
    assume(expected["orders"].any())
    events = EVENTS | {"order": "invoice" if has_orders else None, "repeats": "keep"}
    assert_same(summed(log, events | {"window": f"{months} months"}, as_of=as_of), expected)


def test_neither_row_order_nor_later_lines_change_anything():
    events = EVENTS | {"category": "department"}
    whole = summed(LOG, events, as_of="2026-06-30")
    cut = summed(LOG[LOG["date"] <= "2026-06-30"][::-1], events, as_of="2026-06-30")
    assert whole.frame.equals(cut.frame) and whole.ids.equals(cut.ids)
    assert (whole.digest, whole.log.days) == (cut.digest, cut.log.days)
    assert whole.log.lookback.later.equals(cut.log.lookback.later)
    assert whole.digest != summed(LOG, events, as_of="2026-07-01").digest


def test_the_defaults_of_a_log():
    spec = summed(LOG).spec
    assert list(spec.features) == ["recency_days", "orders", "spend"]
    assert spec.profile.columns == ["average_order", "tenure_days"]
    assert (spec.id, spec.profile.value, spec.k.min, spec.k.max) == ("customer", "spend", 4, 7)
    assert spec.as_of == LOG["date"].max().date()
    named = summed(LOG, features=["tenure_days", "orders"], k=3).spec
    assert (list(named.features), named.k.max) == (["tenure_days", "orders"], 3)
    assert list(summed(LOG, EVENTS | {"amount": None}).frame) == [
        "recency_days",
        "orders",
        "tenure_days",
    ]
    with pytest.raises(CoterieError, match='"department" is not among.*recency_days'):
        summed(LOG, features=["department"])


def test_shares_are_of_the_purchases_in_the_window():
    dataset = summed(LOG, EVENTS | {"category": "department"})
    start = LOG["date"].max() - pd.DateOffset(months=12)
    bought = LOG[(LOG["date"] > start) & (LOG["amount"] > 0)]
    sums = bought.pivot_table("amount", "customer", "department", "sum", fill_value=0)
    expected = sums.div(sums.sum(axis=1), axis=0).loc[dataset.ids]
    found = dataset.frame[["share_garden", "share_men_s_wear", "share_toys"]]
    np.testing.assert_allclose(found, expected)


def test_the_days_add_up_to_the_log():
    days = pd.DataFrame(summed(LOG).log.days.model_dump()).set_index("day")
    known = LOG.dropna()
    bought = known[known["amount"] >= 0].groupby("date")
    assert days["lines"].tolist() == LOG.groupby("date").size().tolist()
    assert days["orders"][days["orders"] > 0].tolist() == bought["invoice"].nunique().tolist()
    assert days["customers"].sum() == bought["customer"].nunique().sum()
    assert days["amount"].sum() == pytest.approx(known["amount"].sum())


def test_repeats_are_dropped_among_whole_orders_and_kept_among_items():
    orders = LOG.drop_duplicates("invoice")
    doubled = summed(pd.concat([orders, orders[:40]]))
    assert_same(doubled, by_pandas(orders))
    assert message(doubled, "repeated_lines").startswith("40 lines")
    items = pd.concat([LOG, LOG[:40]], ignore_index=True)
    assert_same(summed(items), by_pandas(items))
    assert_same(summed(items, EVENTS | {"repeats": "drop"}), by_pandas(LOG))
    # Another item at the same price is no repeat.
    others = pd.concat([LOG, LOG[:40].assign(department="Books")], ignore_index=True)
    assert_same(summed(others, EVENTS | {"repeats": "drop"}), by_pandas(others))


def test_skipped_lines_count_for_nothing():
    dataset = summed(LOG, EVENTS | {"skip": {"department": "toys"}}, as_of="2026-12-01")
    assert_same(dataset, by_pandas(LOG[LOG["department"] != "Toys"], "2026-12-01"))


def test_a_log_of_debits_is_warned_of():
    findings = summed(LOG.assign(amount=-LOG["amount"])).findings
    assert [f.code for f in findings if f.severity == "warning"] == ["returns"]


def test_a_slip_in_the_year_does_not_make_everyone_lapsed():
    slip = LOG.dropna()[:1].assign(date=pd.Timestamp("2062-01-05"))
    dataset = summed(pd.concat([LOG, slip]))
    assert_same(dataset, by_pandas(LOG))
    assert "2062-01-05" in message(dataset, "stray_dates")


def test_a_log_is_opened_once_and_no_date_is_inherited():
    fitted = summed(LOG, as_of="2026-01-31")
    with open_log(parse_spec({"events": EVENTS}), LOG) as log:
        for as_of in (date(2026, 2, 28), date(2025, 6, 30), None):
            later = load_later(fitted.spec, fitted.reading, log, as_of=as_of)
            assert_same(later, by_pandas(LOG, as_of))
    assert later.log.lookback.later.equals(summed(LOG).log.lookback.later)


@pytest.mark.parametrize(
    ("events", "settings", "problem"),
    [
        (EVENTS, {"as_of": "2020-01-01"}, "no order in the window up to 2020-01-01"),
        (EVENTS, {"as_of": "31/12/2026"}, "Write the year first"),
        (EVENTS, {"weight": "amount"}, '"amount" is not among the columns that the order log'),
        (EVENTS, {"labels": {3: "lapsed"}}, '"Lapsed" is the name of segment 0'),
        (EVENTS | {"window": "a while"}, {}, "as in 12 months"),
        (EVENTS | {"amount": "amout"}, {}, 'Did you mean "amount"'),
        (EVENTS | {"date": "department"}, {}, '"department" is not a date'),
        (EVENTS | {"amount": "department"}, {}, '"department" is not a number'),
        ({"custmer": "customer"}, {}, 'Did you mean "customer"'),
        ("orders", {}, "events should be keys with values"),
    ],
)
def test_bad_settings_are_named(events, settings, problem):
    with pytest.raises(CoterieError, match=problem):
        summed(LOG, events, **settings)


def test_real_logs_are_read_bare(shared_data):
    path = shared_data / "logs/online_retail_orders.csv.gz"
    names = {"customer_id": "customer", "invoice_date_only": "date", "order_revenue": "amount"}
    log = pd.read_csv(path, dtype={"customer_id": str}, parse_dates=["invoice_date_only"])
    assert_same(summed(path, None), by_pandas(log.rename(columns=names)))
    path = shared_data / "logs/cdnow.txt.gz"
    names = ["customer", "date", "cds", "amount"]
    log = pd.read_csv(path, sep=r"\s+", header=0, names=names, dtype={0: str}, parse_dates=[1])
    assert_same(summed(path, None), by_pandas(log))


def test_repeats_are_counted_by_day_a_part_at_a_time(monkeypatch):
    monkeypatch.setattr("coterie.tables.events.engines._HASHES_AT_ONCE", 400)
    log = pd.concat([LOG, LOG[:40], LOG[:7]])
    assert summed(log).log.days.repeats == log.duplicated().groupby(log["date"]).sum().tolist()


def test_init_fits_the_window_to_a_short_log_and_a_longer_one_is_warned_of(tmp_path):
    log = shop().query("date < '2025-04-01'")
    log.to_csv(path := tmp_path / "orders.csv", index=False)
    window = f"{(log['date'].max() - log['date'].min()).days + 1} days"
    assert f"window: {window}" in starter_spec(path, tmp_path)
    assert f"events.window: {window}" in message(summed(log), "short_log")
    fitted = summed(log, EVENTS | {"window": window})
    assert_same(fitted, by_pandas(log))
    assert "short_log" not in {finding.code for finding in fitted.findings}
