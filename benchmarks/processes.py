"""Timing a whole Python process, and writing the table that it reads."""

import json
import os
import resource
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil
import pyarrow as pa
import pyarrow.csv


@dataclass
class Measured:
    seconds: float
    cpu_seconds: float
    gigabytes: float
    """The peak resident memory of the process and its children together."""
    output: bytes
    title: str = ""

    @property
    def answer(self):
        return json.loads(self.output)

    def __str__(self):
        return f"{self.seconds:.1f} s, {self.gigabytes:.2f} GB"


def measure(*arguments, **variables):
    """Run Python with these arguments and environment variables."""
    sys.stdout.flush()
    started, cpu_before, peak = time.perf_counter(), _children_cpu(), 0
    command = [sys.executable, *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.PIPE, env=os.environ | variables)
    done = threading.Event()

    def watch():
        nonlocal peak
        while not done.wait(0.1):
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    threading.Thread(target=watch, daemon=True).start()
    output = process.communicate()[0]
    done.set()
    if process.returncode:
        raise SystemExit(f"{arguments} ended with {process.returncode}: {output[-500:].decode()}")
    return Measured(time.perf_counter() - started, _children_cpu() - cpu_before, peak / 1e9, output)


def save(frame, folder):
    table = pa.Table.from_pandas(frame.round(4).rename_axis("id").reset_index())
    pyarrow.csv.write_csv(table, folder / "table.csv")
    return folder / "table.csv"


def _children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
