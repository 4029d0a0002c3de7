"""The job that executes a run: the searches, their validation and the recommendation."""

import threading
from collections.abc import Callable
from typing import Any

from featsel_core.analysis import Choice, Progress, Run, choose, combine_runs, get_recommendation
from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.analysis.request import RunRequest
from featsel_core.errors import InputError
from featsel_core.jobs.job import Job, StepGenerator
from featsel_core.workers import Workers

LARGE_TABLE_CELLS = 5_000_000


class RunJob(Job):
    """A job whose result is a Run. `settings` is keyed by the methods that it runs.

    A run loaded from a file has no `request`, and no `dataset` until its table is opened.
    """

    def __init__(
        self,
        steps: StepGenerator | None,
        snapshot: Callable[[], Run],
        settings: dict[str, Any],
        request: RunRequest | None = None,
    ) -> None:
        self.settings, self.request = settings, request
        self.dataset: PlannedTable | None = request.dataset if request else None
        self.progress: Progress | None = None
        self._stage_start = self._last_step_end = self._initial_delay = 0.0
        self._chosen_run: Run | None = None
        self._choice_lock = threading.Lock()
        self._combined_job: RunJob | None = None
        is_large = request is not None and request.dataset.table.frame.size > LARGE_TABLE_CELLS
        super().__init__(steps, snapshot, is_large=is_large)

    @staticmethod
    def from_request(request: RunRequest, initial_delay: float = 0) -> "RunJob":
        """Create an unstarted job that will pause `initial_delay` seconds after its first record."""
        request.validate_server_limits()
        analysis = request.build_analysis()
        settings = {key: value for key, value in request.settings.items() if key in analysis.stages}
        job = RunJob(analysis.run, analysis.result, settings, request)
        job._initial_delay = initial_delay
        return job

    @staticmethod
    def from_run(run: Run) -> "RunJob":
        return RunJob(None, lambda: run, {key: search.settings for key, search in run.searches.items()})

    def get_result(self) -> Run:
        return self._chosen_run or self.get_original_result()

    def get_original_result(self) -> Run:
        """Return the run without any choice made by `apply_choice`."""
        return super().get_result()

    def apply_choice(self, choice: Choice, workers: Workers | None = None) -> None:
        """Apply `choice` to the result that every page, export and link uses, unless `workers` is stopped."""
        original, workers = self.get_original_result(), workers or Workers()
        if choice == get_recommendation(original).choice:
            chosen_run = None
        elif self.dataset is None or not self.is_finished:
            raise InputError("Features can be chosen once the run has ended, with its table open.")
        else:
            table, encoded = self.dataset.table, self.dataset.encoded
            chosen_run = choose(original, table, choice, dataset=encoded, workers=workers)
        # The lock keeps a superseded refit from overwriting the result of its replacement.
        with self._choice_lock:
            if not workers.stop.is_set():
                self._chosen_run = chosen_run

    def combine_with(self, other: "RunJob", dataset: PlannedTable) -> "RunJob":
        """Combine two finished runs. This job caches the latest combination and counts its memory."""
        job_id = f"{self.id}+{other.id}"
        if self._combined_job is None or self._combined_job.id != job_id:
            run = combine_runs(
                self.get_result(), other.get_result(), dataset.table, dataset.encoded, Workers()
            )
            settings = {key: (other.settings | self.settings)[key] for key in run.searches}
            combined = RunJob(None, lambda: run, settings)
            combined.id, combined.dataset = job_id, dataset
            self._combined_job = combined
        return self._combined_job

    def build_replay_request(self, method: str | None = None) -> RunRequest | None:
        """Return a request that reproduces this result, stop and choice included, or only `method`."""
        run = self.get_result()
        if self.dataset is None or run.is_migrated:
            return None
        settings = {key: value for key, value in self.settings.items() if method in (None, key)}
        choice = run.verdict.choice if run.verdict else Choice()
        if settings != self.settings:
            # A single method has a different size curve, so a size or a tolerance does not carry over.
            choice = Choice(columns=choice.columns, fdr=choice.fdr)
        if not self.is_finished:
            request = self.request or RunRequest(self.dataset, settings)
            steps = {key: last for key, last in request.stop_after.items() if key in settings}
            return RunRequest(self.dataset, settings, choice, steps, request.check)
        steps = {
            key: len(search.history) if search else 0
            for key in settings
            if not ((search := run.searches.get(key)) and search.is_finished)
        }
        was_stopped = bool(steps) or self.is_stopping or not (self.request and self.request.check)
        return RunRequest(self.dataset, settings, choice, steps, bool(run.checks) or not was_stopped)

    def get_memory_usage(self) -> dict[int, int]:
        usage = super().get_memory_usage()
        for part in (self.dataset, self._combined_job):
            usage |= part.get_memory_usage() if part else {}
        return usage

    @property
    def has_user_choice(self) -> bool:
        return self._chosen_run is not None

    @property
    def has_search_result(self) -> bool:
        return bool(self.get_result().searches)

    @property
    def is_low_priority(self) -> bool:
        return self.progress is not None and self.progress.stage not in self.settings

    @property
    def state_key(self) -> object:
        run = self.get_result()
        reasons = [search.stop_reason for search in run.searches.values()]
        return self.is_finished, reasons, bool(run.checks), run.verdict is None

    @property
    def remaining_seconds(self) -> float | None:
        """The estimated time remaining in the current stage, at its mean speed so far."""
        progress, elapsed = self.progress, self._last_step_end - self._stage_start
        if progress is None or not progress.done:
            return None
        return max(0.0, elapsed * progress.total / progress.done - (self.active_seconds - self._stage_start))

    def _record_step(self, step: Progress) -> None:
        if self.progress is None or step.stage != self.progress.stage:
            self._stage_start = self._last_step_end
        if step.done == 1 and self._initial_delay:
            self._stop.wait(self._initial_delay)
            self._stage_start, self._initial_delay = self._stage_start + self._initial_delay, 0
        self.progress, self._last_step_end = step, self.active_seconds
