"""The dummy baseline: the best score that a metric allows without any feature."""

import numpy as np

from featsel_core.arrays import Floats
from featsel_core.dataset.target import Target
from featsel_core.metrics.registry import Metric
from featsel_core.metrics.scoring import score_predictions
from featsel_core.models.scorer import FoldScorer

_N_RANDOM_SAMPLES = 20


def score_dummy_baseline(scorer: FoldScorer, metric: Metric) -> float:
    """Return the test score of the constant prediction that scores best on the training rows.

    For F1 that is the positive class for every row; the majority class would score 0.
    """
    fold = scorer.fold
    if metric.scorer is not None:
        return float(scorer.score(np.zeros((1, fold.dataset.n_features), np.bool_))[0])
    train, weights = fold.train_target, fold.dataset.weights[: fold.n_train]
    constants = _list_constant_predictions(train, weights)
    train_scores = [
        score_predictions(metric.key, _broadcast_prediction(constant, fold.n_train), train, weights)[0]
        for constant in constants
    ]
    best_index = int(np.argmax(metric.sign * np.array(train_scores)))
    score = float(scorer.score_predictions(_broadcast_prediction(constants[best_index], fold.n_test))[0])
    if train.is_multiclass and metric.rewards_random_labels:
        # Under macro averaging, stratified random predictions outscore any constant.
        random_labels = np.random.default_rng(fold.seed).choice(
            train.codes, (_N_RANDOM_SAMPLES, 1, fold.n_test)
        )
        one_hot = (random_labels == np.arange(len(train.classes))[:, None]).astype(np.float32)
        return float(scorer.score_predictions(one_hot).mean())
    return score


def _list_constant_predictions(train: Target, weights: Floats) -> list[Floats]:
    if not train.is_classification:
        median = np.quantile(train.values, 0.5, weights=weights, method="inverted_cdf")
        return [np.array([np.average(train.values, weights=weights)]), np.array([median])]
    class_priors = np.bincount(train.codes, weights, len(train.classes)) / weights.sum()
    return [class_priors[1:], np.ones(1), np.zeros(1)] if len(class_priors) == 2 else [class_priors]


def _broadcast_prediction(outputs: Floats, n_rows: int) -> Floats:
    return np.broadcast_to(outputs[None, :, None], (1, len(outputs), n_rows))
