"""Boruta as a scikit-learn selector."""

import warnings
from typing import Any, Self

import numpy as np

from featsel_core.boruta.method import Boruta
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.boruta.thresholds import check_trial_count
from featsel_core.parameters import resolve_seed, validate_integer
from featsel_core.selection.q_values import compute_q_values
from featsel_core.selection.selector import BaseSelector
from featsel_core.workers import Workers


class BorutaSelector(BaseSelector):
    """Select every feature whose importance consistently exceeds that of permuted shadow features.

    Parameters
    ----------
    estimator : None, a model name or a scikit-learn compatible estimator
        None uses the built-in forest. An estimator's importances are its `feature_importances_` or `coef_`,
        or else permutation importances on held-out rows.
    trials : int
        The maximum number of trials. Each fits one model.
    alpha : float
        Each decision threshold cuts a tail of alpha / n_features from Binomial(trials, ½). It is not an
        error rate.
    cut_points : (discard at most, keep at least) or None
        Hit thresholds for the last trial, which override `alpha`. All trials then run.
    shadow_pool : "adaptive", "active" or "fixed"
        How the number of shadow features changes as features are discarded.
    n_trees, max_depth : "auto" or int
        `max_depth=None` is unlimited. Values other than "auto" are also set on `estimator`.
    tree_rows : "auto", int or None
        The maximum number of training rows per built-in tree. None disables subsampling.
    thresholds : "mixed" or "exact"
        With "exact", every built-in tree evaluates all split thresholds. With "mixed", three trees in four
        use a random threshold.
    importance : None, function(model) or function(model, X, y)
        Returns one importance for each input column of the fitted estimator.
    include_maybe : bool
        Whether `support_` includes the "maybe" (tentative) features.
    always : column names or indices
        Forced features, included in `support_` whatever their verdict. The others are adjusted for these.
    min_features : int or None
        The minimum size of `support_`, reached by adding the best-ranked remaining features.
    related_rows : "auto" or None
        "auto" detects dependent rows and samples them jointly. None assumes independent rows.
    task : None, "classification", "regression" or "survival"
        None infers the task from the estimator, or else from the target.
    n_jobs, random_state : int or None
        The result does not depend on `n_jobs`.

    Attributes
    ----------
    support_, hits_, verdicts_ : per feature, a boolean, a hit count and "keep", "maybe" or "discard"
    support_weak_ : boolean mask of the "maybe" features
    q_values_ : per feature, the smallest false discovery rate at which it is selected; NaN if forced
        From score tests, which do not affect `support_`. The null hypothesis is that a feature is independent
        of the target and of its predictors, given `always`. A feature correlated with a cause is not null.
    dependence_ : the DependenceReport: how the folds changed and which rows were dropped
    history_, stop_reason_, result_, task_, n_blank_targets_

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(300, 8))
    >>> BorutaSelector(random_state=0).fit(X, X[:, 2] * X[:, 5] > 0).get_support(indices=True)
    array([2, 5])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        trials: int = BorutaSettings.trials,
        alpha: float = BorutaSettings.alpha,
        cut_points: tuple[int, int] | None = None,
        shadow_pool: str = BorutaSettings.shadow_pool,
        n_trees: int | str = BorutaSettings.n_trees,
        max_depth: int | str | None = BorutaSettings.max_depth,
        tree_rows: int | str | None = BorutaSettings.tree_rows,
        thresholds: str = BorutaSettings.thresholds,
        importance: Any = None,
        include_maybe: bool = BorutaSettings.include_maybe,
        always: Any = None,
        min_features: int | None = None,
        related_rows: str | None = "auto",
        task: str | None = None,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.trials = trials
        self.alpha = alpha
        self.cut_points = cut_points
        self.shadow_pool = shadow_pool
        self.n_trees = n_trees
        self.max_depth = max_depth
        self.tree_rows = tree_rows
        self.thresholds = thresholds
        self.importance = importance
        self.include_maybe = include_maybe
        self.always = always
        self.min_features = min_features
        self.related_rows = related_rows
        self.task = task
        self.n_jobs = n_jobs
        self.random_state = random_state

    def build_method(self) -> Boruta:
        model = BorutaSettings.model if self.estimator is None else self.estimator
        parameters = self._get_settings_params(BorutaSettings)
        return Boruta(BorutaSettings(**parameters, model=model, seed=resolve_seed(self.random_state)))

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, times: Any = None) -> Self:
        """Run Boruta. Bagging and shadow permutations keep `groups`, or blocks of `times`, intact."""
        method = self.build_method()
        dataset = self.build_dataset(X, y, groups, sample_weight, times)
        validate_integer("min_features", self.min_features or 0, 0, dataset.n_features)
        if warning := check_trial_count(dataset.n_features, method.settings):
            warnings.warn(warning, stacklevel=2)
        workers = Workers(self.n_jobs)
        result = method.create_search(dataset).run_to_completion(workers)
        self._set_fitted_attributes(X, dataset, result)
        self.hits_, self.verdicts_ = result.hits.astype(np.intp), np.array(result.verdicts)
        self.support_weak_ = self.verdicts_ == "maybe"
        self.q_values_ = compute_q_values(dataset, method.settings.seed, workers)
        return self
