"""Binomial hit-count thresholds for the keep, maybe and discard decisions."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.special import bdtr, bdtrik

from featsel_core.arrays import Ints
from featsel_core.boruta.settings import BorutaSettings


class Decision(IntEnum):
    """Rejected, tentative and confirmed in the literature. Ordered, for use in integer arrays."""

    DISCARD = 0
    MAYBE = 1
    KEEP = 2


DISCARD, MAYBE, KEEP = Decision
DECISION_LABELS = tuple(decision.name.lower() for decision in Decision)


@dataclass(frozen=True, eq=False)
class HitThresholds:
    """Hit thresholds indexed by trial count, from 0. An unreachable threshold is outside 0…trials."""

    discard_at_most: Ints
    keep_at_least: Ints

    def classify_hits(self, hits: Ints, trial: int) -> Ints:
        """Return DISCARD, MAYBE or KEEP for each hit count after `trial` trials."""
        return (
            MAYBE.value
            + (hits >= self.keep_at_least[trial]).astype(np.int8)
            - (hits <= self.discard_at_most[trial])
        )

    def truncate(self, trial: int) -> "HitThresholds":
        """Return thresholds that end at `trial`, where they require only the final thresholds' hit rates."""
        fraction = trial / (len(self.keep_at_least) - 1)
        discard, keep = self.discard_at_most[: trial + 1].copy(), self.keep_at_least[: trial + 1].copy()
        discard[trial] = max(discard[trial], np.floor(fraction * self.discard_at_most[-1]))
        keep[trial] = min(keep[trial], np.ceil(fraction * self.keep_at_least[-1]))
        return HitThresholds(discard, keep)


def compute_hit_thresholds(n_features: int, settings: BorutaSettings) -> HitThresholds:
    """Compute thresholds that give each tail of Binomial(trials, ½) at most alpha / n_features.

    >>> thresholds = compute_hit_thresholds(3, BorutaSettings(trials=30))
    >>> int(thresholds.discard_at_most[30]), int(thresholds.keep_at_least[30])
    (7, 23)
    """
    trials = np.arange(settings.trials + 1)
    if settings.cut_points is not None:
        # Before the last trial, a count is decided only if the remaining trials cannot change the decision.
        discard, keep = settings.cut_points
        return HitThresholds(
            np.maximum(discard - (settings.trials - trials), -1), np.minimum(keep, trials + 1)
        )
    discard_at_most = _compute_lower_critical_values(trials, settings.alpha / n_features)
    return HitThresholds(discard_at_most, trials - discard_at_most)


def check_trial_count(n_features: int, settings: BorutaSettings) -> str | None:
    """Return a warning if `settings.trials` is too low to decide any feature, or else None."""
    min_trials = int(np.ceil(np.log2(n_features / settings.alpha)))
    if settings.cut_points is not None or settings.trials >= min_trials:
        return None
    return (
        f"With {settings.trials} trials and {n_features:,} features, no hit count reaches a threshold, so "
        f"every feature would be a maybe. Use at least {min_trials} trials."
    )


def _compute_lower_critical_values(trials: Ints, tail_probability: float) -> Ints:
    hits = np.rint(np.nan_to_num(bdtrik(tail_probability, trials, 0.5))).astype(np.intp)
    return hits - (bdtr(hits, trials, 0.5) > tail_probability * (1 + 1e-12))
