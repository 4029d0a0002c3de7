"""`validate`: nested cross-validation of any feature selector."""

from copy import copy
from typing import Any

from featsel_core.dataset.building import build_dataset
from featsel_core.dataset.dependence.detection import RelatedRows
from featsel_core.dataset.frames import to_pandas, warn_if_misaligned
from featsel_core.metrics.scorer_names import infer_scoring_task
from featsel_core.models.registry import validate_model
from featsel_core.models.sklearn_adapter.estimators import infer_estimator_task
from featsel_core.parameters import resolve_seed
from featsel_core.selection.method import Method
from featsel_core.selection.selector import BaseSelector
from featsel_core.selection.sklearn_adapter import SklearnSelectorAdapter
from featsel_core.validation.nested_cv import NestedCV
from featsel_core.validation.records import ValidationResult
from featsel_core.validation.settings import ValidationSettings
from featsel_core.workers import Workers


def validate(
    selector: Any,
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    sample_weight: Any = None,
    times: Any = None,
    scoring: Any = None,
    estimator: Any = None,
    repeats: int | None = None,
    related_rows: RelatedRows = "auto",
    random_state: Any = 0,
) -> ValidationResult:
    """Score a selector by nested cross-validation. The selector is neither fitted nor changed.

    Parameters
    ----------
    selector : a `GeneticSelector`, a `BorutaSelector` or any scikit-learn selector
    X, y, groups, sample_weight, times : as for `fit`
    scoring : None, a metric's name or a scikit-learn scorer
        None is the selector's own, and otherwise ROC AUC, R² or concordance.
    estimator : None, a model's name or a scikit-learn style estimator
        The evaluation model. None is boosted trees blended with a linear model.
    repeats : int or None
        How often to draw the folds. None draws them again while the interval is wide.
    related_rows : "auto" or None
        "auto" detects duplicate rows, clusters and serial correlation, and builds the folds accordingly.
        Synthetic (SMOTE) rows are excluded. None treats the rows as independent, also in a featsel selector.
    random_state : int
        The seed of the folds for a third-party selector. A featsel selector uses its own.

    Returns
    -------
    Check

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.feature_selection import SelectKBest
    >>> X = np.random.default_rng(0).normal(size=(200, 8))
    >>> check = validate(SelectKBest(k=1), X, X[:, 2] > 0)
    >>> check.has_signal, check.score > check.dummy_score, float(check.frequency[2])
    (True, True, 1.0)
    """
    if estimator is not None:
        validate_model(estimator, parameter="estimator")
    method: Method
    if isinstance(selector, BaseSelector):
        if related_rows != "auto":
            selector = copy(selector).set_params(related_rows=related_rows)
        search_method = selector.build_method()
        method, options, n_jobs = search_method, search_method.get_validation_options(), selector.n_jobs
        dataset = selector.build_dataset(X, y, groups, sample_weight, times, scoring, estimator)
    else:
        method, options, n_jobs = SklearnSelectorAdapter(selector), {"seed": resolve_seed(random_state)}, -1
        task = (
            infer_estimator_task(estimator)
            or infer_estimator_task(getattr(selector, "estimator", None))
            or infer_scoring_task(scoring)
        )
        warn_if_misaligned(X, y=y, groups=groups, sample_weight=sample_weight, times=times)
        dataset = build_dataset(
            to_pandas(X),
            y,
            groups=groups,
            sample_weight=sample_weight,
            times=times,
            task=task,
            related_rows=related_rows,
        )
    overrides = {"scoring": scoring, "model": estimator, "repeats": repeats}
    settings = ValidationSettings(
        **options | {name: value for name, value in overrides.items() if value is not None}
    )
    return NestedCV(dataset, [method], settings).run_to_completion(Workers(n_jobs))[method.key]
