"""Schedule jobs by least attained service, so that a long run never blocks short ones."""

import bisect
import threading

from featsel_core.jobs.job import Job
from featsel_core.workers import CPU_COUNT

# A job drops one priority level each time its `active_seconds` passes one of these thresholds.
PRIORITY_THRESHOLDS = (4, 20, 120)
POLL_INTERVAL_SECONDS = 0.25


class Scheduler:
    """A multilevel feedback queue. A job starts its next task when fewer than `slots` jobs precede it.

    Jobs are ordered by active time, then by arrival, and an `is_low_priority` job never has the top level.
    A job also drops in priority during a long step, so new jobs start concurrently with it.
    At most `large_slots` large jobs are in progress, to bound memory usage.
    """

    def __init__(self, slots: int = CPU_COUNT + 1, large_slots: int = max(1, CPU_COUNT // 2)) -> None:
        self._slots, self._large_slots = slots, large_slots
        self._jobs: list[Job] = []
        self._queue_changed = threading.Condition()

    @property
    def load(self) -> int:
        """The number of running and queued jobs."""
        return len(self._jobs)

    def submit(self, job: Job) -> None:
        with self._queue_changed:
            self._jobs.append(job)
        threading.Thread(target=self._run_job, args=(job,), name=f"featsel-job-{job.id}", daemon=True).start()

    def _run_job(self, job: Job) -> None:
        try:
            job.run(lambda: self._wait_for_slot(job))
        finally:
            with self._queue_changed:
                self._jobs.remove(job)
                self._queue_changed.notify_all()

    def _wait_for_slot(self, job: Job) -> None:
        with self._queue_changed:
            while not (job.is_stopping or job.is_finished) and (position := self._get_queue_position(job)):
                job.set_queue_position(position)
                self._queue_changed.wait(POLL_INTERVAL_SECONDS)
            job.set_queue_position(0)

    def _get_queue_position(self, job: Job) -> int:
        """Return the number of jobs that precede `job`, or 0 if it may run."""
        deferred = [other for other in self._jobs if other.is_large][self._large_slots :]
        if job in deferred:
            return self._large_slots + deferred.index(job)
        queue = sorted((other for other in self._jobs if other not in deferred), key=_get_priority_level)
        position = queue.index(job)
        return position if position >= self._slots else 0


def _get_priority_level(job: Job) -> int:
    return max(bisect.bisect(PRIORITY_THRESHOLDS, job.active_seconds), int(job.is_low_priority))
