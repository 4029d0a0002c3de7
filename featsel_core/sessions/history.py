"""One browser's runs and tasks, which all its tabs share and which survive a page reload."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

from featsel_core.analysis import Choice, Run
from featsel_core.analysis.request import RunRequest
from featsel_core.errors import InputError
from featsel_core.jobs.job import Job, StepGenerator
from featsel_core.jobs.run_job import RunJob
from featsel_core.jobs.scheduler import Scheduler
from featsel_core.jobs.sharing import SharedRuns, SubscriberJob
from featsel_core.workers import Workers

MAX_RUNS = 20
MAX_ACTIVE_JOBS = 4


class JobHistory:
    """The jobs of one browser. `runs` is ordered newest first."""

    def __init__(self, scheduler: Scheduler, shared_runs: SharedRuns) -> None:
        self.runs: tuple[RunJob, ...] = ()
        self.tasks: dict[str, Job] = {}
        self._scheduler, self._shared_runs = scheduler, shared_runs

    def start_run(
        self, request: RunRequest, replaced: Collection[Job] = (), initial_delay: float = 0
    ) -> RunJob:
        job = RunJob.from_request(request, initial_delay)
        self._reserve_slot(replaced)
        self._scheduler.submit(job)
        return self._insert_run(job)

    def subscribe_to_run(self, request: RunRequest, initial_delay: float = 0) -> RunJob:
        """Subscribe to a link's shared run, reusing an unmodified subscription. Stops no other job."""
        for job in self.runs:
            is_unmodified = not (job.is_stopping or job.error or job.has_user_choice)
            if (
                isinstance(job, SubscriberJob)
                and is_unmodified
                and job.request
                and job.request.cache_key == request.cache_key
            ):
                return job
        self._reserve_slot(())
        return self._insert_run(self._shared_runs.subscribe(request, initial_delay))

    def add_run(self, run: Run) -> RunJob:
        """Add a finished run, such as one loaded from a run file."""
        return self._insert_run(RunJob.from_run(run))

    def start_task(self, name: str, steps: StepGenerator, snapshot: Callable[[], Any] | None = None) -> Job:
        """Run `steps` as `tasks[name]`, replacing any task of that name. See `Job`."""
        self._reserve_slot([self.tasks[name]] if name in self.tasks else [])
        self._scheduler.submit(job := Job(steps, snapshot))
        self.tasks = self.tasks | {name: job}
        return job

    def start_refit(self, job: RunJob, choice: Choice) -> Job:
        """Apply `choice` to `job` in a task. Stopping the task keeps the previous choice."""

        def iter_steps(workers: Workers) -> Iterator[None]:
            job.apply_choice(choice, workers)
            yield

        return self.start_task(f"refit {job.id}", iter_steps)

    def poll_refit(self, job: RunJob) -> Job | None:
        """Return the refit task of `job`. A finished task is returned once, and then removed."""
        task = self.tasks.get(f"refit {job.id}")
        if task and task.is_finished:
            self.tasks = {name: other for name, other in self.tasks.items() if other is not task}
        return task

    def has_refit(self, job: RunJob) -> bool:
        """Return whether `job` has a refit that `poll_refit` has not yet seen finished."""
        return f"refit {job.id}" in self.tasks

    def get_active_jobs(self) -> list[Job]:
        return [job for job in (*self.runs, *self.tasks.values()) if not job.is_finished]

    def stop_all(self) -> None:
        for job in self.get_active_jobs():
            job.stop()

    def remove_run(self, job: RunJob) -> None:
        self.runs = tuple(other for other in self.runs if other is not job)

    def get_memory_usage(self) -> dict[int, int]:
        """Return the bytes used by all runs and tasks, keyed by object id."""
        usage: dict[int, int] = {}
        for job in (*self.runs, *self.tasks.values()):
            usage |= job.get_memory_usage()
        return usage

    def _reserve_slot(self, replaced: Collection[Job]) -> None:
        others = [
            other for other in self.get_active_jobs() if other not in replaced and not other.is_stopping
        ]
        if len(others) >= MAX_ACTIVE_JOBS:
            raise InputError(f"You have {len(others)} runs going already. Stop one, or wait for one to end.")
        for old_job in replaced:
            if not old_job.is_finished:
                old_job.stop()

    def _insert_run(self, job: RunJob) -> RunJob:
        """Prepend `job`. Above MAX_RUNS, evict the oldest finished run that is not a method's latest."""
        self.runs = (job, *self.runs)
        if len(self.runs) > MAX_RUNS:
            latest_runs = {method: run for run in reversed(self.runs) for method in run.settings}.values()
            for old_job in [
                old_job for old_job in self.runs if old_job.is_finished and old_job not in latest_runs
            ][-1:]:
                self.remove_run(old_job)
        return job
