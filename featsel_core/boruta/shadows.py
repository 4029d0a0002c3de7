"""Sample the source features and row permutations of a trial's shadow features."""

import numpy as np

from featsel_core.arrays import Ints
from featsel_core.boruta.records import Trial
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.dataset import EncodedDataset
from featsel_core.dataset.drift import center_drifting_series
from featsel_core.models.importance.row_sampler import RowSampler

MIN_SHADOWS = 5
# With few features, one kept feature would halve an already small pool and admit false positives.
MIN_ADAPTIVE_SHADOWS = 25


def sample_shadow_sources(
    pool: str, n_features: int, active: Ints, n_kept: int, rng: np.random.Generator
) -> Ints:
    """Return the source feature index of each shadow in a trial."""
    if pool == "fixed":
        return np.arange(n_features)
    if pool == "active":
        return np.resize(active, max(MIN_SHADOWS, len(active)))
    count = max(
        MIN_SHADOWS, min(2 * n_features, MIN_ADAPTIVE_SHADOWS), len(active), n_features // (1 + n_kept)
    )
    return np.resize(rng.permutation(n_features), count)


def rebuild_shadow_rows(
    dataset: EncodedDataset, settings: BorutaSettings, trial: Trial, shadows: list[int]
) -> tuple[Ints, Ints]:
    """Return the row indices that `trial` sampled, and their permutation for each of `shadows`."""
    draw = RowSampler(center_drifting_series(dataset), settings.forest).draw_sample(trial.shadow_seed)
    return draw.rows, draw.rows[
        draw.generate_permutations(draw.generate_seeds(len(trial.shadow_sources))[shadows])
    ]
