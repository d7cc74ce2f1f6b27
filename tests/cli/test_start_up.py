"""What each command may import, and what a terminal shows."""

import json
import os
import pty
import subprocess
import sys

import pytest

from tests.commands import COTERIE, three_groups, write_study

LIST_MODULES = """
import json, sys
from coterie.cli import invoke
status = max(map(invoke, json.loads(sys.argv[1])))
print(status, *{name.partition(".")[0] for name in sys.modules})
"""


def imported_by(*commands, cwd):
    script = [sys.executable, "-c", LIST_MODULES, json.dumps(commands, default=str)]
    last = subprocess.run(script, cwd=cwd, capture_output=True, text=True).stdout.splitlines()[-1]
    status, *modules = last.split()
    assert status == "0"
    return set(modules)


def test_help_imports_nothing_heavy(tmp_path):
    assert not imported_by(["--help"], cwd=tmp_path) & {"prefect", "numpy", "pandas", "pydantic"}


def test_commands_without_a_flow_never_import_prefect(tmp_path, two_runs):
    three_groups().to_csv(tmp_path / "new.csv", index=False)
    commands = [
        ["init", "new.csv", "--prefect"],
        ["check", write_study(tmp_path)],
        ["assign", two_runs[0], "new.csv", "--out", "out.csv"],
        ["approve", two_runs[0], "--by", "Ada"],
    ]
    assert "prefect" not in imported_by(*commands, cwd=tmp_path)


def test_a_terminal_shows_progress_and_then_the_reports_path(server, tmp_path):
    spec = write_study(tmp_path, report={"formats": ["html"]})
    screen, terminal = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "TTY_INTERACTIVE": "1"}
    process = subprocess.Popen(
        [*COTERIE, "run", spec], cwd=tmp_path, stdout=terminal, stderr=terminal, env=environment
    )
    os.close(terminal)
    shown = b""
    with pytest.raises(OSError), open(screen, "rb", buffering=0) as reader:
        while chunk := reader.read(65536):
            shown += chunk
        raise OSError  # Linux ends a terminal's output with an error, and macOS without.
    assert process.wait() == 0
    assert shown.index(b"Starting") < shown.index(b"Verdict") < shown.index(b"report.html")
