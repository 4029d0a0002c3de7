"""Run short tasks on the process-wide thread pool, checking a stop event between tasks."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
from joblib import cpu_count

from featsel_core.errors import InputError, StoppedError

TaskT = TypeVar("TaskT")
OutputT = TypeVar("OutputT")

CPU_COUNT: int = cpu_count()
_POOL = ThreadPoolExecutor(max(1, CPU_COUNT - 1), thread_name_prefix="featsel")
# One token for each active call of `map`. More threads than cores would only contend for the GIL.
_ACTIVE_CALLS: set[object] = set()


class StopEvent(threading.Event):
    """An event that compiled kernels can also read, through the array `flag`. It is never cleared."""

    def __init__(self) -> None:
        super().__init__()
        self.flag = np.zeros(1, np.bool_)

    def set(self) -> None:
        super().set()
        self.flag[0] = True


@dataclass(frozen=True)
class Workers:
    """One job's handle on the shared thread pool.

    The calling thread always runs tasks, and pool threads are added while a core is idle. So no job waits
    behind another's queue, and the operating system schedules the cores among running jobs.
    """

    n_jobs: int | None = -1
    stop: StopEvent = field(default_factory=StopEvent)

    def __post_init__(self) -> None:
        if self.n_jobs == 0:
            raise InputError("n_jobs must be a thread count, or -1 for all cores, got 0.", "n_jobs")

    @property
    def thread_count(self) -> int:
        requested = self.n_jobs or 1
        return min(requested, CPU_COUNT) if requested > 0 else max(1, CPU_COUNT + 1 + requested)

    def raise_if_stopped(self) -> None:
        if self.stop.is_set():
            raise StoppedError

    def map(self, function: Callable[[TaskT], OutputT], tasks: Sequence[TaskT]) -> list[OutputT]:
        """Apply `function` to each of `tasks` in parallel, and return the outputs in order."""
        outputs: list[Any] = [None] * len(tasks)
        pending = list(reversed(range(len(tasks))))

        def consume_tasks() -> None:
            try:
                while True:
                    self.raise_if_stopped()
                    try:
                        index = pending.pop()
                    except IndexError:
                        return
                    outputs[index] = function(tasks[index])
            finally:
                pending.clear()

        token = object()
        _ACTIVE_CALLS.add(token)
        extra_thread_count = min(self.thread_count, len(tasks), 1 + CPU_COUNT - len(_ACTIVE_CALLS)) - 1
        futures = [_POOL.submit(consume_tasks) for _ in range(extra_thread_count)]
        try:
            consume_tasks()
        finally:
            _ACTIVE_CALLS.remove(token)
            for future in futures:
                if not future.cancel():
                    future.result()
        return outputs
