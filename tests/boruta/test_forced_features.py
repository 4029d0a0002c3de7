import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from benchmarks.confounded_designs import BATCH_GENES, DESIGNS, TRUE_GENES, make_confounded
from featsel_core import BorutaSelector, GeneticSelector
from featsel_core.charts.boruta import plot_binomial, plot_hits
from featsel_core.dataset.building import build_dataset
from featsel_core.models.preprocessing.residualization import compute_forced_residuals, residualize_on_forced
from featsel_core.workers import Workers


def select_indices(selector, X, y):
    return set(selector.fit(X, y).get_support(indices=True).tolist())


def create_boruta_selector(*estimator, always=("batch",)):
    return BorutaSelector(*estimator, always=always, trials=25, random_state=0)


@pytest.mark.parametrize("design", DESIGNS.values(), ids=list(DESIGNS))
def test_forced_batch_excludes_confounded_genes(design):
    X, y = design(100, rows=240, width=50)
    selected = select_indices(create_boruta_selector(), X, y)
    assert len(selected - TRUE_GENES - {0}) <= 1
    assert len(selected & TRUE_GENES) >= (3 if y.max() == 2 else 5)


def test_unforced_batch_keeps_confounded_genes():
    assert (
        len(
            select_indices(create_boruta_selector(always=None), *make_confounded(100, rows=240, width=50))
            & BATCH_GENES
        )
        >= 15
    )


def test_adjustment_supports_estimator_without_sample_weight():
    selected = select_indices(
        create_boruta_selector(LinearDiscriminantAnalysis()), *make_confounded(100, rows=400, width=40)
    )
    assert len(selected & BATCH_GENES) <= 1
    assert len(selected & TRUE_GENES) >= 3


def test_genetic_search_penalizes_confounded_genes_like_noise():
    selector = GeneticSelector(always=["batch"], generations=2, random_state=0)
    penalties = selector.fit(*make_confounded(100, rows=400, width=40)).result_.column_penalties
    assert set(1 + np.argsort(penalties[1:])[:7]) <= TRUE_GENES
    assert penalties[11:31].mean() > 0.85 * penalties[31:].mean()


@pytest.mark.parametrize("genes", ["normal", "levels"])
def test_forced_feature_that_determines_target_excludes_others(genes):
    X, _ = make_confounded(0, genes=genes, width=40)
    assert len(select_indices(create_boruta_selector(), X, X["batch"] == "b0") - {0}) <= 1


def test_rescaled_forced_feature_is_not_selected():
    X, y = make_confounded(0, batch="age", outcome="number", width=40)
    assert 40 + 1 not in select_indices(create_boruta_selector(), X.assign(months=12 * X["batch"]), y)


def test_adjusted_noise_in_matched_pairs_has_null_correlation_variance():
    X, y = make_confounded(0, batch="pairs", width=600)
    adjusted = residualize_on_forced(build_dataset(X, y, forced=["batch"]), 0, Workers(1))
    correlations = np.corrcoef(y, adjusted.get_columns(np.arange(31, 601)))[0, 1:]
    assert np.var(correlations) * len(y) == pytest.approx(1, abs=0.2)


def test_adjustment_removes_batch_effect_and_preserves_missing_values():
    X, y = make_confounded(0, rows=600, width=31)
    X.iloc[::3, 15] = np.nan
    residuals = residualize_on_forced(build_dataset(X, y, forced=["batch"]), 0, Workers(1)).get_columns(
        np.array([15])
    )[0]
    assert (np.isnan(residuals) == X.iloc[:, 15].isna()).all()
    assert np.ptp(pd.Series(residuals).groupby(X["batch"]).mean()) < 0.25 * np.nanstd(residuals)


def test_residuals_match_weighted_least_squares():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"site": rng.choice(list("abc"), 30), "age": rng.normal(size=30), "other": range(30)})
    values, weights = rng.normal(size=(2, 30)), rng.uniform(0.5, 2, 30)
    design, root = pd.get_dummies(X[["site", "age"]]).to_numpy(float), np.sqrt(weights)[:, None]
    expected = values.T - design @ np.linalg.lstsq(design * root, values.T * root)[0]
    dataset = build_dataset(X, values[0], sample_weight=weights, forced=["site", "age"])
    assert compute_forced_residuals(dataset, values) == pytest.approx(expected.T, abs=1e-6)


def test_charts_label_forced_feature_instead_of_discarding_it():
    X, y = make_confounded(0, width=40)
    result = create_boruta_selector(always=["gene38"]).fit(X, y).result_
    assert result.verdicts[39] == "discard"
    counts = dict(trace["name"].split(": ") for trace in plot_binomial(result)["data"][1:])
    assert (counts["Forced"], int(counts["Discard"])) == ("1", result.verdicts.count("discard") - 1)
    assert "gene38 <i>(forced)</i>" in plot_hits(result)["layout"]["yaxis"]["ticktext"]
