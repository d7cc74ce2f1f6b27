"""What is said about resamples and refits."""

import numpy as np

from coterie.analysis.sensitivity.bootstrap import Draws
from coterie.analysis.sensitivity.comparison import _bootstrap
from tests.analysis.building import blobs, study


def test_a_stable_mean_does_not_hide_a_segment_that_often_dissolves():
    def conclusion(failures):
        jaccard = np.ones((50, 2))
        jaccard[:failures, 1] = 0.2
        return _bootstrap(Draws(jaccard, 100), np.arange(2), np.array([1, 2])).conclusion

    assert "every segment is stable" in conclusion(14)
    assert "Segment 2 dissolved in 28% of them." in conclusion(14)
    assert "dissolved" not in conclusion(2)


def test_one_segment_fewer_merges_the_nearest_two_and_leaves_the_third():
    values = blobs([90, 60, 40], apart=10)[0]
    values[:90] -= 40
    result = study(values, algorithms=["kmeans"], k=3).result
    assert [refit.k for refit in result.sensitivity.adjacent_k.refits] == [2, 4]
    assert "At k = 2, segments 2 and 3 merge." in result.sensitivity.adjacent_k.conclusion
    assert [segment.stability.fewer for segment in result.segments] == [1, 0.6, 0.4]
