"""Lifecycle names are given only where a segment's figures bear them out."""

import numpy as np
import pandas as pd

from coterie.analysis.profile.naming.lifecycle import stage_terms
from coterie.analysis.profile.naming.terms import Groups

# Recency, orders, spend and tenure.
CUSTOMERS = {
    "Champions": (5, 20, 5000, 700),
    "Loyal": (20, 6, 900, 600),
    "New": (15, 1, 60, 15),
    "Occasional": (60, 1, 50, 500),
    "At risk": (150, 4, 700, 600),
    "Dormant": (300, 1, 40, 500),
}


def stages(figures, columns=("recency_days", "orders", "spend", "tenure_days")):
    values = np.repeat(list(figures), 100, axis=0)
    values = np.round(values * np.random.default_rng(0).uniform(0.8, 1.2, values.shape))
    frame = pd.DataFrame(values, columns=["recency_days", "orders", "spend", "tenure_days"])
    groups = Groups(np.arange(len(frame)) // 100, np.ones(len(frame)), len(frame) // 100)
    found = stage_terms(frame[list(columns)], groups)
    return [found[group].text if group in found else None for group in range(groups.k)]


def test_each_stage_goes_to_the_segment_that_bears_it_out():
    assert stages(CUSTOMERS.values()) == list(CUSTOMERS)


def test_nobody_is_new_in_an_old_cohort():
    assert "New" not in stages((*row[:3], row[3] + 400) for row in CUSTOMERS.values())


def test_nobody_is_new_in_a_log_of_three_months():
    assert "New" not in stages((row[0] / 8, *row[1:3], row[3] / 8) for row in CUSTOMERS.values())


def test_a_large_top_segment_is_not_just_promising():
    top = (20, 2, 1500, 700)
    assert (
        stages([top, top, (60, 1, 90, 600), (150, 2, 400, 600), (300, 1, 40, 500)])[0] == "Valuable"
    )


def test_a_stage_needs_its_columns():
    assert not {"Champions", "New"} & {*stages(CUSTOMERS.values(), ["recency_days", "orders"])}


def test_a_grocers_weekly_customers_are_neither_at_risk_nor_promising():
    weekly = [(1, 150, 4500, 270), (2, 70, 2400, 270), (4, 40, 1100, 270), (9, 16, 400, 270)]
    assert not {"At risk", "Promising", "Dormant"} & set(stages(weekly))
