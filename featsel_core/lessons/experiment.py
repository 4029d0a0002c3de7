"""Shared parts of the experiments. An experiment yields `Progress` records and then its result."""

from collections.abc import Generator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from featsel_core.dataset import EncodedDataset
from featsel_core.genetic.fitness import sample_and_split
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.selection.search import Search
from featsel_core.workers import Workers

Result = TypeVar("Result")
# Smaller score differences are floating-point error.
TIE_TOLERANCE = 1e-9
# The textbook algorithm with stronger selection and more mutation. Its fitness has no size penalty.
TUNED_SETTINGS = GeneticSettings(
    strategy="classic", selection="truncation", q=0.5, model="linear", scoring="f1"
)


@dataclass(frozen=True)
class Progress:
    label: str
    done: int
    total: int


@dataclass(frozen=True)
class Conclusion:
    """The text summary of an experiment's result."""

    headline: str
    points: tuple[str, ...]


def run_search(
    search: Search[Any, Result], label: str, workers: Workers
) -> Generator[Progress, None, Result]:
    """Run `search`, yield its progress and return its result. Raise if it is canceled."""
    yield Progress(label, 0, search.total_steps)
    for done, _ in enumerate(search.run(workers), 1):
        yield Progress(label, done, search.total_steps)
    workers.raise_if_stopped()
    result = search.get_result()
    assert result is not None
    return result


def run_searches(
    searches: Sequence[Search[Any, Result]], label: str, workers: Workers
) -> Generator[Progress, None, tuple[Result, ...]]:
    """Run `searches` in order, and report progress as the number completed."""
    results = []
    for done, search in enumerate(searches):
        for _ in run_search(search, label, workers):
            yield Progress(label, done, len(searches))
        results.append(search.get_result())
    return tuple(filter(None, results))


def freeze_folds(dataset: EncodedDataset, settings: GeneticSettings) -> GeneticSettings:
    """Return `settings` with explicit splits, so that scores are comparable across seeds."""
    return replace(settings, cv=sample_and_split(dataset, settings)[1])


def count_wins(first_scores: Sequence[float], second_scores: Sequence[float]) -> tuple[int, int]:
    """Return how many paired comparisons each sequence wins. Ties count for neither.

    >>> count_wins([3, 2, 1, 5], [1, 2, 2, 4])
    (2, 1)
    """
    differences = [first - second for first, second in zip(first_scores, second_scores, strict=True)]
    return sum(difference > TIE_TOLERANCE for difference in differences), sum(
        difference < -TIE_TOLERANCE for difference in differences
    )
