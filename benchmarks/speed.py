"""Whole studies beside the baseline, as whole processes: python -m benchmarks.speed [CASE ...]

A case is a number of rows, or the name of another shape. Without any, all of them run.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.baseline import QUADRATIC_ROWS
from benchmarks.processes import measure, save
from benchmarks.simulated import overlapping

ROWS = (500, 10_000, 100_000, 1_000_000, 10_000_000)
BASELINE_UP_TO = 1_000_000
# Closer groups would let a tree that cuts off one outlier win, and a tree has no seeds to check.
APART = 6
REFERENCE = {
    "preset": "textbook",
    "algorithms": {"kmeans": {"starts": 25}, "pam": {}, "hierarchical": {}},
}


def run(table, **settings):
    spec, store = table.with_name("spec.yaml"), table.with_name("runs")
    spec.write_text(json.dumps({"data": table.name, "id": "id", **settings}))
    measured = measure("-m", "coterie", "run", spec, "--store", store, "--json")
    shutil.rmtree(store)
    return measured


def excess(ours, theirs, algorithm):
    """By how much our objective is above the baseline's, at the worst k."""
    return max(
        candidate["objective"] / theirs["objectives"][algorithm][str(candidate["k"])] - 1
        for candidate in ours["candidates"]
        if candidate["algorithm"] == algorithm
    )


def compare(rows, folder):
    table = save(overlapping(rows, apart=APART)[0], folder)
    reference, default = run(table, **REFERENCE), run(table)
    print(f"{rows:,} rows")
    print(f"  reference study   {reference}; {reference.answer['chosen']['name']}")
    print(
        f"  default settings  {default}; {default.answer['chosen']['name']}; "
        f"{default.seconds / reference.seconds:.2f} times the reference study's time"
    )
    if rows <= BASELINE_UP_TO:
        baseline = measure("-m", "benchmarks.baseline", table)
        ours, theirs = reference.answer, baseline.answer
        ratio = baseline.seconds / reference.seconds
        print(f"  baseline          {baseline}; k = {theirs['k']}; {ratio:.1f} times ours")
        if ours["chosen"]["algorithm"] != "kmeans":
            print("  not like for like: the baseline checked a k-means fit, and coterie another")
        # Past that many rows, each side's medoids come from a sample of its own.
        for algorithm in ("kmeans", "pam") if rows <= QUADRATIC_ROWS else ("kmeans",):
            worst = excess(ours, theirs, algorithm)
            print(f"  {algorithm}'s objective against the baseline's, at the worst k: {worst:+.2%}")


def mixed(rows, rng):
    frame, labels = overlapping(rows, columns=7)
    for position in range(10):
        levels = np.array([f"level {n}" for n in range(2 + position)])
        usual, other = (
            rng.integers(len(levels), size=5)[labels],
            rng.integers(len(levels), size=rows),
        )
        codes = np.where(rng.random(rows) < 0.6, usual, other)
        frame[f"c{position}"] = pd.Categorical.from_codes(codes, levels)
    return frame.mask(rng.random(frame.shape) < 0.03), {}


def wide(rows, rng):
    return overlapping(rows, columns=500)[0], {}


def many_levels(rows, rng):
    frame = overlapping(rows)[0]
    frame["shop"] = np.char.add("shop ", rng.integers(5000, size=rows).astype(str))
    return frame, {"features": {**dict.fromkeys(frame, {}), "shop": {"type": "nominal"}}}


def duplicates(rows, rng):
    return overlapping(200)[0].take(rng.integers(200, size=rows)).reset_index(drop=True), {}


def dense(rows, rng):
    centres = 10 * np.array([(x, y) for x in range(4) for y in range(3)])
    values = centres[rng.integers(12, size=rows)] + rng.normal(size=(rows, 2))
    return pd.DataFrame(values, columns=["x", "y"]), {"algorithms": {"dbscan": {}}}


SHAPES = {
    "mixed": (mixed, 100_000),
    "wide": (wide, 2_000),
    "levels": (many_levels, 50_000),
    "duplicates": (duplicates, 100_000),
    "dense": (dense, 200_000),
}


def shape(name, folder):
    """At two sizes, ten times apart."""
    make, least = SHAPES[name]
    for rows in (least, 10 * least):
        frame, settings = make(rows, np.random.default_rng(0))
        measured = run(save(frame, folder), **settings)
        print(f"{name}, {rows:,} rows: {measured}; {measured.answer['chosen']['name']}")


def main(cases):
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory() as place:
        run(save(overlapping(300)[0], Path(place)))  # warms the caches
        for case in cases or [*map(str, ROWS), *SHAPES]:
            if case in SHAPES:
                shape(case, Path(place))
            else:
                compare(int(case), Path(place))


if __name__ == "__main__":
    main(sys.argv[1:])
