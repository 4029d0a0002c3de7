"""The state of one browser tab: its dataset, its settings overrides and its runs.

This is the single source of truth. Widgets display and edit it, and the URL only identifies a run.
"""

import secrets
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace
from typing import Any

from featsel_core.analysis import METHODS, Run
from featsel_core.analysis.planned_table import PlannedTable
from featsel_core.analysis.request import RunRequest
from featsel_core.errors import InputError
from featsel_core.jobs.job import Job, StepGenerator
from featsel_core.jobs.run_job import RunJob
from featsel_core.sessions.editor import DatasetEditor
from featsel_core.sessions.history import JobHistory
from featsel_core.sessions.overrides import SettingsOverrides
from featsel_core.sessions.upload import Upload


def _generate_token() -> str:
    return secrets.token_hex(6)


@dataclass
class TabState:
    """`revision` changes when settings are set programmatically, so that their widgets are reset.

    `cleared_run_ids` are the runs that the user has removed from the charts' comparison.
    """

    editor: DatasetEditor = field(default_factory=DatasetEditor)
    overrides: dict[str, SettingsOverrides] = field(default_factory=dict)
    run_ids: frozenset[str] = frozenset()
    cleared_run_ids: frozenset[str] = frozenset()
    revision: str = field(default_factory=_generate_token)
    _link_snapshot: tuple[object, object] = ((), {})

    @classmethod
    def from_link(cls, request: RunRequest, editor: DatasetEditor, job: RunJob | None) -> "TabState":
        overrides = {
            key: SettingsOverrides.from_settings(value, request.dataset.default_settings[key])
            for key, value in request.settings.items()
        }
        return cls(
            editor,
            overrides,
            frozenset([job.id] if job else []),
            _link_snapshot=(editor.configuration, overrides),
        )

    @property
    def has_user_changes(self) -> bool:
        return (
            self.editor.has_user_table or (self.editor.configuration, self.overrides) != self._link_snapshot
        )

    def copy(self) -> "TabState":
        return replace(self, editor=copy(self.editor), revision=_generate_token())


class TabSession:
    """One tab's session. `stashed_state` is the state that a link replaced, or else the link's state.

    `copied_from` is the id of the session that this one was copied from.
    """

    def __init__(self, history: JobHistory) -> None:
        self.id, self.copied_from = _generate_token(), ""
        self.history, self.state = history, TabState()
        self.stashed_state: TabState | None = None
        self.was_evicted = False
        self.lesson_inputs: dict[str, object] = {}

    def copy_state_from(self, other: "TabSession") -> None:
        """Copy the state of `other`. Later changes to either session do not affect the other."""
        self.state = other.state.copy()
        self.stashed_state = other.stashed_state and other.stashed_state.copy()
        self.copied_from, self.was_evicted = other.id, other.was_evicted
        self.lesson_inputs = dict(other.lesson_inputs)

    @property
    def editor(self) -> DatasetEditor:
        return self.state.editor

    @property
    def dataset(self) -> PlannedTable | None:
        return self.editor.dataset

    def open_dataset(self, dataset: PlannedTable) -> None:
        """Open an example or a generated table. Overrides are kept, except for a method with a preset."""
        self.editor.load_dataset(dataset)
        self.state.revision = _generate_token()
        for method, defaults in dataset.default_settings.items():
            if defaults != METHODS[method].settings_class():
                self.reset_settings(method)

    def open_file(self, name: str, content: bytes) -> None:
        self.state.revision = _generate_token()
        self.editor.read_upload(Upload(name, content))

    def receive_link(self, link_state: TabState) -> None:
        """Activate `link_state` and stash any edits. If the user's table is open, stash the link."""
        if self.editor.has_user_table:
            self.stashed_state = link_state
            return
        if self.state.has_user_changes and not (
            self.stashed_state and self.stashed_state.editor.has_user_table
        ):
            self.stashed_state = self.state
        self.state = link_state

    def swap_stashed_state(self) -> None:
        if self.stashed_state:
            self.state, self.stashed_state = self.stashed_state.copy(), self.state

    def get_overrides(self, method: str) -> SettingsOverrides:
        defaults = self.dataset.default_settings[method] if self.dataset else METHODS[method].settings_class()
        return replace(self.state.overrides.get(method, SettingsOverrides(defaults)), defaults=defaults)

    def update_settings(self, method: str, **changes: Any) -> None:
        self.state.overrides = self.state.overrides | {
            method: self.get_overrides(method).with_changes(**changes)
        }

    def reset_settings(self, method: str) -> None:
        self.state.overrides = {
            key: overrides for key, overrides in self.state.overrides.items() if key != method
        }
        self.state.revision = _generate_token()

    def get_settings(self, method: str) -> Any:
        """Return the settings that a run of `method` would use. Raises InputError if invalid."""
        overrides = self.get_overrides(method)
        if self.dataset and (start := overrides.values.get("start")):
            overrides = overrides.with_changes(
                start=tuple(filter(self.dataset.plan.candidates.__contains__, start)) or None
            )
        return overrides.to_settings()

    def start_run(self, settings: dict[str, Any], initial_delay: float = 0) -> RunJob:
        """Run each method in `settings`, and stop this tab's runs that the new run supersedes."""
        if (dataset := self.dataset) is None:
            raise InputError("There is no table yet. Upload a file or pick an example.")
        replaced = [
            old
            for old in self._get_tab_runs()
            if old.settings.keys() <= settings.keys()
            and old.get_result().source.digest == dataset.table.digest
        ]
        return self._register_run(
            self.history.start_run(RunRequest(dataset, settings), replaced, initial_delay)
        )

    def add_run(self, run: Run) -> RunJob:
        return self._register_run(self.history.add_run(run))

    @property
    def runs(self) -> tuple[RunJob, ...]:
        """The runs of all the browser's tabs, newest first."""
        return self.history.runs

    def get_latest_run(self, method: str | None = None) -> RunJob | None:
        """Return this tab's most recent run, or its most recent run of `method`."""
        return next((job for job in self._get_tab_runs() if method is None or method in job.settings), None)

    def list_earlier_runs(self, job: RunJob) -> list[RunJob]:
        """Return this tab's uncleared runs before `job` on the same table and plan, newest first."""
        runs, source = self._get_tab_runs(), job.get_result().source
        return [
            other
            for other in (runs[runs.index(job) + 1 :] if job in runs else ())
            if other.id not in self.state.cleared_run_ids and other.get_result().source == source
        ]

    def clear_earlier_runs(self, job: RunJob) -> None:
        """Exclude the runs before `job` from `list_earlier_runs`. They stay in the history."""
        self.state.cleared_run_ids |= {other.id for other in self.list_earlier_runs(job)}

    def find_run(self, run_id: str) -> RunJob | None:
        return next((job for job in self.runs if job.id == run_id), None)

    @property
    def tasks(self) -> dict[str, Job]:
        return self.history.tasks

    def start_task(self, name: str, steps: StepGenerator, snapshot: Callable[[], Any] | None = None) -> Job:
        return self.history.start_task(name, steps, snapshot)

    def resolve_dataset(self, job: RunJob) -> PlannedTable | None:
        """Return the dataset of `job`. A loaded run is bound to the open table if that matches."""
        source, current = job.get_result().source, self.dataset
        if job.dataset is None and current and current.has_same_table(source):
            metrics = [getattr(settings, "scoring", None) for settings in job.settings.values()]
            job.dataset = replace(current, plan=source.plan, is_metric_explicit=source.plan.metric in metrics)
        return job.dataset

    def evict_data(self) -> None:
        """Release the tables and set `was_evicted`. The overrides are small, so they are kept."""
        self.was_evicted |= self.editor.table is not None
        self.state, self.stashed_state = TabState(overrides=self.state.overrides), None

    def get_memory_usage(self) -> dict[int, int]:
        """Return the bytes used by the active and stashed datasets, keyed by object id."""
        return self.editor.get_memory_usage() | (
            self.stashed_state.editor.get_memory_usage() if self.stashed_state else {}
        )

    def _register_run(self, job: RunJob) -> RunJob:
        self.state.run_ids = frozenset(run.id for run in (job, *self._get_tab_runs()))
        return job

    def _get_tab_runs(self) -> list[RunJob]:
        return [job for job in self.runs if job.id in self.state.run_ids]
