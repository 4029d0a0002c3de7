"""Compare features with shadow features, on the target and on the residuals of strong features."""

from dataclasses import replace

import numpy as np

from featsel_core.arrays import Floats, Ints
from featsel_core.boruta.importance import can_use_sample_weights, create_importance
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.boruta.shadows import MIN_ADAPTIVE_SHADOWS, MIN_SHADOWS
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.permutations import RowSample
from featsel_core.models.importance.score_tests import ScoreTests
from featsel_core.models.preprocessing.censoring import impute_censored_times
from featsel_core.models.preprocessing.residualization import residualize_on_forced, residualize_target
from featsel_core.workers import Workers

# A strong feature exceeds this Z-score in the first trial, and this multiple of the best shadow's.
MIN_STRONG_Z_SCORE, MIN_STRONG_SHADOW_RATIO = 2.5, 2.0
MAX_STRONG_FEATURES, MAX_INTERACTION_PARTNERS = 40, 3
# Features that explain a smaller fraction of the target's variance do not mask other features.
MIN_EXPLAINED_FRACTION = 0.1
MAX_SCREENING_ROUNDS = 4


class AuxiliaryComparison:
    """Compares `columns` with their own shadows. `context` features are fitted but not scored."""

    def __init__(
        self,
        dataset: EncodedDataset,
        columns: Ints,
        context: Ints,
        shadow_count: int,
        settings: BorutaSettings,
        workers: Workers,
    ) -> None:
        self.columns = columns
        self._feature_indices = np.arange(len(columns) + len(context))
        self._sources = np.resize(np.arange(len(columns)), max(shadow_count, len(columns)))
        self._importance = create_importance(
            dataset.take_columns(np.concatenate([columns, context])), settings, workers
        )

    def compute_margins(self, draw: RowSample, trial: int) -> Floats:
        """Return each feature's importance minus the maximum shadow importance."""
        importances = self._importance.measure(self._feature_indices, self._sources, draw, trial)
        return importances[: len(self.columns)] - importances[len(self._feature_indices) :].max()


class ShadowComparison:
    """Compares every feature with the trial's shadows, after adjusting for the forced features.

    Forced features get an auxiliary comparison on the unadjusted target. Features masked by strong ones get
    one on the strong features' residuals. An auxiliary margin is added to the main comparison's maximum
    shadow importance, so a hit is always an importance above that maximum.
    """

    def __init__(self, dataset: EncodedDataset, settings: BorutaSettings, workers: Workers) -> None:
        self._settings, self._workers = settings, workers
        dataset = impute_censored_times(dataset, settings.seed, workers)
        self._forced = np.array(dataset.forced, dtype=np.intp)
        self._adjusted = residualize_on_forced(dataset, settings.seed, workers)
        if not can_use_sample_weights(dataset, settings):
            self._adjusted = replace(self._adjusted, weights=dataset.weights)
        self._importance = create_importance(self._adjusted, settings, workers)
        self._forced_comparison = (
            AuxiliaryComparison(
                dataset, self._forced, self._forced[:0], MIN_ADAPTIVE_SHADOWS, settings, workers
            )
            if dataset.forced
            else None
        )
        self._residual_comparisons: list[AuxiliaryComparison] = []

    @property
    def screened_features(self) -> tuple[int, ...]:
        return tuple(
            sorted(int(column) for comparison in self._residual_comparisons for column in comparison.columns)
        )

    def compute_importances(
        self, active: Ints, sources: Ints, draw: RowSample, trial: int
    ) -> tuple[Floats, Floats]:
        """Return the importances of the `active` features and of the shadows of `sources`."""
        feature_indices = np.union1d(active, self._forced)
        real, shadows = np.split(
            self._importance.measure(feature_indices, sources, draw, trial), [len(feature_indices)]
        )
        importances, best_shadow = np.full(self._adjusted.n_features, np.inf), shadows.max()
        importances[feature_indices] = real
        if trial == 1 and self._settings.uses_residual_screening:
            self._residual_comparisons = self._screen_residuals(importances, best_shadow)
        for comparison in self._residual_comparisons:
            if (missed := importances[comparison.columns] <= best_shadow).any():
                boosted = np.maximum(
                    importances[comparison.columns], best_shadow + comparison.compute_margins(draw, trial)
                )
                importances[comparison.columns[missed]] = boosted[missed]
        if self._forced_comparison is not None:
            importances[self._forced] = best_shadow + self._forced_comparison.compute_margins(draw, trial)
        return importances[active].astype(np.float32), shadows.astype(np.float32)

    def _screen_residuals(self, importances: Floats, best_shadow: float) -> list[AuxiliaryComparison]:
        """Screen for masked features in rounds, residualizing on those found in earlier rounds."""
        adjusted, settings, workers = self._adjusted, self._settings, self._workers
        ranking = np.argsort(-importances, kind="stable")
        unforced = ranking[~np.isin(ranking, self._forced)]
        strong = unforced[
            importances[unforced] > max(MIN_STRONG_Z_SCORE, MIN_STRONG_SHADOW_RATIO * best_shadow)
        ][:MAX_STRONG_FEATURES]
        others, covariates = unforced[len(strong) :], np.concatenate([self._forced, strong])
        partners, n_screened, tests = covariates[:MAX_INTERACTION_PARTNERS], 0, None
        comparisons: list[AuxiliaryComparison] = []
        while (
            len(strong)
            and len(comparisons) < MAX_SCREENING_ROUNDS
            and (importances[others] <= best_shadow).any()
        ):
            residualized = residualize_target(adjusted, covariates, settings.seed, workers)
            if residualized.explained_variance < MIN_EXPLAINED_FRACTION:
                break
            tests = tests or ScoreTests(adjusted, ranking, settings.seed)
            screened = tests.screen_features(residualized.residuals, others, partners, n_screened)
            if not len(screened):
                break
            # The score tests already correct for multiple comparisons, so a few shadows are enough.
            comparisons.append(
                AuxiliaryComparison(residualized.dataset, screened, partners, MIN_SHADOWS, settings, workers)
            )
            covariates, others = np.concatenate([covariates, screened]), others[~np.isin(others, screened)]
            n_screened += len(screened)
        return comparisons
