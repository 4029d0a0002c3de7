import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.optimize import isotonic_regression
from scipy.spatial.distance import squareform

from featsel_core.recommendation.redundancy import MIN_REDUNDANT_R2, cluster_redundant_features
from featsel_core.recommendation.trends import fit_isotonic


@pytest.mark.parametrize("seed", range(5))
def test_isotonic_fit_matches_scipy(seed):
    values, weights = np.random.default_rng(seed).random((2, 9))
    assert fit_isotonic(values, weights) == pytest.approx(isotonic_regression(values, weights=weights).x)


@pytest.mark.parametrize("seed", range(5))
def test_redundant_groups_match_scipy_complete_linkage(seed):
    r2 = np.corrcoef(np.random.default_rng(seed).normal(size=(30, 4))) ** 2
    labels = fcluster(linkage(squareform(1 - r2, checks=False), "complete"), 1 - MIN_REDUNDANT_R2, "distance")
    groups = [np.flatnonzero(labels == label).tolist() for label in np.unique(labels)]
    assert sorted(cluster_redundant_features(r2)) == sorted(group for group in groups if len(group) > 1)
