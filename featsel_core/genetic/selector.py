"""The genetic algorithm as a scikit-learn selector."""

from collections.abc import Iterator
from typing import Any, Self

from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.building import apply_cost_constraints
from featsel_core.genetic.method import Genetic
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.parameters import resolve_seed
from featsel_core.selection.selector import BaseSelector
from featsel_core.workers import Workers


class GeneticSelector(BaseSelector):
    """Select a small subset of features that predicts well, with a genetic algorithm.

    Parameters
    ----------
    estimator : None, a model name or a scikit-learn compatible estimator
        None is a fast surrogate model, or "linear" under the classic strategy. "blend", "knn" and "forest"
        are also built in.
    n, k : int
        The population size, and the number of parents that survive each generation (2 ≤ k < n).
    p, q : float
        A child is mutated with probability q, and each of its bits then flips with probability p.
    generations : int
        The number of generations, including the first.
    strategy : "elitist" or "classic"
        "elitist" searches a screened pool with a size penalty, by truncation selection and uniform crossover.
        "classic" searches all features without a penalty, by roulette selection and one-point crossover.
    init : "random" or "ranked"
        The initial population: random subsets, or the top of a feature ranking at several sizes.
    selection : None, "truncation", "tournament" or "roulette"
    crossover : None, "uniform" or "one_point"
        None is the strategy's operator.
    scoring : None, a metric name or a scikit-learn scorer
        None is the Brier skill score or R². Under the classic strategy it is F1, average precision for an
        imbalanced binary target, and R² for regression.
    cv : int, a splitter or a list of splits
        The surrogate model needs folds only for dependent rows, another metric or a custom splitter.
    max_features, min_features : int or None
        Bounds on the number of features in a subset.
    feature_groups : list of lists of column names or indices
        Features that are selected all or none.
    costs : {column: number}
        The cost of each feature, 1 by default. A group costs the sum of its features.
    budget : number or None
        The maximum cost of a subset.
    always, start : column names, indices or a mask
        Forced features, and one subset to include in the initial population.
    patience : "auto", int or None
        Stop after this many generations without improvement. "auto" and None never stop early.
    related_rows : "auto" or None
        "auto" detects duplicate rows, clusters and serial correlation, and builds the folds accordingly.
        Synthetic (SMOTE) rows are excluded. None assumes independent rows.
    task : None, "classification" or "regression"
        None infers the task from the estimator or the metric, or else from the target.
    positive_class : a label or None
        For two classes, under a metric such as F1; the default Brier skill score is symmetric.
        None is the label that denotes a case, such as "yes", else the rarer, else the last in sort order.
    class_weight : "auto", "balanced" or None
        "auto" balances an imbalanced target for named models, under metrics that benefit from it.
    max_rows : "auto", int or None
        A table with more rows is subsampled. None uses every row.
    n_jobs, random_state : int or None
        The result does not depend on `n_jobs`.

    Attributes
    ----------
    support_ : boolean mask of the selected features
    ranking_ : 1 for a selected feature, then 2, 3, … for the rest, best first
    feature_importances_ : for a selected feature, the fitness lost by the fittest subset that the search
        saw without it, and 0 for the others. Scaled to a sum of 1 unless all are 0. It is not held out
    fitness_history_ : the best fitness so far, which is the score after the size penalty, for each generation
    best_score_ : the best score seen, before the penalty. It is optimistically biased; see `validate`
    chosen_score_ : the score of the selected subset, which is the fittest
    dependence_ : the DependenceReport: how the folds changed and which rows were dropped
    all_columns_score_, history_, stop_reason_, result_, task_, n_blank_targets_

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> GeneticSelector(random_state=0).fit(X, X[:, 2] - X[:, 5] > 0).get_support(indices=True)
    array([2, 5])
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        n: int = GeneticSettings.n,
        k: int = GeneticSettings.k,
        p: float = GeneticSettings.p,
        q: float = GeneticSettings.q,
        generations: int = GeneticSettings.generations,
        strategy: str = GeneticSettings.strategy,
        init: str = GeneticSettings.init,
        selection: str | None = None,
        crossover: str | None = None,
        scoring: Any = None,
        cv: Any = GeneticSettings.cv,
        max_features: int | None = None,
        min_features: int | None = None,
        feature_groups: Any = None,
        costs: Any = None,
        budget: float | None = None,
        always: Any = None,
        start: Any = None,
        patience: int | str | None = GeneticSettings.patience,
        related_rows: str | None = "auto",
        task: str | None = None,
        positive_class: Any = None,
        class_weight: str | None = GeneticSettings.class_weight,
        max_rows: int | str | None = GeneticSettings.max_rows,
        n_jobs: int | None = -1,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.n = n
        self.k = k
        self.p = p
        self.q = q
        self.generations = generations
        self.strategy = strategy
        self.init = init
        self.selection = selection
        self.crossover = crossover
        self.scoring = scoring
        self.cv = cv
        self.max_features = max_features
        self.min_features = min_features
        self.feature_groups = feature_groups
        self.costs = costs
        self.budget = budget
        self.always = always
        self.start = start
        self.patience = patience
        self.related_rows = related_rows
        self.task = task
        self.positive_class = positive_class
        self.class_weight = class_weight
        self.max_rows = max_rows
        self.n_jobs = n_jobs
        self.random_state = random_state

    def build_method(self) -> Genetic:
        parameters = self._get_settings_params(GeneticSettings)
        if isinstance(self.cv, Iterator):
            parameters["cv"] = list(self.cv)
        model = GeneticSettings.model if self.estimator is None else self.estimator
        return Genetic(GeneticSettings(**parameters, model=model, seed=resolve_seed(self.random_state)))

    def build_dataset(self, *arguments: Any, **keywords: Any) -> EncodedDataset:
        return apply_cost_constraints(
            super().build_dataset(*arguments, **keywords), self.feature_groups, self.costs, self.budget
        )

    def fit(self, X: Any, y: Any, groups: Any = None, sample_weight: Any = None, times: Any = None) -> Self:
        """Run the search. Folds keep `groups` intact, and with `times` they test only on later rows."""
        method = self.build_method()
        dataset = self.build_dataset(X, y, groups, sample_weight, times)
        result = method.create_search(dataset).run_to_completion(Workers(self.n_jobs))
        self._set_fitted_attributes(X, dataset, result)
        self.best_score_, self.chosen_score_ = result.best_score, result.chosen_score
        self.all_columns_score_, self.fitness_history_ = result.all_columns_score, result.fitness_history
        return self
