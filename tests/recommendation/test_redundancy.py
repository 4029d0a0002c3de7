import numpy as np
import pandas as pd
import pytest

from featsel_core.dataset.building import build_dataset
from featsel_core.recommendation.redundancy import compute_pairwise_r2


@pytest.mark.parametrize("missing_count", [0, 3, 200, 800])
@pytest.mark.parametrize("correlation", [0, 0.72, 0.98])
def test_shared_missing_rows_leave_the_rank_correlation(missing_count, correlation):
    rng = np.random.default_rng(0)
    values = rng.multivariate_normal([0, 0], [[1, correlation], [correlation, 1]], 1000)
    values[:missing_count] = np.nan
    frame = pd.DataFrame(values, columns=["a", "b"])
    r2 = compute_pairwise_r2(build_dataset(frame, rng.normal(size=1000)), np.arange(2))
    assert [r2[0, 1], r2[1, 0]] == pytest.approx([frame.corr("spearman").a.b ** 2] * 2, abs=0.01)


def test_constant_features_are_compared_by_their_missing_rows():
    flags = np.where(np.arange(100) % 3, 1.0, np.nan)
    dataset = build_dataset(pd.DataFrame({"a": flags, "b": 2 * flags}), np.linspace(0, 1, 100))
    assert compute_pairwise_r2(dataset, np.arange(2))[0, 1] == pytest.approx(1)
