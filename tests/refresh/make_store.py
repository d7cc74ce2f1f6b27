"""Write this release's fixture store: python tests/refresh/make_store.py

Run it once for each release that changes a stored format, and keep the older stores.
"""

import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd

import coterie

STORES = Path(__file__).with_name("stores")
SPEC = {
    "name": "shop",
    "id": "id",
    "features": ["spend", "visits", "plan"],
    "algorithms": ["pam"],
    "k": 3,
    "sensitivity": {"seeds": 1, "bootstrap": 10},
    "select": {"gap_draws": 0},
    "report": {"formats": []},
}
LOG_SPEC = {
    "name": "orders",
    "events": {"customer": "customer", "date": "day", "amount": "amount", "window": "6 months"},
    "algorithms": ["kmeans"],
    "k": 3,
    "select": {"gap_draws": 0},
    "report": {"formats": [], "tsne": False},
}


def orders() -> pd.DataFrame:
    rng, days = np.random.default_rng(0), pd.date_range("2025-01-01", "2025-12-31").repeat(4)
    customers = (rng.random(len(days)) ** 2 * 300).astype(int)
    amounts = rng.lognormal(4, 0.8, len(days)).round(2)
    return pd.DataFrame({"customer": customers, "day": days, "amount": amounts})


def group(rows: int, spend: float, visits: float, plan: str) -> pd.DataFrame:
    points = np.random.default_rng(rows).normal([spend, visits], 1, (rows, 2)).round(2)
    frame = pd.DataFrame(points, columns=["spend", "visits"])
    return frame.assign(plan=plan, id=[f"g{rows}-{number}" for number in range(rows)])


def main():
    folder = STORES / coterie.__version__
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    groups = [group(60, 20, 20, "basic"), group(36, 32, 20, "basic"), group(24, 20, 32, "plus")]
    first, last = pd.concat(groups), pd.concat([*groups, group(12, 32, 32, "trade")])
    # Tables are given as frames and the store by a relative path, so no path is recorded.
    with chdir(folder):
        coterie.run(first, store="store", **SPEC).approve(by="Fixture")
        months = first[3:], first[::3], last
        outcomes = [coterie.refresh(month, store="store", **SPEC) for month in months]
        assert [outcome.decision for outcome in outcomes] == ["kept", "held", "refit_proposed"]
        coterie.load(outcomes[-1].run_dir).approve(by="Fixture")
        last.to_csv("table.csv", index=False)
        log = orders()
        coterie.run(log, store="log-store", as_of="2025-10-31", **LOG_SPEC).approve(by="Fixture")
        assert coterie.refresh(log, store="log-store", as_of="2025-11-30", **LOG_SPEC).ok
        log.to_parquet("orders.parquet")
        for lock in Path().glob("*/*/.lock"):
            lock.unlink()


if __name__ == "__main__":
    main()
