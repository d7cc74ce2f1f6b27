import glob
import os
import shutil
import socket
import subprocess
import tempfile

import pytest

from coterie.operations.intake import load_dataset
from coterie.schemas.errors import CoterieError
from coterie.schemas.spec_file import parse_spec


@pytest.fixture
def save(tmp_path):
    def save(content, name="t.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(save):
    """The dataset of a file with this content, under these settings."""

    def read(content, data=None, **settings):
        return load_dataset(
            parse_spec({"data": {"path": save(content), **(data or {})}, **settings})
        )

    return read


@pytest.fixture
def refusal(read):
    def refusal(*arguments, **settings):
        with pytest.raises(CoterieError) as caught:
            read(*arguments, **settings)
        assert caught.value.exit_code == 2
        return str(caught.value)

    return refusal


@pytest.fixture(scope="session")
def postgres_url():
    """A PostgreSQL server of the tests' own, on loopback."""
    pytest.importorskip("psycopg")
    found = shutil.which("initdb") or max(glob.glob("/usr/lib/postgresql/*/bin/initdb"), default="")
    if not found:
        pytest.skip("PostgreSQL is not installed")
    # The server will not run as root.
    user = "postgres" if os.geteuid() == 0 else None
    with socket.socket() as probe, tempfile.TemporaryDirectory() as folder:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        with open(f"{folder}/password", "w") as file:
            file.write("s3cret/pw")
        if user:
            shutil.chown(folder, user)
            shutil.chown(file.name, user)

        def run(program, *arguments):
            command = [os.path.join(os.path.dirname(found), program), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        run("initdb", "-Uanalyst", "-Amd5", "--pwfile=password", "-EUTF8", "--no-locale", "-N")
        options = f"-h 127.0.0.1 -p {port} -k '' -F"
        run("pg_ctl", "start", "-w", "-l", "log", "-o", options)
        yield f"postgresql+psycopg://analyst:s3cret%2Fpw@127.0.0.1:{port}/postgres"
        run("pg_ctl", "stop", "-m", "immediate")
