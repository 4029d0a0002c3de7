"""A counter-based random number generator. A draw hashes a seed and a counter, so it has no state."""

import numpy as np

from featsel_core.arrays import Ints
from featsel_core.kernels.compilation import compile_inline, compile_kernel


@compile_inline
def hash_counter(seed: int, counter: int) -> int:
    """Return the SplitMix64 output for `seed` at step `counter`, as a non-negative integer."""
    bits = np.uint64(seed) + np.uint64(counter + 1) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(1)))


@compile_inline
def draw_integer(limit: int, seed: int, counter: int) -> int:
    return ((hash_counter(seed, counter) >> 32) * limit) >> 31


@compile_inline
def draw_without_replacement(pool: Ints, position: int, seed: int) -> int:
    """Do one Fisher-Yates step: swap a random remaining element into `position`, and return it."""
    other = np.uint64(position + draw_integer(len(pool) - position, seed, position))
    element = pool[other]
    pool[other] = pool[np.uint64(position)]
    pool[np.uint64(position)] = element
    return element


@compile_inline
def fill_permutation(cluster_starts: Ints, seed: int, pool: Ints, order: Ints) -> None:
    """Fill `order` with a row shuffle in which each cluster takes its values from one donor cluster.

    A feature that is constant within each cluster therefore has a shadow that is too.
    """
    for cluster in range(len(pool)):
        pool[cluster] = cluster
    if len(pool) == len(order):
        for row in range(len(order)):
            order[row] = draw_without_replacement(pool, row, seed)
        return
    for cluster in range(len(pool)):
        donor = draw_without_replacement(pool, cluster, seed)
        first, size = cluster_starts[donor], cluster_starts[donor + 1] - cluster_starts[donor]
        offset = draw_integer(size, seed, len(pool) + cluster) if size > 1 else 0
        for row in range(cluster_starts[cluster], cluster_starts[cluster + 1]):
            order[row] = first + offset
            offset = offset + 1 if offset + 1 < size else 0


@compile_kernel
def shuffle_columns(values: Ints, sources: Ints, cluster_starts: Ints, seeds: Ints, shadows: Ints) -> None:
    """Fill each `shadows[i]` with an independent shuffle of `values[sources[i]]`."""
    pool = np.empty(len(cluster_starts) - 1, np.uint32)
    order = np.empty(values.shape[1], np.uint32)
    for shadow in range(len(sources)):
        fill_permutation(cluster_starts, seeds[shadow], pool, order)
        source = values[sources[shadow]]
        for row in range(len(order)):
            shadows[shadow, row] = source[order[row]]
