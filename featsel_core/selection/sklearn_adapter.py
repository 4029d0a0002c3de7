"""Adapt any scikit-learn selector to the `Method` protocol."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.errors import InputError
from featsel_core.models.preprocessing.design import encode_fold, make_full_fold
from featsel_core.models.sklearn_adapter.estimators import clone_with_parameters, encode_labels
from featsel_core.models.sklearn_adapter.thread_limits import limit_native_threads
from featsel_core.selection.baselines import TopKSelection
from featsel_core.selection.rankings import get_linear_ranker
from featsel_core.workers import Workers


@dataclass(frozen=True)
class SklearnSelectorAdapter:
    """Fits `selector` on numeric, imputed columns. A feature is selected if any of its columns is."""

    selector: Any
    max_features: None = None

    def __post_init__(self) -> None:
        if isinstance(self.selector, type) or not hasattr(self.selector, "get_support"):
            raise InputError(
                "selector must be an instance with fit and get_support methods, such as "
                f"GeneticSelector() or SelectKBest(), got {self.selector!r}.",
                "selector",
            )

    @property
    def key(self) -> str:
        return type(self.selector).__name__

    def select(self, dataset: EncodedDataset, seed: int, workers: Workers) -> TopKSelection:
        workers.raise_if_stopped()
        fold = make_full_fold(dataset, False, seed)
        design, source_features = encode_fold(fold, "raw")
        fitted = clone_with_parameters(self.selector, {"random_state": seed % 2**31}, only_unset=True)
        try:
            with limit_native_threads():
                fitted.fit(design.T, encode_labels(fitted, fold.train_target))
        except ValueError as error:
            raise InputError(f"{self.key} could not be fitted to this table: {error}") from error
        selected = np.union1d(source_features[fitted.get_support()], dataset.forced)
        scores = _get_selector_scores(fitted, len(source_features))
        ranker = get_linear_ranker(dataset, seed)
        order = ranker.rank_by_f_test() if scores is None else _rank_by_max_score(scores, source_features)
        ranking = order[np.argsort(~np.isin(order, selected), kind="stable")]
        return TopKSelection(ranking, dataset.forced, len(selected))


def _get_selector_scores(fitted: Any, width: int) -> Floats | None:
    for name, sign in (("ranking_", -1), ("scores_", 1)):
        if np.shape(values := getattr(fitted, name, ())) == (width,):
            return np.nan_to_num(sign * np.asarray(values, np.float64), nan=-np.inf)
    return None


def _rank_by_max_score(scores: Floats, source_features: Ints) -> Ints:
    return np.array(list(dict.fromkeys(source_features[np.argsort(-scores, kind="stable")].tolist())))
