"""Times coterie's start-up, `assign`, Dask and the Python API, each as a whole process.

Usage: python benchmarks/stack.py [--rows 1000000] [start] [assign] [dask] [python]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

COTERIE = [sys.executable, "-m", "coterie"]
SMALL = 500
PANDAS = """
import pandas as pd, sys
table = pd.read_csv(sys.argv[1])
lines = table[["id"]].assign(segment=1, label="A segment's label", margin=table["x0"].round(3))
lines.assign(flags="").to_csv("pandas.csv", index=False)
"""
READ = "import coterie, pandas as pd, sys; table = pd.read_csv(sys.argv[1]); "


def write_table(rows):
    """Twelve numeric columns in five unequal groups."""
    rng = np.random.default_rng(0)
    centres = 1.6 * rng.normal(size=(5, 12))
    groups = rng.choice(5, rows, p=[0.35, 0.25, 0.2, 0.12, 0.08])
    table = pd.DataFrame((centres[groups] + rng.normal(size=(rows, 12))).round(4)).add_prefix("x")
    table.rename_axis("id").to_csv(f"{rows}.csv")


def measure(title, command, **variables):
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env={**os.environ, **variables})
    _, status, usage = os.wait4(process.pid, 0)
    wall, cpu = time.perf_counter() - started, usage.ru_utime + usage.ru_stime
    if status:
        sys.exit(f"{title} failed")
    print(f"| {title} | {wall:.1f} | {cpu:.1f} |", flush=True)


def time_start(sizes):
    run = [*COTERIE, "run", f"{SMALL}.csv"]
    measure("`--help`", [*COTERIE, "--help"])
    measure(f"`check`, {SMALL} rows", [*COTERIE, "check", f"{SMALL}.csv"])
    fresh = {"COTERIE_HOME": "first-home", "NUMBA_CACHE_DIR": os.path.abspath("first-kernels")}
    measure(f"`run`, {SMALL} rows, the very first", run, **fresh)
    measure(f"`run`, {SMALL} rows", run, **fresh)


def time_assign(sizes):
    run = min(Path("coterie-runs").glob("*/runs/*"))
    for rows in sizes:
        table = f"{rows}.csv"
        measure(f"`assign`, {rows:,} rows", [*COTERIE, "assign", run, table, "--out", "out.csv"])
        measure(f"pandas reads and writes {rows:,} rows", [sys.executable, "-c", PANDAS, table])


def time_dask(sizes):
    for rows in sizes:
        for runner, setting in (("threads", ""), ("Dask", "compute: {dask: local}")):
            Path("spec.yaml").write_text(f"data: {rows}.csv\n{setting}")
            measure(f"`run` on {runner}, {rows:,} rows", [*COTERIE, "run", "spec.yaml"])


def time_python(sizes):
    for rows in sizes:
        for call in ("coterie.run(table)", "coterie.Segmenter().fit(table)"):
            measure(f"`{call}`, {rows:,} rows", [sys.executable, "-c", READ + call, f"{rows}.csv"])


PARTS = {"start": time_start, "assign": time_assign, "dask": time_dask, "python": time_python}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rows", type=int, default=1_000_000, help="the large table's rows")
    arguments = parser.parse_args()
    sizes = (SMALL, arguments.rows)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for rows in sizes:
            write_table(rows)
        subprocess.run([*COTERIE, "run", f"{SMALL}.csv"], stdout=subprocess.DEVNULL, check=True)
        print("| Process | Wall s | CPU s |\n|---|---|---|")
        for part in arguments.parts or PARTS:
            PARTS[part](sizes)


if __name__ == "__main__":
    main()
