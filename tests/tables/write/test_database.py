"""Publishing to real databases."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import sqlalchemy

from coterie.schemas.errors import DataError, SetupError
from coterie.spec.delivery import Publish
from coterie.tables.read.database import reading_only
from coterie.tables.write import database, targets
from coterie.tables.write.files import read_assignments, write_table
from coterie.tables.write.ownership import Publications
from tests.tables import databases
from tests.tables.write import publications
from tests.tables.write.publications import LABEL, midway, publish

postgres, run_file = databases.postgres, publications.run_file
TARGET = Publish(url_env="WAREHOUSE_URL", table="live segments")
COUNT = 'select count(*), min(segment), max(segment) from "live segments"'
CREATE = (
    'create table "live segments" '
    '("KUNDE %%S" varchar(9), segment int, label text, margin real, flags text'
)


@pytest.fixture
def mysql(mysql_url, monkeypatch):
    """The tests' own statements use double quotes; the publisher's session is left as it is."""
    run = databases.runner(f"{mysql_url}?sql_mode=ANSI_QUOTES", monkeypatch)
    monkeypatch.setenv("WAREHOUSE_URL", f"{mysql_url}?autocommit=true")
    return run


@pytest.fixture(params=["sqlite", "postgres", "mysql"])
def sql(request, tmp_path, monkeypatch):
    if request.param == "sqlite":
        return databases.runner(f"sqlite:///{tmp_path}/db", monkeypatch)
    return request.getfixturevalue(request.param)


@pytest.fixture(params=["postgres", "mysql"])
def server(request):
    return request.getfixturevalue(request.param)


def test_publishing_replaces_the_rows_and_keeps_their_text(sql, run_file):
    publish(run_file(1, rows=10), TARGET)
    assert publish(run_file(2), TARGET) == "database table live segments"
    assert sorted(sql('select * from "live segments"')) == [
        (key, 2, LABEL, None, "") for key in ("007", "=1+1", "é")
    ]


def test_publishing_never_empties_some_other_table(sql, run_file):
    sql('create table "live segments" as select 5 as segment')
    with pytest.raises(DataError, match="left alone"):
        publish(run_file(1), TARGET)
    assert sql(COUNT) == [(1, 5, 5)]


def test_readers_see_the_old_rows_until_all_the_new_ones_are_in(sql, run_file):
    publish(old := run_file(1), TARGET)
    seen = []
    with targets.open_target(TARGET).staged(run_file(2, rows=50), Publications(files=[old])):
        seen += sql(COUNT)
    assert seen + sql(COUNT) == [(3, 1, 1), (50, 2, 2)]


def test_a_connection_lost_while_publishing_loses_nothing(postgres, run_file, monkeypatch):
    publish(run_file(1), TARGET)
    cut = "select pg_terminate_backend(pid, 5000) from pg_stat_activity where query ~ '^COPY'"
    midway(monkeypatch, lambda: postgres(cut), database)
    with pytest.raises(SetupError, match="connection") as lost:
        publish(run_file(2, rows=50), TARGET)
    assert "CONTEXT" not in str(lost.value)
    assert postgres(COUNT) == [(3, 1, 1)]
    publish(run_file(2, rows=50), TARGET)
    assert postgres(COUNT) == [(50, 2, 2)]


def test_two_publishers_at_once_leave_one_set_of_rows(sql, run_file):
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda path: publish(path, TARGET), [run_file(i, 5000) for i in (1, 2, 3)]))
    [(count, low, high)] = sql(COUNT)
    assert (count, low) == (5000, high)


def with_history(path):
    history = {"previous_segment": pd.array([None, 4, 5], "Int64"), "entered_on": "2026-01-31"}
    write_table(read_assignments(path).assign(**history, as_of="2026-02-28"), path)
    return path


def test_a_table_without_the_history_columns_gains_them_and_keeps_its_views(sql, run_file):
    publish(run_file(1), TARGET)
    sql('create view sizes as select segment, count(*) from "live segments" group by segment')
    publish(with_history(run_file(2)), TARGET)
    history = 'select count(previous_segment), min(entered_on), max(as_of) from "live segments"'
    assert list(map(str, sql(history)[0])) == ["2", "2026-01-31", "2026-02-28"]
    assert sql("select * from sizes") == [(2, 3)]
    sql("drop view sizes")
    publish(run_file(3), TARGET)
    assert sql(history) == [(0, None, None)]


def test_a_failure_to_write_the_log_leaves_the_old_rows_and_no_staging_table(sql, run_file):
    publish(old := run_file(1), TARGET)
    tables = sqlalchemy.inspect(sql.engine).get_table_names()
    staged = targets.open_target(TARGET).staged(run_file(2, rows=9), Publications(files=[old]))
    with pytest.raises(KeyboardInterrupt), staged:
        raise KeyboardInterrupt
    assert sql(COUNT) == [(3, 1, 1)]
    assert sqlalchemy.inspect(sql.engine).get_table_names() == tables


def test_a_constraint_is_tried_before_the_log_and_names_match_in_any_case(server, run_file):
    server(f"{CREATE}, check (segment < 2))")
    publish(old := run_file(1), TARGET)
    staged = targets.open_target(TARGET).staged(run_file(2), Publications(files=[old]))
    with pytest.raises(DataError, match="refused"), staged:
        pytest.fail("the log would be written")
    assert server(COUNT) == [(3, 1, 1)]


def test_an_account_that_may_only_change_rows_keeps_its_grants(server, run_file, monkeypatch):
    publish(run_file(1), TARGET)
    if server.engine.name == "mysql":
        server("create user clerk identified by 'pw'")
        server("grant create temporary tables on shop.* to clerk")
    else:
        server("create user clerk password 'pw'")
    server('grant select, insert, delete on "live segments" to clerk')
    url = server.engine.url.set(username="clerk", password="pw", query={})
    monkeypatch.setenv("WAREHOUSE_URL", url.render_as_string(hide_password=False))
    for segment in (2, 3):
        publish(with_history(run_file(segment)), TARGET)
    assert [row[1:] for row in server('select * from "live segments"')] == [
        (3, LABEL, None, "")
    ] * 3


def test_a_mysql_table_without_transactions_is_refused(mysql, run_file):
    mysql(f"{CREATE}) engine MyISAM")
    with pytest.raises(DataError, match="MyISAM, has no transactions.*Parquet"):
        publish(run_file(1), TARGET)
    assert mysql(COUNT) == [(0, None, None)]


def test_a_table_that_would_alter_a_label_is_refused(mysql, mysql_url, run_file, monkeypatch):
    mysql(f"{CREATE}) charset latin1")
    monkeypatch.setenv("WAREHOUSE_URL", f"{mysql_url}?sql_mode=NO_ENGINE_SUBSTITUTION")
    with pytest.raises(DataError, match=r"O'Brien, \? 5%.*utf8mb4"):
        publish(run_file(1), TARGET)
    assert mysql(COUNT) == [(0, None, None)]


@pytest.mark.parametrize("scheme", ["trino", "awsathena+rest", "clickhouse+native"])
def test_a_system_without_an_atomic_step_is_refused_before_connecting(scheme, monkeypatch):
    monkeypatch.setattr(database, "connect", lambda *_: pytest.fail("it connected"))
    with pytest.raises(DataError, match="Nothing was written. Publish a Parquet file"):
        database.TableTarget(f"{scheme}://", "segments").check(Publications(), "id")


def test_checking_or_reading_creates_no_sqlite_file(tmp_path):
    url = f"sqlite:///{tmp_path}/absent.db"
    database.TableTarget(url, "segments").check(Publications(), "id")
    with pytest.raises(DataError, match="no database file .*absent.db"), reading_only(url):
        pytest.fail("it connected")
    with pytest.raises(SetupError, match="unable to open"):
        database.TableTarget(f"sqlite:///{tmp_path}/no/db", "segments").check(Publications(), "id")
    assert not list(tmp_path.iterdir())


def test_a_check_names_what_the_account_lacks(postgres):
    postgres("create user guest password 'pw'")
    guest = postgres.engine.url.set(username="guest", password="pw")

    def check(url=guest):
        address = url.render_as_string(hide_password=False)
        database.TableTarget(address, "crm.Top 5%").check(Publications(), "id")

    table, columns = 'crm."Top 5%%"', "id text, segment int, label text, margin real, flags text"
    postgres("revoke temporary on database postgres from public")
    for problem, cure in [
        ("Grant it TEMPORARY", "grant temporary on database postgres to public"),
        ("schema does not exist", "create schema crm; grant usage on schema crm to guest"),
        ('CREATE on the schema "crm"', f"create table {table} ({columns})"),
        ("Grant it SELECT, INSERT, DELETE", f"grant select, insert on {table} to guest"),
        ("Grant it DELETE", f"grant delete on {table} to guest"),
    ]:
        with pytest.raises(DataError, match=problem):
            check()
        postgres(cure)
    check()
    with pytest.raises(DataError, match="read-only"):
        check(guest.set(query={"options": "-c default_transaction_read_only=on"}))
    postgres("drop schema crm cascade")
