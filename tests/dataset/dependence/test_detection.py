from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, make_classification, make_friedman1
from sklearn.metrics import adjusted_rand_score

from benchmarks.dependent_designs import (
    make_dated_walks,
    make_near_duplicates,
    make_oversampled,
    make_random_walks,
    make_repeated_measures,
    make_repeated_survey,
)
from featsel_core import BorutaSelector
from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.dependence.detection import apply_dependence, detect_dependence
from featsel_core.dataset.dependence.neighbors import find_nearest_neighbors
from featsel_core.dataset.splits import make_splits
from featsel_core.errors import InputError
from tests.datasets import load_wdbc

SEEDS = range(3)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("effect", [0, 1])
@pytest.mark.parametrize(
    ("design", "dependence"),
    [
        (make_random_walks, "order"),
        (partial(make_random_walks, classes=True), "order"),
        (partial(make_random_walks, noise=3), "order"),
        (partial(make_dated_walks, shuffled=True), "order"),
        (make_repeated_measures, "clusters"),
        (partial(make_repeated_measures, shuffled=False, classes=False), "clusters"),
        (make_near_duplicates, "clusters"),
        (make_repeated_survey, "copies"),
        (partial(make_repeated_survey, columns=8, levels=2), "copies"),
        (make_oversampled, "copies"),
    ],
)
def test_dependence_kind_is_detected(design, dependence, effect, seed):
    X, y = design(seed, effect)
    assert build_dataset(X, y).dependence == dependence
    without_detection = build_dataset(X, y, related_rows=None)
    assert (without_detection.dependence, without_detection.groups, without_detection.times) == (
        "",
        None,
        None,
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("spread", "min_rand_score"), [(0.2, 0.97), (0.5, 0.6)])
def test_clusters_match_subjects(spread, min_rand_score, seed):
    X, y = make_repeated_measures(seed, within_std=spread, shuffled=False)
    order = np.random.default_rng(seed).permutation(len(y))
    groups = build_dataset(X.iloc[order], y[order]).groups
    assert adjusted_rand_score(order // 8, groups) > min_rand_score


@pytest.mark.parametrize("jitter", [0, 0.05])
def test_oversampled_rows_are_grouped_with_their_source(jitter):
    X, y = make_oversampled(0)
    source = X.groupby("x0").ngroup().to_numpy()
    order = np.lexsort((source, y))
    X = X + jitter * np.random.default_rng(0).normal(size=X.shape)
    for rows in (np.arange(len(y)), np.roll(order, 9)):
        groups = build_dataset(X.iloc[rows], y[rows]).groups
        assert adjusted_rand_score(source[rows][y[rows] == 1], groups[y[rows] == 1]) >= 1 - 2 * jitter


def test_modal_row_and_coincidental_matches_are_not_duplicates():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(300, 8)), rng.integers(2, size=300)
    is_zero_row = rng.random(300) < 0.3
    X[is_zero_row], y[is_zero_row] = 0, 0
    assert build_dataset(X, y).dependence != "copies"
    survey = rng.integers(5, size=(450, 5))
    assert build_dataset(survey, survey[:, 0] > 2).groups is None


@pytest.mark.parametrize("digits", [3, 12])
@pytest.mark.parametrize("seed", SEEDS)
def test_only_smote_rows_are_dropped(seed, digits):
    X, y = make_oversampled(seed, rare=30, smote=True)
    originals = np.random.default_rng(seed).normal(size=(330, 10))[:, 0]
    dataset = build_dataset(X.round(digits), y)
    is_original = np.isin(X["x0"], originals)
    assert is_original[dataset.rows].sum() >= 330 - (digits == 3) * 3
    assert dataset.synthetic_row_count >= 270 - (digits == 3) * 10


def generate_independent_datasets():
    rng = np.random.default_rng(0)
    yield load_wdbc()
    yield load_digits(return_X_y=True)
    yield make_friedman1(300, 5, random_state=0)
    yield make_classification(300, 10, n_informative=5, n_clusters_per_class=4, random_state=0)
    cube = rng.random((400, 3))
    yield cube, (cube * 3).astype(int).sum(axis=1) % 2
    grid = np.indices((6, 6, 12)).reshape(3, -1).T
    yield grid, grid @ [1, 2, 0.5] + rng.normal(size=len(grid))
    classes = rng.integers(30, size=300)
    yield rng.normal(size=(30, 8))[classes] + 0.2 * rng.normal(size=(300, 8)), classes.astype(str)


@pytest.mark.parametrize(("X", "y"), list(generate_independent_datasets()))
def test_independent_rows_have_no_dependence(X, y):
    dataset = build_dataset(X, y)
    assert (dataset.dependence, dataset.n_rows) == ("", len(y))


@pytest.mark.parametrize("keys", [["y"], ["size"], ["town"], ["town", "size"], ["age", "y"], ["born"]])
@pytest.mark.parametrize("ascending", [True, False])
def test_sorted_table_has_no_serial_correlation(keys, ascending):
    rng = np.random.default_rng(0)
    size, town, age = rng.normal(size=600), rng.integers(12, size=600), rng.integers(20, 70, 600)
    frame = pd.DataFrame({"size": size, "town": town.astype(str), "age": age})
    frame["born"] = pd.Timestamp("2020-01-01") - pd.to_timedelta(age * 365 + rng.integers(365, size=600), "D")
    for name in ("a", "b", "c", "y"):
        frame[name] = size + rng.normal(size=12)[town] + age / 15 + 0.5 * rng.normal(size=600)
    frame = frame.sort_values(keys, ascending=ascending)
    assert build_dataset(frame.drop(columns="y"), frame["y"]).dependence == ""


def test_concatenated_sorted_files_have_no_serial_correlation():
    X, y = load_wdbc()
    rows = np.random.default_rng(0).permutation(len(y))
    rows = np.concatenate([part[np.argsort(np.asarray(y)[part])] for part in np.array_split(rows, 2)])
    assert build_dataset(X.iloc[rows], y.iloc[rows]).dependence == ""


def test_serial_correlation_is_detected_with_counter_or_date_column():
    X, y = make_random_walks(0)
    assert build_dataset(X.assign(step=np.arange(300)), y).dependence == "order"
    X, y = make_dated_walks(0, shuffled=True)
    dataset = build_dataset(X, y)
    assert dataset.dependence_report.time_column == "date"
    for train, test in make_splits(dataset, 5, 0):
        assert X["date"][train].max() < X["date"][test].min()


def test_detected_time_order_yields_all_folds():
    X, y = make_random_walks(0)[0], np.abs(np.arange(300) - 150) < 60
    dataset = build_dataset(X, y)
    assert dataset.dependence == "order"
    assert len(make_splits(dataset, 5, 0)) == 5


def test_explicit_times_never_train_on_later_rows():
    X, y = make_random_walks(0)[0], np.abs(np.arange(300) - 150) < 60
    with pytest.raises(InputError, match="time blocks"):
        make_splits(build_dataset(X, y, times=np.arange(300)), 5, 0)


def test_detection_returns_report_and_leaves_dataset_unchanged():
    X, y = make_oversampled(0, rare=30, smote=True)
    dataset = build_dataset(X, y, related_rows=None)
    report = detect_dependence(dataset)
    assert (len(report.synthetic_rows), dataset.n_rows) == (270, 600)
    assert apply_dependence(dataset, report).n_rows == 330
    assert len(BorutaSelector(trials=10).fit(X, y).dependence_.synthetic_rows) == 270


@pytest.mark.parametrize("seed", SEEDS)
def test_rows_on_a_surface_are_not_synthetic(seed):
    height, weight = np.random.default_rng(seed).normal([[170], [70]], 10, (2, 1000))
    for derived in ([height / 2.54, weight * 2.2], [weight / height**2, np.sqrt(height * weight)]):
        assert build_dataset(np.c_[height, weight, *derived], weight > 70).n_rows == 1000


@pytest.mark.parametrize(("count", "visits", "is_certain"), [(16, 60, False), (40, 8, True)])
def test_few_clusters_are_uncertain(count, visits, is_certain):
    X, y = make_repeated_measures(0, count=count, visits=visits, within_std=0.2)
    report = build_dataset(X, y).dependence_report
    assert (report.kind, report.is_certain, report.groups.max() + 1) == ("clusters", is_certain, count)


def test_sorted_table_with_appended_row_and_factorial_design_are_independent():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 4))
    X = np.roll(X[X[:, 0].argsort()], 1, axis=0)
    assert build_dataset(X, X @ [3, 1, 0, 0] + rng.normal(size=400)).dependence == ""
    grid = np.indices((3, 2, 5, 10)).reshape(4, -1).T
    assert build_dataset(grid.astype(str), rng.poisson((1 + grid[:, :3]).prod(axis=1))).dependence == ""


@pytest.mark.parametrize("has_labels", [False, True])
def test_interleaved_panel_is_folded_forward_and_tested_within_series(has_labels):
    walks = np.random.default_rng(0).normal(size=(100, 6, 6)).cumsum(axis=0).reshape(-1, 6)
    day, shop = np.divmod(np.arange(600), 6)
    X, y = walks[:, 1:], walks[:, 0] + 2 * walks[:, 1]
    labels = {"groups": shop, "times": day} if has_labels else {}
    dataset = build_dataset(X, y, **labels)
    assert adjusted_rand_score(shop, dataset.series) == 1
    assert all(day[train].max() < day[test].min() for train, test in make_splits(dataset, 5, 0))
    selector = BorutaSelector(trials=30, random_state=0).fit(X, y, **labels)
    assert (
        np.flatnonzero(selector.support_).tolist()
        == np.flatnonzero(selector.q_values_ < 0.01).tolist()
        == [0]
    )


def test_groups_with_a_constant_target_stay_apart_in_forward_folds():
    X = np.random.default_rng(0).normal(size=(40, 18, 5)).cumsum(axis=0).reshape(-1, 5)
    day, patient = np.divmod(np.arange(720), 18)
    for train, test in make_splits(build_dataset(X, patient % 2, groups=patient, times=day), 5, 0):
        assert not set(patient[train]) & set(patient[test])


def test_explicit_groups_disable_cluster_detection():
    X, y = make_repeated_measures(0)
    dataset = build_dataset(X, y, groups=np.arange(320) // 2)
    assert (dataset.dependence, dataset.groups.max()) == ("", 159)
    with pytest.raises(InputError, match="related_rows"):
        build_dataset(X, y, related_rows="yes")


@pytest.mark.parametrize("seed", range(40))
def test_detection_handles_degenerate_tables(seed):
    rng = np.random.default_rng(seed)
    rows, columns = rng.choice([4, 39, 41, 160]), rng.integers(1, 7)
    X = rng.normal(size=(rows, columns)).cumsum(axis=0) if seed % 2 else rng.normal(size=(rows, columns))
    X = np.round(X * rng.choice([0, 0.5, 100], columns)) * rng.choice([1e-300, 1, 1e300], columns)
    X[rng.random(X.shape) < rng.choice([0, 0.3, 1], columns, p=[0.6, 0.3, 0.1])] = np.nan
    y = np.r_[0, 1, rng.integers(rng.choice([1, 2, 1000]), size=rows - 2)]
    source = np.r_[0, 1, np.sort(rng.integers(rows, size=rng.choice([rows, 4 * rows])))]
    with np.errstate(all="raise", under="ignore"):
        dataset = build_dataset(X[source], y[source])
    assert dataset.n_rows + dataset.synthetic_row_count == len(source)
    assert dataset.groups is None or len(dataset.groups) == dataset.n_rows


def test_find_nearest_neighbors_matches_brute_force():
    points = np.random.default_rng(0).integers(4, size=(60, 3)).astype(float)
    distances = ((points[:, None] - points) ** 2).sum(axis=2) + np.diag(np.full(60, np.inf))
    neighbors = find_nearest_neighbors(points, np.arange(60), 7)
    assert (neighbors.rows == np.argsort(distances, axis=1, kind="stable")[:, :7]).all()
    assert (neighbors.squared_distances == np.sort(distances, axis=1)[:, :7]).all()


def test_overlapping_subjects_are_detected_in_a_table_larger_than_the_tree_sample():
    rng = np.random.default_rng(0)
    subject = rng.permutation(np.repeat(np.arange(1001), 20))
    X = rng.normal(size=(1001, 6))[subject] + 0.25 * rng.normal(size=(len(subject), 6))
    report = build_dataset(X.round(3), rng.permutation(1001)[subject] % 2).dependence_report
    assert report.kind == "clusters"
    assert abs(report.held_out_score) < 0.1 < 0.6 < report.random_score


def test_small_clusters_are_detected_in_a_table_larger_than_the_screened_slab(monkeypatch):
    monkeypatch.setattr("featsel_core.dataset.dependence.detection.MAX_SCREENED_ROWS", 400)
    rng = np.random.default_rng(0)
    subject = rng.permutation(np.repeat(np.arange(1000), 4))
    X = rng.normal(size=(1000, 10))[subject] + 0.05 * rng.normal(size=(len(subject), 10))
    assert build_dataset(X, rng.integers(2, size=1000)[subject]).dependence == "clusters"
    assert build_dataset(X[:, :5] + rng.normal(size=(4000, 5)), X[:, 0] > 0).dependence == ""
