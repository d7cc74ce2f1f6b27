"""Each algorithm against another implementation of it."""

import kmedoids
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from sklearn import cluster, mixture

from coterie.analysis.algorithms import trees
from coterie.analysis.algorithms.chain import chain_linkage
from coterie.analysis.algorithms.dbscan import Dbscan
from coterie.analysis.algorithms.gaussian import Gaussian
from coterie.analysis.algorithms.hdbscan import Hdbscan
from coterie.analysis.algorithms.hierarchical import grow
from coterie.analysis.algorithms.kmeans import KMeans
from coterie.analysis.algorithms.pam import Pam
from coterie.analysis.distance.neighbours import nearest_rows
from coterie.analysis.validation.agreement import ari, moved_share
from tests.analysis.building import blobs, space


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("linkage", ["ward.D2", "single", "complete", "average", "mcquitty"])
def test_large_trees_match_scipy(linkage):
    values = blobs([500, 400, 300], apart=3, columns=5)[0]
    exact = hierarchy.linkage(
        values, {"ward.D2": "ward", "mcquitty": "weighted"}.get(linkage, linkage)
    )
    tree = grow(space(values), linkage)
    assert tree[:, 2] == approx(exact[:, 2], rel=1e-5)
    assert ari(trees.cut(tree, 9), hierarchy.fcluster(exact, 9, "maxclust")) == 1


@given(arrays(float, (25, 2), elements=st.integers(0, 3)), st.sampled_from(["ward.D", "average"]))
def test_the_chain_ends_on_ties_with_a_whole_tree(values, linkage):
    tree = chain_linkage(cdist(values, values).astype(np.float32), linkage, square=False)
    assert sorted(tree[:, :2].ravel()) == list(range(48))
    assert (tree[:, 2] == 0).sum() == 25 - len(np.unique(values, axis=0))


def test_kmeans_polished_on_all_rows_matches_scikit_learn(rng):
    rows = space(rng.permutation(blobs([9000, 6000, 3000, 2000], apart=3, columns=6)[0]))
    for fit in KMeans().fit(rows.head(2000), [3, 4, 7], rng):
        exact = cluster.KMeans(fit.k, n_init=5, random_state=0).fit(rows.values.T).inertia_
        assert KMeans().extend(fit, rows.head(2000), rows).objective == approx(exact, rel=0.01)


def test_pam_on_a_large_table_matches_fasterpam(rng):
    rows = space(blobs([600, 500, 400], apart=3, columns=4)[0])
    for fit in Pam().fit(rows, [2, 3, 6], rng):
        assert fit.objective <= 1.01 * kmedoids.fasterpam(rows.matrix(), fit.k, random_state=0).loss


def test_pam_on_a_large_table_ends_where_no_swap_gains(rng):
    rows = space(blobs([500, 400, 300], apart=2, columns=6)[0])
    for fit in Pam().fit(rows, [3, 7], rng):
        further = kmedoids.fastpam1(rows.matrix(), fit.state.astype(np.uint64), max_iter=1)
        assert further.loss == pytest.approx(fit.objective, rel=1e-5)


def test_nearest_rows_are_those_of_a_full_sort_even_among_copies(rng):
    rows = space(rng.integers(4, size=(200, 2)).astype(float))
    matrix = rows.matrix() + np.diag(np.full(200, np.inf))
    for count in (1, 5, 40, 199):
        expected = np.argsort(matrix, axis=1, kind="stable")[:, :count]
        found, distances = nearest_rows(rows, count)
        assert (found == expected).all()
        assert (distances == np.take_along_axis(matrix, expected, axis=1)).all()


def test_dbscan_matches_scikit_learn(rng):
    values = blobs([200, 150, 100], apart=5)[0]
    exact = cluster.DBSCAN(0.4, min_samples=6).fit(values)
    (fit,) = Dbscan(0.4, 6).fit(space(values), [], rng)
    assert (
        ari(fit.labels[exact.core_sample_indices_], exact.labels_[exact.core_sample_indices_]) == 1
    )
    assert ((fit.labels < 0) == (exact.labels_ < 0)).all()


@pytest.mark.parametrize("seed", range(4))
def test_hdbscan_matches_scikit_learn(seed, rng):
    values = blobs([150, 100, 80, 40], apart=4.5, seed=seed)[0]
    exact = cluster.HDBSCAN(20, 5, copy=True).fit_predict(values)
    (fit,) = Hdbscan(20 / len(values), 5).fit(space(values), [], rng)
    # Edges of equal length may be taken in either order, which moves a row or two.
    assert fit.k == exact.max() + 1 and moved_share(fit.labels, exact) < 0.02


def test_the_gaussian_mixture_matches_scikit_learn(rng):
    values, truth = blobs([600, 300, 100], apart=4, columns=4)
    values = values @ (np.eye(4) + 0.4 * rng.normal(size=(4, 4)))
    means = [values[truth == group].mean(axis=0) for group in range(3)]
    exact = mixture.GaussianMixture(3, covariance_type="tied", means_init=means, random_state=0)
    (fit,) = Gaussian().fit(space(values), [3], rng)
    assert moved_share(fit.labels, exact.fit_predict(values)) < 0.01
