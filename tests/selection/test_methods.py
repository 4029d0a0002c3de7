"""Contract tests for every selection method."""

import pytest
from sklearn.feature_selection import RFECV, SelectKBest, f_regression
from sklearn.linear_model import Ridge

from featsel_core.analysis import METHODS
from featsel_core.charts.method_views import METHOD_VIEWS
from featsel_core.dataset.building import apply_cost_constraints, build_dataset
from featsel_core.dataset.subsets import pack_indices, unpack_indices
from featsel_core.errors import StoppedError
from featsel_core.export.run_file.schema import Searches
from featsel_core.selection.baselines import BASELINES
from featsel_core.selection.sklearn_adapter import SklearnSelectorAdapter
from featsel_core.workers import Workers
from tests.datasets import make_linear_data

BUILTIN_METHODS = [kind(kind.settings_class()) for kind in METHODS.values()]
OTHER_METHODS = [
    SklearnSelectorAdapter(SelectKBest(f_regression, k=2)),
    SklearnSelectorAdapter(RFECV(Ridge())),
]
DATASET = build_dataset(*make_linear_data("number", 150, 8), forced=[5])


@pytest.mark.parametrize("method", BUILTIN_METHODS + OTHER_METHODS, ids=lambda method: method.key)
def test_method_selects_relevant_and_forced_features(method):
    selection = method.select(DATASET, 3, Workers())
    assert {0, 1, 5} <= set(selection.columns)
    assert (
        selection.columns == tuple(sorted(selection.columns)) == method.select(DATASET, 3, Workers(1)).columns
    )
    assert selection.path[-1:] in ((), (pack_indices(selection.columns),))
    assert unpack_indices(selection.select_within_budget(3, DATASET.constraints)).tolist() == [0, 1, 5]
    assert [
        selection.select_within_budget(size, DATASET.constraints).bit_count() for size in range(1, 9)
    ] == [*range(1, 9)]
    constraints = apply_cost_constraints(DATASET, [[1, 2]], {0: 10}, None).constraints
    assert unpack_indices(selection.select_within_budget(3, constraints)).tolist() == [1, 2, 5]


@pytest.mark.parametrize("method", BUILTIN_METHODS + OTHER_METHODS, ids=lambda method: method.key)
def test_method_raises_when_stopped(method):
    workers = Workers()
    workers.stop.set()
    with pytest.raises(StoppedError):
        method.select(DATASET, 0, workers)


@pytest.mark.parametrize("method", BUILTIN_METHODS, ids=lambda method: method.key)
def test_builtin_method_supports_views_and_run_files(method):
    result = method.create_search(DATASET).run_to_completion(Workers())
    assert (
        isinstance(result, method.result_class) and result.is_finished and result.find_inconsistency() is None
    )
    assert sorted(result.ranking) == [*range(8)] and result.importances.min() >= 0
    statistic_types = {
        key: {type(value) for value in values} for key, values in result.get_feature_statistics().items()
    }
    assert statistic_types == {key: {kind} for key, (_, kind) in result.FEATURE_STATISTICS.items()}
    assert result.notes and result.describe_method() and "seed 0" in method.format_settings()
    assert METHOD_VIEWS[method.key].overview(result, None) and method.key in Searches.__struct_fields__


@pytest.mark.parametrize("baseline", BASELINES.values(), ids=BASELINES)
def test_baseline_selects_relevant_and_forced_features(baseline):
    subsets = baseline.select_subsets(DATASET, [1, 3], 0, Workers())
    assert subsets == [pack_indices([5]), pack_indices([0, 1, 5])]


def test_mrmr_skips_copy_that_univariate_test_selects():
    X, y = make_linear_data("number", 300, 6)
    X[:, 4] = X[:, int(f_regression(X, y)[0].argmax())]
    dataset = build_dataset(X, y)
    univariate, mrmr = (
        BASELINES[key].select_subsets(dataset, [2], 0, Workers()) for key in ("univariate", "mrmr")
    )
    assert univariate[0] >> 4 & 1 and mrmr == [pack_indices([0, 1])]
