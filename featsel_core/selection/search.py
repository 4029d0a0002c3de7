"""The base classes of an iterative, stoppable search and of its result."""

import time
from abc import ABC, abstractmethod
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, ClassVar, Generic, TypeVar

from featsel_core.arrays import Floats, Ints
from featsel_core.dataset.costs import CostConstraints
from featsel_core.dataset.subsets import Subset
from featsel_core.errors import StoppedError
from featsel_core.metrics.registry import Metric
from featsel_core.workers import Workers

RecordT = TypeVar("RecordT")
ResultT = TypeVar("ResultT")


class StopReason(StrEnum):
    """Why a search ended. The values appear in JSON and in run files."""

    RUNNING = "running"
    STOPPED = "stopped"
    FINISHED = "finished"
    MAX_GENERATIONS = "generations"
    NO_IMPROVEMENT = "patience"
    EXHAUSTED = "exhausted"
    MAX_TRIALS = "trials"
    DECIDED = "decided"


class Search(ABC, Generic[RecordT, ResultT]):
    def __init__(self, total_steps: int) -> None:
        self.total_steps = total_steps
        self._history: list[RecordT] = []
        self._stop_reason = StopReason.RUNNING
        self._elapsed_seconds = 0.0

    def run(self, workers: Workers, max_steps: int | None = None) -> Iterator[RecordT]:
        """Yield one record for each step.

        Return without an error, keeping the history, once `workers.stop` is set or after `max_steps` steps.
        """
        start_time = time.perf_counter()
        steps = self._iter_steps(workers)
        try:
            while len(self._history) != max_steps:
                record = next(steps)
                self._history.append(record)
                self._elapsed_seconds = time.perf_counter() - start_time
                yield record
            raise StoppedError
        except StopIteration as stop_iteration:
            self._stop_reason = stop_iteration.value
        except StoppedError:
            self._stop_reason = StopReason.STOPPED
        except Exception:
            # Keep the history readable after an error, and do not report the search as still running.
            self._stop_reason = StopReason.STOPPED
            raise

    def get_result(self) -> ResultT | None:
        """Return a snapshot of the search, or None before its first record."""
        # The reason is read first, so a snapshot never claims to be finished while it lacks records.
        stop_reason, history = self._stop_reason, tuple(self._history)
        return self._build_result(history, stop_reason, self._elapsed_seconds) if history else None

    def run_to_completion(self, workers: Workers) -> ResultT:
        """Run every step and return the result. Raise StoppedError if the search is stopped."""
        for _ in self.run(workers):
            pass
        result = self.get_result()
        if result is None or self._stop_reason == StopReason.STOPPED:
            raise StoppedError
        return result

    @abstractmethod
    def _iter_steps(self, workers: Workers) -> Generator[RecordT, None, StopReason]:
        """Yield the records, and return the stop reason."""

    @abstractmethod
    def _build_result(
        self, history: tuple[RecordT, ...], stop_reason: StopReason, seconds: float
    ) -> ResultT | None: ...


@dataclass(frozen=True, eq=False, kw_only=True)
class SearchResult(ABC):
    """A snapshot of a search, with at least one record and no table values. It is a `Selection`.

    `used_row_count` is below `row_count` if the rows were subsampled.
    """

    # The heading and the type of each key that `get_feature_statistics` returns.
    FEATURE_STATISTICS: ClassVar[dict[str, tuple[str, type]]]

    settings: Any
    names: tuple[str, ...]
    history: tuple[Any, ...]
    stop_reason: StopReason
    row_count: int
    used_row_count: int
    seconds: float

    @property
    @abstractmethod
    def columns(self) -> tuple[int, ...]: ...

    @abstractmethod
    def select_within_budget(self, limit: float, constraints: CostConstraints) -> Subset: ...

    @property
    @abstractmethod
    def ranking(self) -> Ints:
        """The indices of all features, best first."""

    @property
    @abstractmethod
    def importances(self) -> Floats:
        """A non-negative importance for each feature, on any scale."""

    @abstractmethod
    def get_feature_statistics(self) -> dict[str, list[Any]]:
        """Return the method's per-feature statistics, as built-in types."""

    @abstractmethod
    def summarize(self) -> dict[str, Any]:
        """Return the method's statistics for the whole search, as built-in types."""

    @property
    @abstractmethod
    def notes(self) -> tuple[str, ...]:
        """The messages to display with the result, starting with the stop reason."""

    @abstractmethod
    def describe_method(self) -> list[str]:
        """Return this search's sentences for a methods paragraph."""

    @abstractmethod
    def find_inconsistency(self) -> str | None:
        """Return the name of the first inconsistent field of a loaded result, or None."""

    @property
    def path(self) -> tuple[Subset, ...]:
        return ()

    @property
    def path_metric(self) -> Metric | None:
        return None

    @property
    def selected(self) -> tuple[str, ...]:
        return tuple(self.names[column] for column in self.columns)

    @property
    def is_finished(self) -> bool:
        return self.stop_reason not in (StopReason.RUNNING, StopReason.STOPPED)
