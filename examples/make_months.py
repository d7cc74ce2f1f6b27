"""Write three later months of the customers.csv in the working folder."""

import numpy as np
import pandas as pd

rng = np.random.default_rng(1)
june = pd.read_csv("customers.csv", dtype={"age": "Int64"})


def joining(rows: int, prefix: str) -> pd.DataFrame:
    ids = [f"{prefix}{number:06}" for number in range(rows)]
    return june.sample(rows, random_state=rng).assign(customer_id=ids)


# One customer in twenty has been replaced, and prices have risen by 3%.
july = pd.concat([june.sample(frac=0.95, random_state=rng), joining(100, "J")])
july["average_basket"] = (july["average_basket"] * 1.03).round(2)
july.to_csv("july.csv", index=False)

# The export gives baskets in cents.
july.assign(average_basket=(july["average_basket"] * 100).round()).to_csv("august.csv", index=False)

# Small firms have started to order: often, in bulk and at the trade discount.
firms = joining(175, "S").assign(
    orders=rng.poisson(14, 175),
    average_basket=rng.lognormal(6.8, 0.2, 175).round(2),
    days_since_order=rng.integers(1, 8, 175),
    tenure_months=rng.integers(1, 3, 175),
    discount_share=rng.uniform(0.85, 1, 175).round(2),
    channel="web",
)
pd.concat([july, firms]).to_csv("september.csv", index=False)
