import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import PredefinedSplit

from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.splits import make_splits
from featsel_core.errors import InputError
from featsel_core.metrics.scorer_names import infer_scoring_task

rng = np.random.default_rng(0)
X, Y = rng.normal(size=(60, 4)), rng.normal(size=60)


@pytest.mark.parametrize("large_weight", [1e9, 1.7e308])
def test_build_dataset_rejects_dominant_weight(large_weight):
    with pytest.raises(InputError, match="60 rows to an effective sample size of 1: row 8 has 100%"):
        build_dataset(X, Y, sample_weight=np.where(np.arange(60) == 7, large_weight, 1))


@pytest.mark.parametrize("scale", [1e-310, 1, 5e307])
def test_build_dataset_is_invariant_to_weight_scale(scale):
    dataset = build_dataset(X, Y, sample_weight=np.tile([1, 3], 30) * scale)
    assert dataset.weights == pytest.approx(np.tile([0.5, 1.5], 30))
    assert dataset.effective_size == pytest.approx(120**2 / 300)


@pytest.mark.parametrize("container", [list, np.array, pd.Series])
def test_build_dataset_accepts_forced_feature_mask(container):
    assert build_dataset(X, Y, forced=container([False, False, True, True])).forced == (2, 3)
    assert build_dataset(X, Y, forced=container([0, 1])).forced == (0, 1)
    with pytest.raises(InputError, match="each of the 4 columns"):
        build_dataset(X, Y, forced=container([True, False]))


def test_infer_scoring_task_matches_sklearn_scorers():
    for name in get_scorer_names():
        is_regression = get_scorer(name)._score_func.__module__.endswith("_regression")
        assert infer_scoring_task(name) == ("regression" if is_regression else "classification"), name
    assert infer_scoring_task("error") is None


def build_dataset_with_dropped_rows(X):
    return build_dataset(X, np.where(np.arange(60) < 5, np.nan, Y), sample_weight=np.arange(60) != 30)


def test_make_splits_maps_predefined_split_after_dropped_rows():
    dataset, folds = build_dataset_with_dropped_rows(X), np.arange(60) // 20
    for fold, (train, test) in enumerate(make_splits(dataset, PredefinedSplit(folds), 0)):
        assert set(dataset.rows[test]) == set(np.flatnonzero(folds == fold)) - {0, 1, 2, 3, 4, 30}
        assert len(train) + len(test) == 54
    with pytest.raises(InputError, match="test_fold has 40 rows, expected 60"):
        make_splits(dataset, PredefinedSplit(folds[:40]), 0)


def test_make_splits_passes_source_rows_to_custom_splitter():
    class BySite:
        def split(self, X, y, groups):
            yield np.flatnonzero(X["site"] == "north"), np.flatnonzero(X["site"] == "south")

    sites = np.tile(["north", "south", "south"], 20)
    dataset = build_dataset_with_dropped_rows(pd.DataFrame(X).assign(site=sites)).take_rows(np.arange(10, 50))
    [(train, test)] = make_splits(dataset, BySite(), 0)
    assert (set(sites[dataset.rows[train]]), set(sites[dataset.rows[test]])) == ({"north"}, {"south"})


def test_make_splits_stratifies_survival_by_event():
    y = np.rec.fromarrays([np.arange(60) < 10, np.exp(Y)], names="event,time")
    for groups in (None, np.arange(60)):
        dataset = build_dataset(X, y, groups=groups)
        assert dataset.effective_size == pytest.approx(60)
        assert [(test < 10).sum() for _, test in make_splits(dataset, 5, 0)] == [2] * 5
