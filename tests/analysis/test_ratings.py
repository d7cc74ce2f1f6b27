"""Short scales of whole numbers."""

import numpy as np
import pandas as pd

from coterie.analysis.prepare.features import learn
from tests.analysis.building import dataset


def test_a_skewed_rating_is_not_logged_as_a_skewed_amount_is():
    steps = np.repeat([1.0, 2, 3, 4], [160, 24, 10, 6])
    checked = dataset(pd.DataFrame({"rating": steps, "amount": steps * 2.5}))
    rating, amount = learn(checked.frame, np.arange(len(steps)), checked.spec).columns
    assert rating.log_scale is None and amount.log_scale
