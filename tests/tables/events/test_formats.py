"""One log, saved in every way, gives one customer table."""

import sqlite3
from decimal import Decimal

import duckdb
import pandas as pd
import pytest
import sqlalchemy

from coterie.runs.storing.inputs import write_input
from coterie.schemas.errors import CoterieError
from coterie.spec.files import parse_spec
from coterie.tables.events import cells
from coterie.tables.events.engines import with_steps
from coterie.tables.events.exported import SOURCE, source_steps
from coterie.tables.intake import load_dataset, load_later
from tests.tables.events.logs import EVENTS, assert_same, by_pandas, message, shop, summed

LOG = shop()
EXPECTED = by_pandas(LOG)
SHARES = EVENTS | {"category": "department"}
TIMES = LOG["date"] + pd.Timedelta("23:30:00")


def titled(path):
    path.write_text("Orders\nExported today\n\n" + LOG.to_csv(index=False) + ",,,,Total\n")


WRITERS = {
    "de.csv": lambda p: LOG.to_csv(p, index=False, sep=";", decimal=",", date_format="%d.%m.%Y"),
    "us.csv.gz": lambda p: LOG.assign(
        amount=LOG["amount"].map("${:,.2f}".format), date=TIMES
    ).to_csv(p, index=False, date_format="%m/%d/%y %I:%M %p"),
    "titled.csv": titled,
    "book.xlsx": lambda p: LOG.assign(date=TIMES).to_excel(p, index=False),
    "text.parquet": lambda p: LOG.astype({"date": str}).to_parquet(p),
    "zoned.parquet": lambda p: LOG.assign(date=TIMES.dt.tz_localize("America/Lima")).to_parquet(p),
    "folder": lambda p: LOG.to_parquet(p, partition_cols=["department"]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_is_read_bare(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert_same(summed(tmp_path / name, None), EXPECTED)


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_typed_parquet_is_scanned_in_place(zone, tmp_path, monkeypatch):
    through_stream = summed(LOG, SHARES)
    monkeypatch.delattr(cells.LogStream, "load")
    (folder := tmp_path / "it's [here]").mkdir()
    log = LOG.assign(date=TIMES.dt.tz_localize(zone))
    log[:500].to_parquet(folder / "a.parquet", index=False)
    log[500:].to_parquet(folder / "b.parquet", index=False)
    dataset = summed(folder, SHARES)
    assert_same(dataset, EXPECTED)
    assert dataset.digest == through_stream.digest


@pytest.fixture(params=["sqlite", "postgres"])
def database(request, tmp_path, monkeypatch):
    is_file = request.param == "sqlite"
    url = f"sqlite:///{tmp_path}/shop.db" if is_file else request.getfixturevalue("postgres_url")
    monkeypatch.setenv("SHOP", url)
    engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
    log = pd.concat([LOG, LOG[:9]]).assign(date=lambda t: t["date"] + pd.Timedelta("23:30:00"))
    log.to_sql("order_log", engine, index=False, if_exists="replace")
    return request.param, engine


def test_a_database_sums_its_own_log(database, monkeypatch):
    here = summed(pd.concat([LOG, LOG[:9]]), SHARES | {"repeats": "drop"})
    monkeypatch.delattr(cells.LogStream, "load")
    query = "WITH o AS (SELECT * FROM order_log) SELECT * FROM o WHERE 'a' LIKE '%' -- all"
    dataset = summed({"url_env": "SHOP", "query": query}, SHARES | {"repeats": "drop"})
    assert_same(dataset, EXPECTED)
    assert dataset.digest == here.digest and dataset.log.days == here.log.days


def test_a_profile_column_is_that_of_the_last_order(database, tmp_path):
    last = LOG.query("amount >= 0").sort_values(["date", "department"]).groupby("customer").last()
    LOG.to_parquet(tmp_path / "log.parquet")
    for table in (
        LOG,
        tmp_path / "log.parquet",
        {"url_env": "SHOP", "query": "SELECT * FROM order_log"},
    ):
        dataset = summed(table, profile=["department"])
        assert dataset.frame["department"].tolist() == last["department"][dataset.ids].tolist()
    write_input(dataset, tmp_path)
    kept = load_later(dataset.spec, dataset.reading, tmp_path / "input.parquet")
    assert kept.frame["department"].equals(dataset.frame["department"])
    with pytest.raises(CoterieError, match="under profile only"):
        summed(LOG, features=["spend", "department"])


def test_the_exported_steps_give_the_features(database):
    dialect, engine = database
    events = SHARES | {"repeats": "drop", "window": "1 month"}
    for as_of in (None, "2026-03-31"):
        dataset = summed(LOG, events, as_of=as_of, features=["recency_days", "spend", "share_toys"])
        steps = source_steps(dataset.spec, '"order_log"', dialect, as_of and dataset.spec.as_of)
        found = pd.read_sql(with_steps(steps, f"SELECT * FROM {SOURCE}"), engine, "customer")
        expected = dataset.frame[found.columns].set_axis(dataset.ids)
        pd.testing.assert_frame_equal(found.dropna().sort_index(), expected)
        assert len(found) == len(expected) + len(dataset.log.lapsed)


@pytest.mark.parametrize("database", ["postgres"], indirect=True)
@pytest.mark.parametrize("zone", [None, "Asia/Tokyo"])
@pytest.mark.parametrize("times", [TIMES, TIMES.dt.tz_localize("UTC")], ids=["plain", "zoned"])
def test_the_exported_days_do_not_depend_on_the_sessions_zone(database, zone, times):
    log, session = LOG.assign(date=times), "SET TIME ZONE 'Pacific/Auckland'"
    dataset = summed(log, EVENTS | {"time_zone": zone}, as_of="2026-03-31")

    def query(dialect):
        steps = source_steps(dataset.spec, "log", dialect, dataset.spec.as_of)
        return with_steps(steps, f"SELECT * FROM {SOURCE}")

    with database[1].connect() as postgres, duckdb.connect() as local:
        log.to_sql("log", postgres, index=False, if_exists="replace")
        postgres.exec_driver_sql(session)
        local.execute(session)
        for found in pd.read_sql(query("postgres"), postgres), local.sql(query("duckdb")).df():
            found = found.set_index("customer").dropna().sort_index()
            assert found.astype(float).equals(dataset.frame[found.columns].set_axis(found.index))


def test_the_exported_steps_take_dates_written_as_digits():
    log = LOG.assign(date=LOG["date"].dt.strftime("%Y%m%d").astype(int))
    dataset = summed(log)
    query = with_steps(source_steps(dataset.spec, "log", "duckdb"), f"FROM {SOURCE}")
    found = duckdb.sql(query).df().set_index("customer").dropna().sort_index()
    assert found.to_numpy(float).tolist() == dataset.frame[found.columns].to_numpy().tolist()


def test_a_database_of_texts_is_summed_here(tmp_path, monkeypatch):
    connection = sqlite3.connect(tmp_path / "shop.db")
    LOG.assign(date=LOG["date"].dt.strftime("%d/%m/%Y")).to_sql("o", connection, index=False)
    connection.close()
    monkeypatch.setenv("SHOP", f"sqlite:///{tmp_path}/shop.db")
    dataset = summed({"url_env": "SHOP", "query": "SELECT * FROM o"})
    assert_same(dataset, EXPECTED)
    assert "fetched" in message(dataset, "log_fetched")


def test_marks_and_dates_are_settled_by_the_whole_file(tmp_path, monkeypatch):
    early = "".join(f"{n % 50};01/02/2026;1.200\n" for n in range(150_000))
    (path := tmp_path / "log.csv").write_text(f"customer;date;amount\n{early}7;13/02/2026;1,5\n")
    dataset = summed(path, EVENTS | {"order": None})
    assert str(dataset.spec.as_of) == "2026-02-13" and dataset.spec.events.date_order == "day_first"
    assert dataset.frame["spend"].sum() == 150_000 * 1200 + 1.5


def test_a_few_unreadable_dates_are_counted(tmp_path):
    log = LOG.dropna().astype({"date": str})
    log.iloc[:3, log.columns.get_loc("date")] = ["soon", "2026-02-30", None]
    dataset = summed(log)
    assert_same(dataset, by_pandas(LOG.dropna()[3:]))
    assert message(dataset, "no_date").startswith("3 lines")


def test_ids_keep_their_zeros_and_lose_a_needless_point(save):
    text = "customer,date\n007,2026-01-01\n7.0,2026-01-02\n 7,2026-01-03\nNULL,2026-01-04\n"
    dataset = summed(save(text), {"customer": "customer", "date": "date"})
    assert dict(zip(dataset.ids, dataset.frame["orders"], strict=True)) == {"7": 2, "007": 1}


def test_another_currency_is_refused():
    fitted = summed(LOG.assign(amount=LOG["amount"].map("${}".format)))
    with pytest.raises(CoterieError, match='in "€", but the model was fitted on "\\$"'):
        load_later(fitted.spec, fitted.reading, LOG.assign(amount=LOG["amount"].map("{} €".format)))


def test_decimals_and_whole_number_ids_keep_their_values():
    log = LOG.dropna().assign(customer=lambda t: t["customer"].str[1:].astype(int))
    dataset = summed(log.assign(amount=log["amount"].astype(str).map(Decimal)), None)
    assert_same(dataset, by_pandas(log))


def test_mixed_currencies_and_a_shared_id_are_warned_of():
    log = shop(3000, 400).fillna({"customer": "0"})
    log["currency"] = log["department"].map({"Toys": "EUR"}).fillna("USD")
    log.loc[log["invoice"] % 5 == 0, "customer"] = "0"
    dataset = summed(log)
    assert "2 currencies" in message(dataset, "currencies") and message(dataset, "shared_id")
    spec = parse_spec({"data": {"missing": 0}, "events": EVENTS})
    assert_same(load_dataset(spec, log), by_pandas(log[log["customer"] != "0"], log["date"].max()))
