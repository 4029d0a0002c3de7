"""Harrell's concordance index, computed without enumerating all pairs of rows."""

import numpy as np

from featsel_core.arrays import Bools, Floats, Ints
from featsel_core.dataset.target import Target


def compute_concordance(risks: Floats, target: Target, weights: Floats) -> float:
    """Return the fraction of comparable pairs in which the longer survivor has the lower risk.

    Tied risks count half. A row censored at the time of an event survives longer than that event. A pair's
    weight is the product of its rows' weights. The result is NaN if no pair is comparable.
    """
    durations, events = target.durations, target.events
    assert durations is not None and events is not None
    # Time rank 0 is the latest time. A row survives the events of all higher time ranks.
    time_ranks = np.unique(events - 2 * np.unique(durations, return_inverse=True)[1], return_inverse=True)[1]
    rank_weights = np.bincount(time_ranks, weights)
    comparable = (np.bincount(time_ranks, weights * events)[1:] * rank_weights.cumsum()[:-1]).sum()
    if comparable <= 0 or np.isnan(risks).any():
        return np.nan
    ranks = np.unique(risks, return_inverse=True)[1]
    concordant, discordant = (
        _sum_concordant_pairs(risk_ranks, time_ranks, events, weights)
        for risk_ranks in (ranks, ranks.max() - ranks)
    )
    return float(0.5 + (concordant - discordant) / (2 * comparable))


def _sum_concordant_pairs(ranks: Ints, time_ranks: Ints, events: Bools, weights: Floats) -> float:
    """Sum the weights of pairs in which an event has the higher time rank and the higher risk rank.

    Each pair is counted at the highest bit in which its risk ranks differ.
    """
    order, total = np.lexsort((-ranks, time_ranks)), 0.0
    for bit in reversed(range(int(ranks.max()).bit_length())):
        prefixes = ranks[order] >> bit
        is_high, sorted_weights = prefixes & 1, weights[order]
        low_before = np.concatenate([[0], (sorted_weights * (1 - is_high)).cumsum()])
        run_starts = np.searchsorted(prefixes >> 1, prefixes >> 1)
        total += (sorted_weights * is_high * events[order] * (low_before[:-1] - low_before[run_starts])).sum()
        order = order[np.argsort(prefixes, kind="stable")]
    return total
