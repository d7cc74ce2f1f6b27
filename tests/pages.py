"""Running the code on a page of the docs."""

import os
import re
import subprocess

from tests.commands import BIN, PROJECT


def blocks(page, language):
    text = (PROJECT / "docs" / page).read_text(encoding="utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```", text, flags=re.M | re.S)
    assert found, f"{page} has no {language} block"
    return found


def environment():
    return {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"}


def shell(script, folder):
    """Run commands as a user would, stopping at the first that fails, and return their output."""
    done = subprocess.run(
        ["bash", "-euc", script], cwd=folder, env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
