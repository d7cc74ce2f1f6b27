"""Features that only add up others."""

import numpy as np
import pandas as pd
import pytest

from coterie.analysis.prepare.features import learn
from coterie.analysis.prepare.totals import find_totals
from tests.analysis.building import dataset

ITEMS = pd.DataFrame(np.random.default_rng(0).integers(1, 6, (200, 5)), columns=[*"abcde"])


def totals(table):
    checked = dataset(table)
    return find_totals(checked.frame, learn(checked.frame, np.arange(200), checked.spec).columns)


@pytest.mark.parametrize(
    ("formula", "parts"),
    [("a + b + c", "abc"), ("(d + e) / 2", "de"), ("a + b + c + 6 - d", "abcd")],
)
def test_a_score_is_found_with_its_items(formula, parts):
    table = ITEMS.copy()
    table.insert(0, "score", ITEMS.eval(formula))
    assert totals(table) == {"score": [*parts]}


@pytest.mark.parametrize("formula", ["a * b", "a - b", "20 - a - b - c", "2 * a", "0 * a"])
def test_other_derived_columns_are_no_totals(formula):
    assert totals(ITEMS.assign(other=ITEMS.eval(formula))) == {}
