"""Compute a link's run once for all users who open it. Each user has a subscriber job."""

import threading
from collections.abc import Iterator
from dataclasses import replace
from weakref import WeakKeyDictionary, WeakSet

from featsel_core.analysis import Progress, Run
from featsel_core.analysis.recommending import add_full_recommendation
from featsel_core.analysis.request import RunRequest
from featsel_core.analysis.stages import VALIDATION_STOPPED_MESSAGE
from featsel_core.errors import InputError
from featsel_core.jobs.run_job import RunJob
from featsel_core.jobs.scheduler import Scheduler
from featsel_core.selection.q_values import compute_q_values
from featsel_core.selection.search import StopReason
from featsel_core.workers import Workers

POLL_INTERVAL_SECONDS = 0.15


class SharedRuns:
    """A shared run executes while it has a subscriber, and is cached while it is referenced."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._subscribers: WeakKeyDictionary[RunJob, WeakSet[SubscriberJob]] = WeakKeyDictionary()
        self._lock = threading.Lock()

    def subscribe(self, request: RunRequest, initial_delay: float = 0) -> "SubscriberJob":
        if request.dataset.example is None:
            raise ValueError("Only runs on an example are shared.")
        with self._lock:
            usable = (job for job in self._subscribers if job.request and not (job.is_stopping or job.error))
            source = next(
                (job for job in usable if job.request and job.request.cache_key == request.cache_key), None
            )
            if source is None:
                source = RunJob.from_request(request, initial_delay)
                self._scheduler.submit(source)
            subscriber = SubscriberJob(source, self)
            self._subscribers.setdefault(source, WeakSet()).add(subscriber)
        # A subscriber only polls, so it needs no scheduler slot.
        threading.Thread(
            target=subscriber.run, args=(lambda: None,), name="featsel-subscriber", daemon=True
        ).start()
        return subscriber

    @property
    def subscriber_count(self) -> int:
        """The number of subscribers to unfinished runs."""
        with self._lock:
            return sum(
                len(subscribers) for job, subscribers in self._subscribers.items() if not job.is_finished
            )

    def unsubscribe(self, subscriber: "SubscriberJob", source: RunJob) -> None:
        with self._lock:
            self._subscribers[source].discard(subscriber)
            if not self._subscribers[source]:
                source.stop()


class SubscriberJob(RunJob):
    """A view of a shared run. Stopping it, or applying a choice, affects only this subscriber."""

    def __init__(self, source: RunJob, shared_runs: SharedRuns) -> None:
        self._source: RunJob | Run = source
        self._shared_runs = shared_runs
        super().__init__(self._poll_source, self._get_snapshot, source.settings, source.request)

    @property
    def remaining_seconds(self) -> float | None:
        source = self._source
        return source.remaining_seconds if isinstance(source, RunJob) else None

    def _get_snapshot(self) -> Run:
        source = self._source
        return source.get_result() if isinstance(source, RunJob) else source

    def _poll_source(self, workers: Workers) -> Iterator[Progress]:
        source = self._source
        assert isinstance(source, RunJob)
        while not source.is_finished:
            self.queue_position = source.queue_position
            if source.progress:
                yield source.progress
            if workers.stop.wait(POLL_INTERVAL_SECONDS):
                self._source = run = source.get_result()
                self._shared_runs.unsubscribe(self, source)
                self._source = self._finalize_stopped_run(run)
                return
        if source.error:
            raise InputError(source.error)

    def _finalize_stopped_run(self, run: Run) -> Run:
        """Return the result that an unshared run would have if it were stopped at `run`."""
        if run.checks or not run.searches:
            return run
        assert self.request
        searches = {
            key: search
            if search.stop_reason != StopReason.RUNNING
            else replace(search, stop_reason=StopReason.STOPPED)
            for key, search in run.searches.items()
        }
        dataset, seed = self.request.dataset, next(iter(searches.values())).settings.seed
        q_values = run.q_values or tuple(compute_q_values(dataset.encoded, seed, Workers()).tolist())
        stopped = replace(run, searches=searches, q_values=q_values)
        return add_full_recommendation(
            stopped,
            dataset.table,
            dataset.encoded,
            self.request.choice,
            VALIDATION_STOPPED_MESSAGE,
            Workers(),
        )
