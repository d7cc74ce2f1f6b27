"""Write customers.csv: 2,000 simulated customers of an online shop, from five latent groups."""

from pathlib import Path

import numpy as np
import pandas as pd

CHANNELS = ["app", "store", "web"]
GROUPS = pd.DataFrame(
    [
        # share, orders, basket, days, tenure, discount, channel shares, churn
        (0.14, 34, 95, 7, 62, 0.08, (0.55, 0.10, 0.35), 0.03),  # loyal big spenders
        (0.24, 15, 28, 18, 30, 0.62, (0.60, 0.05, 0.35), 0.16),  # deal seekers
        (0.17, 4, 210, 55, 48, 0.10, (0.05, 0.70, 0.25), 0.09),  # occasional large baskets
        (0.22, 3, 48, 16, 4, 0.28, (0.35, 0.10, 0.55), 0.24),  # newcomers
        (0.23, 2, 40, 240, 40, 0.22, (0.10, 0.25, 0.65), 0.58),  # lapsing
    ],
    columns=["share", "orders", "basket", "days", "tenure", "discount", "channels", "churn"],
)


def make_customers(rows: int = 2000, seed: int = 1) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    typical = GROUPS.iloc[rng.choice(len(GROUPS), rows, p=GROUPS["share"])].reset_index(drop=True)

    def around(column: str, spread: float) -> pd.Series:
        return typical[column] * rng.lognormal(0, spread, rows)

    orders = 1 + rng.poisson((around("orders", 0.2) - 1).clip(lower=0))
    basket = around("basket", 0.27).round(2)
    tenure = np.ceil(around("tenure", 0.3)).astype(int)
    days = np.minimum(around("days", 0.38), np.minimum(365, 30 * tenure)).round().astype(int)
    joined = pd.Timestamp("2026-06-30") - pd.to_timedelta(
        30 * tenure - rng.integers(0, 30, rows), "D"
    )
    spend = (orders * basket).round(2)
    # The old tiers looked at spend alone, and are a little out of date.
    tier = pd.cut(spend * rng.lognormal(0, 0.4, rows), [0, 250, 1200, np.inf], labels=False)
    customers = pd.DataFrame(
        {
            "customer_id": [f"C{n:06}" for n in np.sort(rng.choice(10**6, rows, replace=False))],
            "joined": joined.dt.strftime("%Y-%m-%d"),
            "annual_spend": spend,
            "orders": orders,
            "average_basket": basket,
            "days_since_order": days,
            "tenure_months": tenure,
            "discount_share": rng.beta(22 * typical["discount"], 22 * (1 - typical["discount"])),
            "channel": [rng.choice(CHANNELS, p=shares) for shares in typical["channels"]],
            "age": rng.normal(33 + typical["tenure"] / 4, 11).clip(18, 88).round(),
            "gender": rng.choice(["female", "male", "other"], rows, p=[0.52, 0.46, 0.02]),
            "legacy_tier": np.array(["bronze", "silver", "gold"])[tier],
            "churned": np.where(rng.random(rows) < typical["churn"], "yes", "no"),
        }
    ).round({"discount_share": 2})
    for column, share in {"discount_share": 0.015, "channel": 0.01, "age": 0.04}.items():
        customers[column] = customers[column].mask(rng.random(rows) < share)
    return customers.astype({"age": "Int64"})


if __name__ == "__main__":
    make_customers().to_csv(
        Path(__file__).with_name("customers.csv"), index=False, lineterminator="\n"
    )
