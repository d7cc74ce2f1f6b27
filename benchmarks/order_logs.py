"""Order logs: python -m benchmarks.order_logs speed [LINES] | foresight DATA_FOLDER

`speed` times a whole study of a simulated Parquet log beside pandas, which only sums it.
`foresight` fits segments on real logs at past dates, and scores them on the quarter that followed.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from benchmarks.processes import measure

LINES, LINES_PER_CUSTOMER, LINES_PER_ORDER, DAYS = 40_000_000, 40, 3, 730
FITTED_AT = {
    "online_retail_orders.csv.gz": ("2010-11-30", "2011-03-31", "2011-08-31"),
    "cdnow.txt.gz": ("1997-06-30", "1997-09-30", "1998-03-31"),
}


def write_log(path, lines, seed=1):
    """Lines in the order of their dates, from customers who order at very different rates."""
    rng = np.random.default_rng(seed)
    rates = rng.gamma(0.9, 1, lines // LINES_PER_CUSTOMER) + 0.02
    baskets = rng.lognormal(2.5, 0.6, len(rates))
    orders, parts = lines // LINES_PER_ORDER, 20
    customers = rng.choice(len(rates), orders, p=rates / rates.sum())
    days = np.datetime64("2025-01-01") + np.sort(rng.integers(DAYS, size=orders))
    writer = None
    for part in np.array_split(np.sort(rng.integers(orders, size=lines)), parts):
        table = pa.table(
            {
                "order_id": part,
                "customer_id": customers[part],
                "order_date": days[part].astype("M8[us]"),
                "product_id": rng.integers(5000, size=len(part)),
                "quantity": rng.integers(1, 4, len(part)),
                "price": (baskets[customers[part]] * rng.lognormal(0, 0.5, len(part))).round(2),
            }
        )
        writer = writer or pyarrow.parquet.ParquetWriter(path, table.schema)
        writer.write_table(table)
    writer.close()


def sum_with_pandas(path):
    log = pd.read_parquet(
        path, columns=["order_id", "customer_id", "order_date", "quantity", "price"]
    )
    log["amount"] = log["quantity"] * log["price"]
    as_of = log["order_date"].max()
    first = log.groupby("customer_id")["order_date"].min()
    recent = log[log["order_date"] > as_of - pd.DateOffset(months=12)].groupby("customer_id")
    table = recent.agg(
        last=("order_date", "max"), orders=("order_id", "nunique"), spend=("amount", "sum")
    )
    table["recency_days"] = (as_of - table.pop("last")).dt.days
    table["tenure_days"] = (as_of - first).dt.days
    print(json.dumps({"customers": len(table)}))


def speed(lines=LINES):
    with tempfile.TemporaryDirectory() as folder:
        write_log(path := Path(folder, "orders.parquet"), int(lines))
        pandas = measure("-m", "benchmarks.order_logs", "sum", path)
        study = measure("-m", "coterie", "run", path, "--store", Path(folder, "runs"), "--json")
    assert study.answer["rows"]["used"] == pandas.answer["customers"]
    print(f"{int(lines):,} lines. pandas, summing only: {pandas}. The whole study: {study}.")


def foresight_at(path, day):
    """R² of the next quarter's log spend, for the segments fitted at `day` and for the grid."""
    from coterie.analysis.validation.outcomes import explained, grid_cells
    from coterie.flows.study import segment
    from coterie.spec.files import parse_spec
    from coterie.tables.intake import load_dataset, open_log

    spec = parse_spec({"data": path, "as_of": day, "report": {"formats": []}})
    with open_log(spec) as log:
        dataset = load_dataset(spec, log)
        later = log.later_orders(spec.as_of, (spec.as_of + pd.DateOffset(months=3)).date())
    spend = later["spend"].reindex(dataset.ids, fill_value=0).clip(lower=0).to_numpy()
    segments = segment(dataset).assignments["segment"].to_numpy()
    return segments.max(), explained(segments, spend), explained(grid_cells(dataset.frame), spend)


def foresight(folder):
    print("| Log | Fitted at | k | R², segments | R², grid |\n|---|---|---|---|---|")
    for name, days in FITTED_AT.items():
        for day in days:
            k, segments, grid = foresight_at(Path(folder, "logs", name), day)
            print(f"| {name} | {day} | {k} | {segments:.3f} | {grid:.3f} |")


if __name__ == "__main__":
    {"speed": speed, "foresight": foresight, "sum": sum_with_pandas}[sys.argv[1]](*sys.argv[2:])
