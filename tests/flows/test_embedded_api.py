"""The API that runs when the user has no Prefect server."""

import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version

import httpx
import psutil
import pytest

from coterie.flows.runtime.local_api import LocalApi, home
from coterie.schemas.errors import SetupError
from tests.commands import PROJECT, in_new_process, wait_for, write_study
from tests.servers import free_port

# Python imports this module in the command and in the API's process. It allows and records
# loopback traffic, and records and blocks any other.
WATCH_SOCKETS = """
import os, sys
def hook(event, arguments):
    if event in ("socket.connect", "socket.bind", "socket.getaddrinfo"):
        address = arguments[:2] if event == "socket.getaddrinfo" else arguments[1]
        with open(os.environ["SOCKET_LOG"], "a") as log:
            print(event, *address[:2], file=log)
        if event != "socket.bind" and address[0] not in ("127.0.0.1", b"127.0.0.1"):
            raise OSError("blocked by the test")
sys.addaudithook(hook)
"""


def test_it_listens_on_loopback_and_needs_this_runs_secret():
    other = LocalApi()
    other.close()
    before = psutil.Process().children()
    with closing(LocalApi()) as api:
        url = f"{api.url()}/flow_runs/count"
        (process,) = set(psutil.Process().children()) - set(before)
        assert [connection.laddr.ip for connection in process.net_connections()] == ["127.0.0.1"]
        assert api.secret not in " ".join(process.cmdline())
        statuses = [
            httpx.post(url, auth=secret and tuple(secret.split(":")), trust_env=False).status_code
            for secret in (None, other.secret, api.secret)
        ]
    assert statuses == [401, 401, 200]
    assert not process.is_running()


def test_a_run_is_silent_keeps_its_whole_history_and_stays_on_loopback(tmp_path, server):
    spec = write_study(tmp_path, name="embedded", report={})
    assert in_new_process("run", spec, cwd=tmp_path).status == 0
    on_server = server.flow_runs("embedded")[0]

    (tmp_path / "sitecustomize.py").write_text(WATCH_SOCKETS)
    proxy = free_port()
    ours = ("PREFECT_API_URL", "DO_NOT_TRACK", "CI", "NO_PROXY")
    environment = {
        **{name: text for name, text in os.environ.items() if name.upper() not in ours},
        "PYTHONPATH": str(tmp_path),
        "SOCKET_LOG": str(tmp_path / "sockets"),
        "http_proxy": f"http://127.0.0.1:{proxy}",
        "PREFECT_SERVER_ANALYTICS_ENABLED": "true",
        "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{tmp_path}/theirs.db",
    }
    done = in_new_process("run", spec, cwd=tmp_path, env=environment)
    assert done.status == 0
    notices = re.compile("^First run|needs the Pango library")
    assert [line for line in done.err.splitlines() if not notices.search(line)] == []
    assert not (tmp_path / "theirs.db").exists()
    traffic = [line.split() for line in (tmp_path / "sockets").read_text().splitlines()]
    reached = {(host.strip("b'"), port) for event, host, port in traffic if event != "socket.bind"}
    assert len(reached) == 1 and reached.pop()[1] != str(proxy)
    assert {host.strip("b'") for _, host, _ in traffic} <= {"127.0.0.1", "::1"}

    with closing(sqlite3.connect(next(home().glob("*.db")))) as database:
        recorded = database.execute(
            "select t.name, t.state_name from task_run t join flow_run f on f.id = t.flow_run_id "
            "where f.name = 'study of embedded' and f.state_name = 'Completed'"
        ).fetchall()
    tasks = wait_for(lambda: server.finished_tasks(on_server))
    expected = [(task["name"], "Completed") for task in tasks]
    assert sorted(recorded) == sorted(expected) and len(recorded) > 10


def test_the_users_profile_is_honoured(tmp_path, prefect_server):
    profiles = f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{prefect_server.url}"\n'
    (tmp_path / "profiles.toml").write_text(profiles)
    environment = {**os.environ, "PREFECT_HOME": str(tmp_path)}
    spec = write_study(tmp_path, name="profiled")
    assert in_new_process("run", spec, cwd=tmp_path, env=environment).status == 0
    assert [run["state_name"] for run in prefect_server.flow_runs("profiled")] == ["Completed"]


def test_a_server_that_is_down_is_named(tmp_path):
    url = f"http://127.0.0.1:{free_port()}/api"
    environment = {**os.environ, "PREFECT_API_URL": url}
    failed = in_new_process("run", write_study(tmp_path), cwd=tmp_path, env=environment)
    assert failed.status == 3 and url in failed.err and "Traceback" not in failed.err


def test_a_damaged_history_is_named(tmp_path):
    (tmp_path / f"prefect-{version('prefect')}.db").write_text("not a database")
    environment = {**os.environ, "COTERIE_HOME": str(tmp_path)}
    failed = in_new_process("run", write_study(tmp_path), cwd=tmp_path, env=environment)
    assert failed.status == 3 and f"history in {tmp_path}" in failed.err
    assert "not a database" in failed.err and "no Python frame" not in failed.err


def test_a_start_up_error_is_quoted(tmp_path, monkeypatch):
    (tmp_path / "uvicorn.py").write_text(
        "import time; time.sleep(0.2); raise OSError('no sockets')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with closing(LocalApi()) as api, pytest.raises(SetupError, match="OSError: no sockets"):
        api.url()


def test_without_a_writable_home_a_private_temporary_one_serves(tmp_path):
    # Root may write anywhere, so a file stands where each folder would be made.
    copy = shutil.copytree(
        PROJECT / "coterie", tmp_path / "coterie", ignore=lambda *_: ["__pycache__"]
    )
    for blocked in (
        tmp_path / "home",
        *(f.with_name("__pycache__") for f in copy.rglob("__init__.py")),
    ):
        blocked.touch()
    environment = {"HOME": str(tmp_path / "home"), "TMPDIR": str(tmp_path)}
    script = "import coterie.analysis.warming; from coterie.schemas.home import home; print(home())"
    found = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    private = tmp_path / f"coterie-{os.getuid()}"
    assert found.decode().strip() == str(private) and private.stat().st_mode & 0o077 == 0


def test_an_unusable_home_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("COTERIE_HOME", str(tmp_path / "file"))
    with pytest.raises(SetupError, match="set COTERIE_HOME"):
        LocalApi()


@pytest.mark.parametrize("package", ["coterie.flows", "coterie.tasks"])
def test_telemetry_is_off_before_prefect_is_imported(package):
    script = (
        f"import os, sys, {package}; print(os.environ['DO_NOT_TRACK'], 'prefect' in sys.modules)"
    )
    environment = {**os.environ, "DO_NOT_TRACK": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment) == b"1 False\n"
