"""Infer the task from the name of a metric or a scikit-learn scorer."""

import re
from typing import Any

from featsel_core.dataset.target import Task
from featsel_core.metrics.registry import get_metric_task

_REGRESSION_NAME_PATTERN = re.compile(r"error|deviance|variance|pinball")


def get_score_function_name(scorer: Any) -> str:
    """Return the name of the metric function inside a scikit-learn scorer, or "" for anything else."""
    return getattr(getattr(scorer, "_score_func", None), "__name__", "")


def infer_scoring_task(scoring: Any) -> Task | None:
    """Return the task of a registered metric or a scikit-learn scorer name, and otherwise None.

    >>> infer_scoring_task("neg_mean_squared_error"), infer_scoring_task("f1_weighted")
    ('regression', 'classification')
    """
    if re.search("deviance|tweedie", get_score_function_name(scoring)):
        return "regression"
    if (task := get_metric_task(scoring)) or not isinstance(scoring, str):
        return task
    # A local import, because scikit-learn is slow to import and reading a file does not need it.
    from sklearn.metrics import get_scorer_names

    if scoring not in get_scorer_names():
        return None
    return "regression" if _REGRESSION_NAME_PATTERN.search(scoring) else "classification"
