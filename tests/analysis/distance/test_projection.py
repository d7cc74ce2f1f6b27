import numpy as np
import pytest
from sklearn.decomposition import PCA

from coterie.analysis.distance.projection import principal_components


@pytest.mark.parametrize(("rows", "columns"), [(40, 6), (6, 40)])
def test_principal_components_match_scikit_learn_on_long_and_wide_tables(rows, columns):
    table = np.random.default_rng(0).normal(size=(rows, columns))
    squares, scores = principal_components(table.T)
    theirs = PCA(svd_solver="full").fit(table)
    assert squares[::-1] == pytest.approx(theirs.singular_values_**2, abs=1e-9)
    assert np.abs(scores[::-1].T) == pytest.approx(np.abs(theirs.transform(table)), abs=1e-6)
