import hashlib
import json
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from coterie.schemas.audit import APPROVED, LogEntry
from coterie.schemas.errors import StoreError
from coterie.store.log import published_run
from coterie.store.run_folder import RunFolder
from coterie.store.study_store import StudyStore, folder_name
from tests.store import building


@pytest.fixture
def shop(tmp_path):
    return StudyStore.named(tmp_path, "shop")


def add_run(shop, run_id):
    return building.add_run(shop, run_id=run_id, text=f"id,segment\n{run_id},1\n")


def approve(shop, run_id, event=APPROVED):
    return building.publish_run(shop, shop.run(run_id), event=event)


@given(st.text(max_size=300), st.text(max_size=300))
def test_a_name_is_one_visible_folder_of_its_own(name, other):
    folder = folder_name(name)
    assert folder and folder[0] != "." and not set(folder) & set("/\\\0:")
    assert len(folder.encode()) <= 255
    assert (folder == folder_name(other)) == (name == other)


@pytest.mark.parametrize("name", ["..", "../../up", "/etc", "a/../../b", ".work", "C:\\x", ""])
def test_no_name_leads_out_of_the_store(tmp_path, name):
    assert StudyStore.named(tmp_path, name).path.resolve().parent == tmp_path


def test_the_manifest_holds_each_files_sha256(shop):
    run = add_run(shop, "a")
    files = {"assignments.csv": b"id,segment\na,1\n", "spec.yaml": run.storage.read("spec.yaml")}
    expected = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert RunFolder.open(run.path).manifest.files == expected


def test_an_abandoned_draft_leaves_nothing(shop):
    with pytest.raises(KeyboardInterrupt), shop.drafting("a") as draft:
        (draft / "assignments.csv").write_text("half")
        raise KeyboardInterrupt
    assert shop.runs() == []
    assert not (shop.path / ".work").exists()


def test_the_last_approval_is_live_and_published(shop):
    for run_id in "ab":
        add_run(shop, run_id)
    assert shop.live() is None
    for run_id in "aba":
        approve(shop, run_id)
        assert shop.live().id == run_id
        assert shop.published.read_text() == f"id,segment\n{run_id},1\n"


def test_other_events_publish_without_changing_the_live_run(shop):
    for run_id in "ab":
        add_run(shop, run_id)
    approve(shop, "a")
    approve(shop, "b", "kept")
    assert (shop.live().id, published_run(shop.entries())) == ("a", "b")


def test_the_log_only_grows_and_can_be_checked_without_coterie(shop):
    shop.record(LogEntry(event="note", by="Zoë", reason="line\nbreak\u2028"))
    first = shop.log_path.read_bytes()
    shop.record(LogEntry(event="note", by="Ada"))
    assert shop.log_path.read_bytes().startswith(first)
    previous = None
    for fields in map(json.loads, shop.log_path.read_bytes().splitlines()):
        stated = fields.pop("hash")
        assert fields["previous"] == previous
        assert hashlib.sha256(json.dumps(fields, sort_keys=True).encode()).hexdigest() == stated
        previous = stated


@pytest.mark.parametrize(
    "edit",
    [
        lambda lines: [lines[0], lines[1], lines[2].replace("Cy", "Eve")],
        lambda lines: [lines[0].replace("Ada", "Eve"), *lines[1:]],
        lambda lines: lines[1:],
        lambda lines: [lines[0], lines[2]],
        lambda lines: [lines[1], lines[0], lines[2]],
        lambda lines: [*lines, "[]"],
        lambda lines: [*lines[:2], lines[2][:40]],
    ],
)
def test_an_edited_log_is_refused_and_not_added_to(shop, edit):
    for person in ("Ada", "Bo", "Cy"):
        shop.record(LogEntry(event="note", by=person))
    shop.log_path.write_text("\n".join(edit(shop.log_path.read_text().splitlines())))
    with pytest.raises(StoreError, match=r"log\.jsonl:\d"):
        shop.record(LogEntry(event="note", by="Di"))


def test_writers_in_many_threads_lose_no_entry(shop):
    def write(person):
        for _ in range(5):
            shop.record(LogEntry(event="note", by=person))

    threads = [threading.Thread(target=write, args=(person,)) for person in "abcd"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(entry.by for entry in shop.entries()) == sorted("abcd" * 5)


def test_a_newer_log_is_refused_as_newer(shop):
    shop.record(LogEntry(event="note", by="Ada"))
    shop.log_path.write_text(shop.log_path.read_text().replace('version":1', 'version":2'))
    with pytest.raises(StoreError, match="version 2 is newer.*Upgrade coterie"):
        shop.entries()
