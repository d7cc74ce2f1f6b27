"""The command line. Each command imports what it needs, so that `--help` starts at once."""

import atexit
import gc
import json as json_format
import os
import signal
import sys
import traceback
from collections.abc import Sequence
from contextlib import redirect_stdout

from cyclopts import CycloptsError, MissingArgumentError

from coterie import GC_THRESHOLDS
from coterie.cli import applying, auditing, revising, scheduling, studying, terminal  # noqa: F401
from coterie.cli.app import BAD_INPUT, BROKEN, INTERRUPTED, Reply, app
from coterie.schemas.errors import CoterieError


def invoke(arguments: Sequence[str]) -> int:
    """Run a command, print its reply and return its exit status."""
    try:
        command, bound, _ = app.parse_args(list(arguments), exit_on_error=False, print_error=False)
        if command in (app.help_print, app.version_print):
            command(*bound.args, **bound.kwargs)
            return 0
        # Whatever a library prints must not end up inside the JSON document.
        with redirect_stdout(sys.stderr):
            reply = command(*bound.args, **bound.kwargs)
    except (Exception, KeyboardInterrupt) as error:
        code, problems, status = _failure(error)
        terminal.warn(problems)
        if "--json" not in arguments:
            return status
        details = {"code": code, "message": "\n".join(problems), "problems": problems}
        reply = Reply({"ok": False, "error": details}, status)
    is_text = isinstance(reply.content, str)
    print(reply.content if is_text else json_format.dumps(reply.content, indent=2), flush=True)
    return reply.status


def _failure(error: BaseException) -> tuple[str, list[str], int]:
    if isinstance(error, CoterieError):
        return error.code, error.problems, error.exit_code
    if isinstance(error, CycloptsError):
        command, problem = " ".join(["coterie", *(error.command_chain or ())]), str(error)
        if isinstance(error, MissingArgumentError) and error.argument:
            name = error.argument.name
            problem = f"`{command}` needs {name}{' and its value' * name.startswith('-')}."
        return "bad_command", [f"{problem} See `{command} --help`."], BAD_INPUT
    if isinstance(error, KeyboardInterrupt):
        return "interrupted", ["Interrupted. Nothing was left half-written."], INTERRUPTED
    if isinstance(error, MemoryError):
        return "out_of_memory", ["Out of memory. Use fewer rows or features."], BROKEN
    traceback.print_exception(error)
    return "bug", [f"This is a bug in coterie: {type(error).__name__}: {error}"], BROKEN


def main() -> None:
    ended: list[int] = []
    atexit.register(_leave, ended)  # The first to register runs last.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    # BLAS is held to one thread anyway, and its idle ones spin while NumPy and SciPy load.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(*GC_THRESHOLDS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        status = invoke(sys.argv[1:])
    except BrokenPipeError:
        sys.stdout = None  # The reader has seen enough, as with `| head`.
        status = 0
    ended.append(status)
    sys.exit(status)


def _leave(ended: list[int]) -> None:
    """Python would now free a million objects one by one, which the system does at once."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    if ended:
        os._exit(*ended)
