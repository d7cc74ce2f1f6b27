"""The embedded Prefect API, which boots on another core while this process imports and reads."""

import os
import re
import secrets
import select
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from coterie import NO_TELEMETRY
from coterie.schemas.errors import SetupError
from coterie.schemas.home import home

SHUTDOWN_SECONDS = 15

SERVER_SETTINGS = {
    **NO_TELEMETRY,
    "PREFECT_SERVER_DATABASE_MIGRATE_ON_START": "false",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
    "PREFECT_SERVER_UI_ENABLED": "false",
    # Nothing can set up an automation or watch events during one run.
    "PREFECT_SERVER_SERVICES_TRIGGERS_ENABLED": "false",
    "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_ENABLED": "false",
    "PREFECT_SERVER_EVENTS_STREAM_OUT_ENABLED": "false",
    # With small batches the recorder falls behind, and loses task runs when the API stops.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE": "5000",
    # What is left to write when the run ends keeps the caller waiting.
    "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
}


class LocalApi:
    """Starts the API at once; `url` waits for it."""

    def __init__(self, *, schedule: bool = False) -> None:
        self._home = home()
        database = self._home / f"prefect-{version('prefect')}.db"
        self.first_run = not database.exists()
        self.secret = f"coterie:{secrets.token_urlsafe(32)}"
        try:
            self._home.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._errors = tempfile.TemporaryFile("w+", dir=self._home)  # noqa: SIM115
        except OSError as error:
            raise self.failure(str(error)) from error
        # None of the user's Prefect settings apply: one of them may name their own database.
        inherited = {key: text for key, text in os.environ.items() if not key.startswith("PREFECT")}
        script = Path(__file__).with_name("api_server.py")
        self._process = subprocess.Popen(
            [sys.executable, "-P", script, database, *(["--schedule"] if schedule else [])],
            env={
                **inherited,
                **SERVER_SETTINGS,
                "PREFECT_HOME": str(self._home),
                "PREFECT_SERVER_API_AUTH_STRING": self.secret,
                "PREFECT_SERVER_DATABASE_CONNECTION_URL": f"sqlite+aiosqlite:///{database}",
            },
            cwd=self._home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            # Ctrl-C must not reach it before it has recorded the interrupted run.
            start_new_session=True,
        )

    def is_ready(self) -> bool:
        assert self._process.stdout is not None
        return bool(select.select([self._process.stdout], [], [], 0)[0])

    def url(self) -> str:
        assert self._process.stdout is not None
        port = self._process.stdout.readline()
        if not port:
            self._errors.seek(0)
            errors = re.findall(r"^[\w.]+(?:Error|Exception)\b.*", self._errors.read(), re.M)
            raise self.failure(errors[-1] if errors else "its process was stopped")
        return f"http://127.0.0.1:{int(port)}/api"

    def close(self) -> None:
        """Let the API write its history and stop. Closing twice is harmless."""
        if self._process.returncode is None:
            try:
                self._process.communicate(timeout=SHUTDOWN_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.communicate()
        self._errors.close()

    def failure(self, cause: str) -> SetupError:
        return SetupError(
            "prefect_api",
            f"The embedded Prefect API failed: {cause}. It keeps its history in {self._home}; "
            "check that folder's free space, delete it, or set COTERIE_HOME to another.",
        )
