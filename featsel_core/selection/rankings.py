"""Fast feature rankings, best first, which initialize a search and serve as baselines."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np
from scipy.special import betainc

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.splits import resolve_row_limit, subsample_dataset
from featsel_core.models.boosted import BoostedTrees
from featsel_core.models.importance.permutation import ForestImportance
from featsel_core.models.importance.row_sampler import RowSampler
from featsel_core.models.preprocessing.design import encode_fold, make_full_fold
from featsel_core.models.registry import ForestSettings
from featsel_core.selection.q_values import adjust_p_values
from featsel_core.workers import Workers

# Trees on few rows are cheap and noisy, so the forest has FOREST_ROWS ÷ rows of them, within bounds.
FOREST_ROWS, MIN_FOREST_TREES, MAX_FOREST_TREES = 60_000, 200, 600
MAX_DESIGN_CELLS = 4_000_000
FOREST_KEEP_FRACTION = 0.25
MIN_FOREST_FEATURES = 40
MIN_SHADOWS, FALSE_DISCOVERY_RATE = 50, 0.2
ELIMINATION_ROUNDS, MAX_ELIMINATION_ROWS = 40, 10_000


class LinearRanker:
    """Linear rankings from a standardized design matrix and responses, one per class if multiclass."""

    def __init__(self, dataset: EncodedDataset, seed: int) -> None:
        self.dataset = subsample_dataset(dataset, max(1_000, MAX_DESIGN_CELLS // dataset.encoded_width), seed)
        self.design, self.source_features = encode_fold(make_full_fold(self.dataset, False, seed), "scaled")
        target = self.dataset.target
        if target.is_multiclass:
            responses = (target.values == np.flatnonzero(target.class_counts)[:, None]).astype(np.float64)
        else:
            responses = target.values[None]
        responses = responses - responses.mean(axis=1, keepdims=True)
        self.responses = (responses / (responses.std(axis=1, keepdims=True) + 1e-300)).astype(np.float32)
        self._squared_norms = np.square(self.design).sum(axis=1)

    def compute_univariate_scores(self) -> Floats:
        """Return the sum of squares of the responses that each design column explains alone."""
        squared_products = np.square(compute_inner_products(self.design, self.responses)).sum(axis=1)
        return squared_products / np.where(self._squared_norms > 0, self._squared_norms, np.inf)

    def rank_by_f_test(self) -> Ints:
        """Rank by the univariate F statistic. A categorical feature takes its best category's."""
        return self.rank_features(self.compute_univariate_scores())

    def select_by_f_test(self) -> Bools:
        """Return a mask of the features that the F-test finds at FALSE_DISCOVERY_RATE (Benjamini-Hochberg).

        Each design column is one test, and the rows are assumed to be independent.
        """
        n_responses, n_rows = self.responses.shape
        # The standardized indicators of all classes have one degree of freedom fewer than there are classes.
        degrees = max(1, n_responses - 1)
        r2 = self.compute_univariate_scores().astype(np.float64) * degrees / self.responses.size
        p_values = betainc(max(1, n_rows - 1 - degrees) / 2, degrees / 2, 1 - r2.clip(max=1))
        discovered = self.source_features[adjust_p_values(p_values) <= FALSE_DISCOVERY_RATE]
        return np.isin(np.arange(self.dataset.n_features), discovered)

    def rank_by_mrmr(self, size: int) -> Ints:
        """Rank by mRMR (Ding and Peng 2005): the F statistic over the correlation with those chosen."""
        explained = self.compute_univariate_scores()
        total = self.responses.size
        relevance = explained / np.maximum(total - explained, 1e-6 * total)
        norms = np.sqrt(self._squared_norms) + 1e-12
        scores, redundancy = relevance / (2 * relevance.max() + 1e-30), np.full(len(relevance), 1e-3)
        for step in range(min(size, self.dataset.n_features)):
            best = int((relevance / redundancy).argmax())
            if relevance[best] <= 0:
                break
            scores[best] = size - step
            relevance = np.where(self.source_features == self.source_features[best], 0, relevance)
            products = compute_inner_products(self.design, self.design[best][None])[:, 0]
            redundancy += np.abs(products) / (norms * norms[best])
        return self.rank_features(scores)

    def rank_features(self, scores: Floats) -> Ints:
        """Rank the source features by the maximum of `scores` over their design columns."""
        max_scores = np.zeros(self.dataset.n_features)
        np.maximum.at(max_scores, self.source_features, scores)
        return np.argsort(-max_scores, kind="stable")


_RANKER_CACHE: WeakKeyDictionary[EncodedDataset, dict[int, LinearRanker]] = WeakKeyDictionary()
_ELIMINATION_CACHE: WeakKeyDictionary[EncodedDataset, dict[int, Ints]] = WeakKeyDictionary()


def get_linear_ranker(dataset: EncodedDataset, seed: int) -> LinearRanker:
    """Return the ranker for `dataset` and `seed`, cached for the lifetime of `dataset`."""
    rankers = _RANKER_CACHE.setdefault(dataset, {})
    if seed not in rankers:
        rankers[seed] = LinearRanker(replace(dataset), seed)
    return rankers[seed]


def rank_by_forest(dataset: EncodedDataset, seed: int, workers: Workers) -> tuple[Ints, Bools]:
    """Return the ranking by forest importance, and a mask of the features that beat the shadows.

    The top quarter is ranked again repeatedly, so that interacting features occur in the same trees.
    """
    n_trees = min(MAX_FOREST_TREES, max(MIN_FOREST_TREES, FOREST_ROWS // dataset.n_rows))
    settings = ForestSettings(n_trees=n_trees, max_depth="auto", tree_rows="auto", thresholds="mixed")
    sampler, importance = RowSampler(dataset, settings), ForestImportance(dataset, settings, workers)
    order, count = np.arange(dataset.n_features), dataset.n_features
    sources = np.resize(order, max(count, MIN_SHADOWS))
    importances, shadow_importances = np.split(
        importance.measure(order, sources, sampler.draw_sample(seed), trial=1), [count]
    )
    order = np.argsort(-importances, kind="stable")
    while True:
        count = min(count, max(MIN_FOREST_FEATURES, int(count * FOREST_KEEP_FRACTION)))
        top_importances = importance.measure(
            order[:count], order[:0], sampler.draw_sample(seed + count), trial=1
        )
        order[:count] = order[np.argsort(-top_importances, kind="stable")]
        if count <= MIN_FOREST_FEATURES:
            return order, _select_above_shadows(importances, shadow_importances)


def _select_above_shadows(importances: Floats, shadow_importances: Floats) -> Bools:
    """Return a mask of the largest top set whose estimated FDR is at most FALSE_DISCOVERY_RATE.

    As in knockoff+ (Barber and Candès, 2015), the estimate adds one false positive, because the best null
    feature often exceeds every shadow.
    """
    ordered = np.sort(importances)[::-1]
    exceedances = len(shadow_importances) - np.searchsorted(np.sort(shadow_importances), ordered)
    false_positive_counts = 1 + exceedances * len(importances) / len(shadow_importances)
    thresholds = ordered[false_positive_counts <= FALSE_DISCOVERY_RATE * np.arange(1, len(importances) + 1)]
    return importances >= thresholds.min(initial=np.inf)


def compute_inner_products(first: Floats, second: Floats) -> Floats:
    # einsum sums in one fixed order, which BLAS does not promise across thread counts.
    return np.einsum("ir,jr->ij", first, second)


def rank_by_elimination(dataset: EncodedDataset, seed: int, workers: Workers) -> Ints:
    """Rank by recursive feature elimination on the split gain of boosted trees, cached like the ranker."""
    if seed in (rankings := _ELIMINATION_CACHE.setdefault(dataset, {})):
        return rankings[seed]
    sample = subsample_dataset(dataset, resolve_row_limit(dataset, MAX_ELIMINATION_ROWS, "auto"), seed)
    trees = BoostedTrees(make_full_fold(sample, False, seed), workers)
    order, count = np.arange(dataset.n_features), dataset.n_features
    while count > 2:
        gains = trees.compute_gains(np.isin(np.arange(dataset.n_features), order[:count]), ELIMINATION_ROUNDS)
        order[:count] = order[np.argsort(-gains[order[:count]], kind="stable")]
        count = min(count - 1, int(count * (0.5 if count > 60 else 0.75)))
    rankings[seed] = order
    return order
