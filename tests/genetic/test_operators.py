"""Each genetic operator against its textbook definition."""

from collections import Counter
from random import Random

import numpy as np
import pytest

from featsel_core.dataset.subsets import pack_indices, unpack_masks
from featsel_core.genetic.operators import (
    CROSSOVERS,
    SELECTIONS,
    TOURNAMENT_SIZE,
    apply_crossover,
    compute_roulette_probabilities,
    sample_bits,
)

DRAW_COUNT = 4000
POOL = [1, 4, 5, 70]


def measure_first_draws(selection, fitness):
    rng = Random(0)
    counts = Counter(SELECTIONS[selection](fitness, 2, rng)[0] for _ in range(DRAW_COUNT))
    return [counts[index] / DRAW_COUNT for index in range(len(fitness))]


@pytest.mark.parametrize("selection", SELECTIONS)
@pytest.mark.parametrize("fitness", [[0.3, 0.1, 0.2], [0, 0, 0], [-2, -np.inf, 1], [-np.inf] * 3])
def test_selection_draws_without_replacement(selection, fitness):
    assert sorted(SELECTIONS[selection](fitness, 3, Random(0))) == [0, 1, 2]


def test_truncation_selects_fittest():
    assert SELECTIONS["truncation"]([0.2, -np.inf, 0.9, -1, 0.5], 3, Random(0)) == [2, 4, 0]


def test_tournament_winner_is_maximum_of_random_sample():
    ranks, rng = [2, 0, 4, 1, 3], np.random.default_rng(0)
    winners = rng.permuted(np.tile(ranks, (20_000, 1)), axis=1)[:, :TOURNAMENT_SIZE].max(axis=1)
    expected = [np.mean(winners == rank) for rank in ranks]
    assert measure_first_draws("tournament", [10.0**rank for rank in ranks]) == pytest.approx(
        expected, abs=0.025
    )


def test_roulette_is_proportional_and_accepts_negative_fitness():
    assert measure_first_draws("roulette", [1, 3, 6]) == pytest.approx([0.1, 0.3, 0.6], abs=0.025)
    assert compute_roulette_probabilities([-3, -2, -1]) == pytest.approx([0, 1 / 3, 2 / 3], abs=1e-5)
    assert SELECTIONS["roulette"]([0, -np.inf, 0], 3, Random(0))[-1] == 1


def test_crossover_takes_masked_bits_from_second_parent():
    assert apply_crossover(0b1100_1100, 0b1010_1010, 0b0000_1111) == 0b1100_1010


def test_uniform_crossover_makes_every_combination_equally_likely():
    rng, ones = Random(0), pack_indices(POOL)
    children = Counter(
        apply_crossover(0, ones, CROSSOVERS["uniform"](POOL, rng)[0]) for _ in range(DRAW_COUNT)
    )
    assert list(children.values()) == pytest.approx([DRAW_COUNT / 16] * 16, rel=0.2)


def test_one_point_crossover_cuts_uniformly_between_pool_bits():
    rng, ones = Random(0), pack_indices(POOL)
    draws = Counter(CROSSOVERS["one_point"](POOL, rng) for _ in range(DRAW_COUNT))
    assert {(apply_crossover(0, ones, mask), cut) for mask, cut in draws} == {
        (pack_indices(POOL[index:]), POOL[index]) for index in (1, 2, 3)
    }
    assert list(draws.values()) == pytest.approx([DRAW_COUNT / 3] * 3, rel=0.1)
    assert CROSSOVERS["one_point"]([3], rng) == (0, None)


@pytest.mark.parametrize("probability", [0, 0.2, 1])
def test_mutation_flips_pool_bits_independently(probability):
    rng = Random(0)
    masks = unpack_masks([sample_bits(POOL, probability, rng) for _ in range(DRAW_COUNT)], 71)
    assert not np.delete(masks, POOL, axis=1).any()
    assert masks[:, POOL].mean(axis=0) == pytest.approx(probability, abs=0.025)
    assert (masks[:, 1] & masks[:, 4]).mean() == pytest.approx(probability**2, abs=0.015)
