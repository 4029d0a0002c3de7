"""Score tests that screen features for association with a model's residuals."""

from math import sqrt

import numpy as np
from scipy.special import betainc, chdtrc

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.permutations import assign_clusters, sort_by_cluster
from featsel_core.dataset.splits import sample_row_indices
from featsel_core.models.preprocessing.design import encode_fold, make_full_fold

# Under the global null, about this fraction of datasets yield a false discovery.
FALSE_DISCOVERY_RATE = 0.01
# Weighted Bonferroni split of that level among the linear, nonlinear and interaction tests.
LINEAR_WEIGHT, NONLINEAR_WEIGHT, INTERACTION_WEIGHT = 0.8, 0.1, 0.1
# A feature below this fraction of the largest statistic would be masked, so it is left for a later call.
MIN_STATISTIC_RATIO = 0.1
MAX_TESTED_VALUES, MIN_TESTED_ROWS = 2_000_000, 5_000
MAX_PAIR_PRODUCTS, MAX_PAIRED_COLUMNS, MAX_TESTED_PAIRS = 5e8, 1000, 20
MAX_OUTPUTS, MAX_Z_SCORE = 8, 3.0
MIN_CORRECTED_CLUSTERS, MAX_TIED_FRACTION = 10, 0.25


def sample_tested_rows(dataset: EncodedDataset, seed: int) -> Ints:
    """Return the indices of the rows to test: all of them, or a sample if the table is large."""
    limit = max(MIN_TESTED_ROWS, MAX_TESTED_VALUES // dataset.encoded_width)
    return sample_row_indices(dataset.target, limit, seed)


class ScoreTests:
    """Tests each feature's linear, nonlinear and pairwise interaction terms against residuals."""

    def __init__(self, dataset: EncodedDataset, ranking: Ints, seed: int) -> None:
        """If there are too many pairs, only those among the first features in `ranking` are tested."""
        self._rows, self._cluster_starts = sort_by_cluster(
            sample_tested_rows(dataset, seed), assign_clusters(dataset)
        )
        design, source_features = encode_fold(
            make_full_fold(dataset.take_rows(self._rows), False, seed), "scaled"
        )
        order = np.argsort(np.argsort(ranking)[source_features], kind="stable")
        self._design = design[order].clip(-MAX_Z_SCORE, MAX_Z_SCORE)
        self._source_features = source_features[order]
        self._column_counts = np.bincount(source_features)

    def screen_features(
        self, residuals: Floats, candidates: Ints, partners: Ints | None = None, n_discovered: int = 0
    ) -> Ints:
        """Return the significant `candidates`, in order of increasing p-value.

        `residuals` are indexed [output, row]. If `partners` is given, interactions with those features and
        among the candidates are tested too. `n_discovered` counts the discoveries of earlier calls.
        """
        p_values, max_statistics = self.test_features(residuals, candidates, partners, conservative=True)
        significant = candidates[_select_discoveries(p_values[candidates], n_discovered)]
        return significant[
            max_statistics[significant] >= MIN_STATISTIC_RATIO * max_statistics[significant].max(initial=0)
        ]

    def test_features(
        self, residuals: Floats, candidates: Ints, partners: Ints | None, conservative: bool = False
    ) -> tuple[Floats, Floats]:
        """Return each feature's p-value, corrected for its several tests, and its largest statistic.

        Only the entries of `candidates` are meaningful. `conservative` omits the finite-sample correction,
        and tests interactions among at most half as many design columns as there are rows.
        """
        p_values, max_statistics = np.ones(len(self._column_counts)), np.zeros(len(self._column_counts))
        scores = _whiten_residuals(residuals[:, self._rows])
        is_candidate = np.isin(self._source_features, candidates)
        if not len(scores) or not len(candidates):
            return p_values, max_statistics
        values, source_features = self._design[is_candidate], self._source_features[is_candidate]
        nonlinear_terms = (np.abs(values), np.sin(2.5 * values), np.cos(3 * values))
        tests = [(source_features, self._compute_statistics(values, scores), 1 / LINEAR_WEIGHT)]
        if not conservative:
            p_values[:] = self._correct_linear_tests(values, source_features, tests[0][1], len(scores))
        tests += [
            (source_features, self._compute_statistics(term, scores), len(nonlinear_terms) / NONLINEAR_WEIGHT)
            for term in nonlinear_terms
        ]
        if partners is not None:
            max_paired_columns = len(self._rows) // 2 if conservative else MAX_PAIRED_COLUMNS
            pairs, products, n_partners = self._find_strongest_pairs(
                scores, is_candidate, np.isin(self._source_features, partners), max_paired_columns
            )
            tests += [
                (members, self._compute_statistics(products, scores), n_partners / INTERACTION_WEIGHT)
                for members in pairs
            ]
        for features, statistics, correction in tests:
            np.minimum.at(
                p_values,
                features,
                chdtrc(len(scores), statistics) * correction * self._column_counts[features],
            )
            np.maximum.at(max_statistics, features, statistics)
        return p_values, max_statistics

    def test_categories(self, residuals: Floats, codes: Ints) -> float:
        """Return the p-value of an omnibus test that `residuals` have the same mean for all `codes`.

        The statistic is Σ z² over categories and outputs, with the variances of `_compute_statistics`.
        """
        scores = _whiten_residuals(residuals[:, self._rows])
        _, codes, counts = np.unique(codes[self._rows], return_inverse=True, return_counts=True)
        clusters = np.arange(len(self._cluster_starts) - 1).repeat(np.diff(self._cluster_starts))
        cells, cell_indices = np.unique(clusters * len(counts) + codes, return_inverse=True)
        cell_codes, statistic = cells % len(counts), 0.0
        for score in scores:
            sums = np.bincount(cell_indices, score)
            variances = np.maximum(counts, np.bincount(cell_codes, np.square(sums)))
            statistic += (np.square(np.bincount(cell_codes, sums)) / variances).sum()
        degrees_of_freedom = len(scores) * (len(counts) - 1)
        return float(chdtrc(degrees_of_freedom, statistic)) if degrees_of_freedom else 1.0

    def _correct_linear_tests(
        self, values: Floats, source_features: Ints, statistics: Floats, n_outputs: int
    ) -> Floats:
        """Return each feature's p-value from a beta tail, as in a t-test, or 1 if it is not continuous.

        z² is at most the cluster count, so χ² is conservative with few clusters. The beta tail would be too
        thin for a column with many ties.
        """
        p_values, n_clusters = np.ones(len(self._column_counts)), len(self._cluster_starts) - 1
        if n_clusters >= MIN_CORRECTED_CLUSTERS:
            is_extreme = (values == values.min(axis=1)[:, None]) | (values == values.max(axis=1)[:, None])
            is_continuous = is_extreme.mean(axis=1) < MAX_TIED_FRACTION
            features = source_features[is_continuous]
            unexplained = np.maximum(1 - statistics[is_continuous] / (n_outputs * n_clusters), 0)
            tails = betainc(n_outputs * (n_clusters - 2) / 2, n_outputs / 2, unexplained)
            np.minimum.at(p_values, features, tails * self._column_counts[features] / LINEAR_WEIGHT)
        return p_values

    def _compute_statistics(self, values: Floats, scores: Floats) -> Floats:
        """Return Σ z² over the outputs for each row of `values`. It is χ² under the null.

        The variance is the larger of the permutation variance and the cluster-robust sandwich estimate. The
        first is too small with dependent rows or an outlier, the second for an indicator with no rare class.
        """
        values = values - values.mean(axis=1, keepdims=True)
        permutation_variance, total = np.einsum("cr,cr->c", values, values), np.zeros(len(values))
        for score in scores:
            terms = values * score
            if len(self._cluster_starts) <= len(score):
                terms = np.add.reduceat(terms, self._cluster_starts[:-1], axis=1)
            variance = np.maximum(permutation_variance, np.einsum("cr,cr->c", terms, terms))
            total += np.square(terms.sum(axis=1)) / (variance + 1e-6)
        return total

    def _find_strongest_pairs(
        self, scores: Floats, is_candidate: Bools, is_partner: Bools, max_columns: int
    ) -> tuple[Ints, Floats, int]:
        """Return the strongest pairs' source features, their products, and the columns compared."""
        max_columns = min(max_columns, int(sqrt(MAX_PAIR_PRODUCTS / scores.size)))
        indices = np.flatnonzero(is_candidate | is_partner)[:max_columns]
        factors = self._design[indices].clip(-1, 1)
        source_features = self._source_features[indices]
        is_tested = is_candidate[indices]
        factors -= factors.mean(axis=1, keepdims=True)
        factors /= factors.std(axis=1, keepdims=True) + 1e-6
        strengths = sum(np.square((factors * score) @ factors.T) for score in scores)
        strengths *= (source_features[:, None] < source_features) & (is_tested[:, None] | is_tested)
        count = min(MAX_TESTED_PAIRS, int(np.count_nonzero(strengths)))
        best = np.array(
            np.unravel_index(np.argpartition(-strengths, count, axis=None)[:count], strengths.shape)
        )
        return source_features[best], factors[best[0]] * factors[best[1]], len(indices)


def _select_discoveries(p_values: Floats, n_discovered: int) -> Ints:
    """Apply the Benjamini-Hochberg step-up rule, discounting up to half of the tests as non-null."""
    order, n_tests = np.argsort(p_values, kind="stable"), n_discovered + len(p_values)
    counts = np.arange(n_discovered + 1, n_tests + 1)
    thresholds = FALSE_DISCOVERY_RATE * counts / np.maximum(n_tests + 1 - counts, n_tests / 2)
    return order[: np.flatnonzero(p_values[order] <= thresholds).max(initial=-1) + 1]


def _whiten_residuals(residuals: Floats) -> Floats:
    """Return the leading principal components of `residuals`, scaled to unit variance."""
    residuals = residuals - residuals.mean(axis=1, keepdims=True)
    variances, eigenvectors = np.linalg.eigh(
        np.einsum("ir,jr->ij", residuals, residuals) / residuals.shape[1]
    )
    components = np.flatnonzero(variances > 1e-6 * variances.max())[-MAX_OUTPUTS:]
    scaled = eigenvectors[:, components] / np.sqrt(variances[components])
    return np.einsum("io,ir->or", scaled, residuals).astype(np.float32)
