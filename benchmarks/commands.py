"""Every command and Python call, on a small and a large input: python -m benchmarks.commands

Each is timed as a whole process, beside what a user would do instead or else beside a study.
"""

import argparse
import json
import os
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np

from benchmarks.order_logs import write_log
from benchmarks.processes import measure, save
from benchmarks.simulated import overlapping

SMALL = 500
LINES_PER_ROW = 40
READ = "import pandas as pd; table = pd.read_csv('table.csv'); "
PANDAS_ASSIGNS = READ + (
    "table[['id']].assign(segment=1, label='A segment', margin=table['x1'].round(3), flags='')"
    ".to_csv('pandas.csv', index=False)"
)
SCIKIT_LEARN = READ + (
    "from sklearn.cluster import KMeans; from sklearn.metrics import silhouette_score; "
    "x = table.drop(columns='id'); x = ((x - x.mean()) / x.std()).to_numpy(); "
    "[silhouette_score(x, KMeans(k, n_init=10).fit_predict(x), sample_size=3000) "
    "for k in range(2, 11)]"
)


def timed(title, *arguments, beside=None, **variables):
    measured = measure(*arguments, **variables)
    measured.title = title
    ratio = f"{measured.seconds / beside.seconds:.2f} × {beside.title}" if beside else ""
    print(f"| {title} | {measured.seconds:.1f} | {measured.cpu_seconds:.1f} | {ratio} |")
    return measured


def command(title, *arguments, **options):
    return timed(title, "-m", "coterie", *arguments, "--json", **options)


def start(rows):
    """`rows` plays no part: this is about an empty cache."""
    save(overlapping(SMALL)[0], Path())
    timed("`--help`", "-m", "coterie", "--help")
    empty = {"COTERIE_HOME": "home", "NUMBA_CACHE_DIR": os.path.abspath("kernels")}
    first = command("the first `run`", "run", "table.csv", **empty)
    command("the second", "run", "table.csv", beside=first, **empty)


def table(rows):
    frame = overlapping(rows, seed=7)[0]
    save(frame, Path())
    pandas = timed("pandas", "-c", PANDAS_ASSIGNS)
    command("`init`", "init", "table.csv", beside=pandas)
    command("`check`", "check", "table.yaml", beside=pandas)
    study = command("a study", "run", "table.yaml")
    run = study.answer["run_dir"]
    command("`assign`", "assign", run, "table.csv", "--out", "out.csv", beside=pandas)
    command("`explain`", "explain", run, "1", beside=pandas)
    command("`export`", "export", run, "--sql", "postgres", "--table", "customers")
    for change in ("--k 3", "--merge 1,2", "--split 1", "--label 1=Core"):
        revised = command(f"`revise {change}`", "revise", run, *change.split(), beside=study)
    command("`diff`", "diff", run, revised.answer["run_dir"], beside=study)
    command("`approve`", "approve", run, "--by", "Benchmark", "--override", "--reason", "Timing")
    save(frame + np.random.default_rng(0).normal(0, 0.2, frame.shape), Path())
    refresh = command("`refresh`", "refresh", "table.yaml", beside=study)
    assert refresh.answer["decision"] == "kept"
    command("`runs`", "runs")
    command("`verify`", "verify", "coterie-runs")
    command("`verify --replay`", "verify", run, "--replay", beside=study)
    command("`prune`", "prune", "--older-than", "1 days")


def log(rows):
    """A tenth as many customers as `rows`, but no fewer than a small table has."""
    write_log("orders.parquet", LINES_PER_ROW * max(rows // 10, SMALL))
    study = command("a study of a log", "run", "orders.parquet", "--as-of", "2026-11-30")
    run = study.answer["run_dir"]
    command("`assign`", "assign", run, "orders.parquet", "--out", "out.csv", beside=study)
    command("`approve`", "approve", run, "--by", "Benchmark")
    command("`refresh`", "refresh", "orders.parquet", beside=study)
    command("`backtest`", "backtest", "orders.parquet", "--from", "2025-12-31", beside=study)


def python(rows):
    save(overlapping(rows, seed=7)[0], Path())
    script = timed("k-means by silhouette", "-c", SCIKIT_LEARN)
    for call in ("run(table)", "Segmenter().fit(table)"):
        timed(f"`coterie.{call}`", "-c", f"import coterie; {READ}coterie.{call}", beside=script)


def dask(rows):
    save(overlapping(rows, seed=7)[0], Path())
    Path("dask.yaml").write_text(json.dumps({"data": "table.csv", "compute": {"dask": "local"}}))
    threads = command("threads", "run", "table.csv")
    command("Dask", "run", "dask.yaml", beside=threads)


def columns(rows):
    """`rows` plays no part: this is about a wide table."""
    studies = []
    for width in (200, 2000):
        save(overlapping(SMALL, columns=width, apart=12)[0], Path())
        studies.append(command(f"{width:,} columns", "run", "table.csv", "--store", f"{width}"))
    print(f"| CPU of the wider | | | {studies[1].cpu_seconds / studies[0].cpu_seconds:.1f} × |")


PARTS = {part.__name__: part for part in (start, table, log, python, dask, columns)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rows", type=int, nargs="+", default=[SMALL, 1_000_000])
    given = parser.parse_args()
    for part in map(PARTS.get, given.parts or PARTS):
        for rows in [SMALL] if part in (start, columns) else given.rows:
            print(
                f"\n| {part.__name__}, {rows:,} rows | Wall s | CPU s | Ratio |\n|---|---|---|---|"
            )
            with tempfile.TemporaryDirectory() as folder, chdir(folder):
                part(rows)


if __name__ == "__main__":
    main()
