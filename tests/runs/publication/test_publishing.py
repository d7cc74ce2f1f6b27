import shutil
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import fsspec
import pandas as pd
import pytest
import sqlalchemy

from coterie.runs.publication.publishing import finish_publishing, republish
from coterie.runs.publication.target_checks import check_target
from coterie.schemas.audit import APPROVED, LogEntry
from coterie.schemas.errors import DataError, SetupError
from coterie.spec.delivery import Publish
from coterie.spec.files import parse_spec
from coterie.store.study_store import StudyStore
from coterie.tables.write.files import read_assignments
from coterie.tables.write.targets import FileTarget
from tests.store.building import add_run, no_secrets, publish_run
from tests.store.s3 import keep_inside, s3_server


@pytest.fixture
def shop(tmp_path):
    return StudyStore.named(tmp_path / "store", "shop")


@pytest.fixture(params=["out.csv", "out.tsv", "out.parquet", "url", "table"])
def place(request, tmp_path, monkeypatch):
    if request.param == "table":
        monkeypatch.setenv("DB", f"sqlite:///{tmp_path}/db")
        return Publish(url_env="DB", table="live")
    if request.param == "url":
        return Publish(path=f"file://{tmp_path}/new/out.csv")
    return Publish(path=str(tmp_path / request.param))


@pytest.fixture
def target(place, tmp_path):
    class Target:
        file = Path((place.path or "").removeprefix("file://"))

        def sql(self, statement):
            with closing(sqlite3.connect(tmp_path / "db", isolation_level=None)) as connection:
                return connection.execute(statement).fetchall()

        def ids(self):
            if place.table:
                return [id for (id,) in self.sql("select id from live")]
            return read_assignments(self.file)["id"].tolist()

        def empty(self):
            self.sql("delete from live") if place.table else self.file.write_text("")

    return Target()


def check(study_store, place, data="shop.csv"):
    spec = parse_spec({"data": data}).model_copy(update={"publish": place})
    check_target(study_store, spec, "id", secrets=no_secrets)


def test_a_target_belongs_to_the_segmentation_that_filled_it(shop, place, target, tmp_path):
    other = StudyStore.named(tmp_path / "store", "other")
    check(other, place)
    publish_run(other, add_run(other, ["x"]))
    publish_run(shop, add_run(shop), place)
    with pytest.raises(DataError, match="did not publish"):
        check(other, place)
    with pytest.raises(DataError, match="did not publish"):
        publish_run(other, add_run(other), place)
    assert len(other.entries()) == 1 and target.ids() == ["a", "b"]
    publish_run(shop, add_run(shop, ["c"]), place)
    assert target.ids() == ["c"]


def test_a_target_stays_ours_when_its_run_is_deleted(shop, place, target):
    first, last = add_run(shop), add_run(shop, ["c"])
    for run in first, last:
        publish_run(shop, run, place, "kept")
    shutil.rmtree(last.path)
    assert shop.run_ids() == [first.id]
    target.empty()
    republish(shop, secrets=no_secrets)
    assert target.ids() == ["c"]
    publish_run(shop, add_run(shop, ["d"]), place)
    assert target.ids() == ["d"]


def test_publishing_again_refills_both_places_and_logs_nothing(shop, place, target):
    publish_run(shop, add_run(shop), place)
    target.empty()
    shop.published.unlink()
    republish(shop, secrets=no_secrets)
    assert target.ids() == read_assignments(shop.published)["id"].tolist() == ["a", "b"]
    assert len(shop.entries()) == 1


def test_what_cannot_be_logged_is_not_published(shop, place, target, monkeypatch):
    def fill_disk(*arguments, **options):
        raise OSError(28, "No space left on device")

    publish_run(shop, add_run(shop), place)
    unapproved = add_run(shop, ["c"])
    monkeypatch.setattr("coterie.store.study_store.StudyStore.record", fill_disk)
    with pytest.raises(SetupError, match="No space left"):
        publish_run(shop, unapproved, place)
    finish_publishing(shop, secrets=no_secrets)
    assert target.ids() == read_assignments(shop.published)["id"].tolist() == ["a", "b"]


@pytest.mark.parametrize("is_retried", [False, True])
def test_what_was_logged_is_sent_by_the_next_command(shop, tmp_path, monkeypatch, is_retried):
    @contextmanager
    def dropped(*arguments):
        yield
        raise SetupError("connection", "The connection dropped.")

    place, run = Publish(path=str(tmp_path / "out.csv")), add_run(shop)
    with monkeypatch.context() as patch, pytest.raises(SetupError, match="in the log, but"):
        patch.setattr(FileTarget, "staged", dropped)
        publish_run(shop, run, place)
    publish_run(shop, run, place) if is_retried else finish_publishing(shop, secrets=no_secrets)
    assert (tmp_path / "out.csv").read_bytes() == shop.published.read_bytes()
    assert len(shop.entries()) == 1 and not shop.unsent()


@pytest.mark.parametrize("name", ["crm.csv", "crm.parquet"])
@pytest.mark.parametrize(
    "content", [b"id,name\n1,Ada\n", b"id,name\n", b"\xff\x00" * 9, b"\nnotes"]
)
def test_an_unrelated_file_is_left_alone(shop, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match="left alone"):
        publish_run(shop, add_run(shop), Publish(path=str(tmp_path / name)))
    assert (tmp_path / name).read_bytes() == content
    assert shop.entries() == [] and not shop.published.exists()


@pytest.mark.parametrize("data", ["link", {"url_env": "TABLE"}])
def test_nothing_is_added_to_the_source_however_it_is_reached(shop, tmp_path, monkeypatch, data):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TABLE", f"file://{tmp_path}/parts")
    (tmp_path / "parts").mkdir()
    (tmp_path / "link").symlink_to("parts")
    with pytest.raises(DataError, match="overwrite the data"):
        check(shop, Publish(path="parts/out.parquet"), data)


def test_the_first_releases_files_and_targets_get_their_true_ids(shop, tmp_path):
    text = "id,segment,label,margin,flags\n'+44 77,1,Loyal,0.5,\n'=1+1,1,Loyal,0.5,\n"
    run, out = add_run(shop, text=text), tmp_path / "out.csv"
    shop.record(
        LogEntry(
            event=APPROVED, by="Ada", run=run.id, published=run.manifest.files["assignments.csv"]
        )
    )
    for file in shop.published, out:
        file.write_text(text)
    publish_run(shop, run, Publish(path=str(out)))
    assert out.read_text() == shop.published.read_text() == text.replace("'+", "+")
    assert shop.published_is_intact()


def test_a_table_with_its_own_types_and_erased_rows_is_still_ours(shop, postgres_url, monkeypatch):
    monkeypatch.setenv("DB", postgres_url)
    engine = sqlalchemy.create_engine(postgres_url, poolclass=sqlalchemy.NullPool)
    with engine.begin() as connection:
        connection.exec_driver_sql(
            "create table typed (flags text, id numeric(9, 2), segment smallint, label char(20),"
            " margin real)"
        )
    place = Publish(url_env="DB", table="typed")
    publish_run(shop, add_run(shop, ["007", "10", "3"]), place)
    with engine.begin() as connection:
        connection.exec_driver_sql("delete from typed where id = 3")
    publish_run(shop, add_run(shop, ["4"]), place)
    assert pd.read_sql("select id from typed", engine)["id"].tolist() == [4]


@pytest.fixture
def s3(monkeypatch):
    pytest.importorskip("s3fs")
    with s3_server() as server:
        keep_inside(monkeypatch, server)
        monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": server.endpoint})
        yield fsspec.filesystem("s3")


def test_a_bucket_is_written_to_but_never_created(shop, s3):
    s3.mkdir("exports")
    s3.pipe("exports/crm.csv", b"id,name\n1,Ada\n")
    for url, cause in {"s3://exprots/a/b.csv": "not found", "s3://exports/crm.csv": "left"}.items():
        with pytest.raises(DataError, match=cause):
            check(shop, Publish(path=url))
        with pytest.raises(DataError, match=cause):
            publish_run(shop, add_run(shop), Publish(path=url))
    for ids in "ab", "cd":
        publish_run(shop, add_run(shop, list(ids)), Publish(path="s3://exports/a/b.csv"))
    s3.invalidate_cache()
    assert "exprots" not in s3.ls("") and len(shop.entries()) == 2
    assert s3.find("exports") == ["exports/a/b.csv", "exports/crm.csv"]
    assert s3.cat("exports/a/b.csv") == shop.published.read_bytes()
