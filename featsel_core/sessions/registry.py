"""The registry of every browser's runs and tabs on one server, with a memory budget."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from featsel_core.analysis import METHODS
from featsel_core.errors import InputError
from featsel_core.jobs.scheduler import Scheduler
from featsel_core.jobs.sharing import SharedRuns
from featsel_core.sessions.history import JobHistory
from featsel_core.sessions.tab import TabSession

MEMORY_BUDGET_ENV_VAR = "FEATSEL_MEMORY_MB"
DEFAULT_BUDGET_MB = 2048
IDLE_TIMEOUT_SECONDS = 5 * 60
JOB_TIMEOUT_SECONDS = 60 * 60
SESSION_TIMEOUT_SECONDS = 24 * 60 * 60
SWEEP_INTERVAL_SECONDS = 2
SUBSCRIBERS_PER_JOB = 3


def read_memory_budget() -> int:
    megabytes = os.environ.get(MEMORY_BUDGET_ENV_VAR, str(DEFAULT_BUDGET_MB))
    if not megabytes.isdecimal():
        raise InputError(
            f"{MEMORY_BUDGET_ENV_VAR} must be an integer number of megabytes, got '{megabytes}'."
        )
    return int(megabytes) * 2**20


@dataclass
class _BrowserState:
    """`tabs` maps each session to its last access time, most recent last."""

    history: JobHistory
    tabs: dict[TabSession, float] = field(default_factory=dict)

    @property
    def last_access(self) -> float:
        return max(self.tabs.values(), default=-float("inf"))

    def find_session(self, tab_id: object) -> TabSession | None:
        return next((session for session in self.tabs if session.id == tab_id), None)


class SessionRegistry:
    """Hold all tab sessions. A session is accessible only with its owner's id; none can be listed."""

    def __init__(self, budget: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._scheduler = Scheduler()
        self._shared_runs = SharedRuns(self._scheduler)
        self._budget, self._clock = budget, clock
        self._browsers: dict[str, _BrowserState] = {}
        self._last_sweep = clock()
        self._lock = threading.Lock()

    def open_session(self, owner: str, tab_id: str | None = None) -> TabSession:
        """Return the session `tab_id` of `owner`, or a new copy of the owner's most recent session.

        Each call updates the session's access time, and may evict other sessions' data.
        """
        with self._lock:
            if owner not in self._browsers:
                self._browsers[owner] = _BrowserState(JobHistory(self._scheduler, self._shared_runs))
            browser, now = self._browsers[owner], self._clock()
            if (session := browser.find_session(tab_id)) is None:
                session = TabSession(browser.history)
                if browser.tabs:
                    session.copy_state_from(next(reversed(browser.tabs)))
            browser.tabs.pop(session, None)
            browser.tabs[session] = now
            if now - self._last_sweep >= SWEEP_INTERVAL_SECONDS:
                self._last_sweep = now
                self._remove_expired_sessions(now)
                evictions = self._evict_incrementally(now)
                while self.used_bytes > self._budget and next(evictions, False):
                    pass
            return session

    def find_session(self, owner: str, tab_id: object) -> TabSession | None:
        with self._lock:
            return self._browsers[owner].find_session(tab_id) if owner in self._browsers else None

    @property
    def load(self) -> float:
        """The number of running and queued jobs. A subscriber only polls, so it counts as a fraction."""
        return self._scheduler.load + self._shared_runs.subscriber_count / SUBSCRIBERS_PER_JOB

    @property
    def used_bytes(self) -> int:
        """Total memory usage. An object that several runs, tabs or users share counts once."""
        usage: dict[int, int] = {}
        for browser in self._browsers.values():
            usage |= browser.history.get_memory_usage()
            for session in browser.tabs:
                usage |= session.get_memory_usage()
        return sum(usage.values())

    def _remove_expired_sessions(self, now: float) -> None:
        for owner, browser in list(self._browsers.items()):
            if now - browser.last_access > JOB_TIMEOUT_SECONDS:
                browser.history.stop_all()
            browser.tabs = {
                tab: last_access
                for tab, last_access in browser.tabs.items()
                if now - last_access <= SESSION_TIMEOUT_SECONDS
            }
            if not browser.tabs:
                del self._browsers[owner]

    def _evict_incrementally(self, now: float) -> Iterator[bool]:
        """Evict one item per iteration: old runs, then idle browsers' data, then idle tabs' data."""
        yield from self._evict_old_runs()
        browsers = sorted(self._browsers.values(), key=lambda browser: browser.last_access)
        for browser in browsers:
            uses_memory = browser.history.get_memory_usage() or any(
                tab.get_memory_usage() for tab in browser.tabs
            )
            if (
                uses_memory
                and now - browser.last_access > IDLE_TIMEOUT_SECONDS
                and not browser.history.get_active_jobs()
            ):
                browser.history.runs, browser.history.tasks = (), {}
                for session in browser.tabs:
                    session.evict_data()
                yield True
        for browser in browsers:
            for session, last_access in list(browser.tabs.items())[:-1]:
                if now - last_access > IDLE_TIMEOUT_SECONDS and session.get_memory_usage():
                    session.evict_data()
                    yield True
        yield from self._evict_old_runs()

    def _evict_old_runs(self) -> Iterator[bool]:
        """Evict the finished runs that no tab shows by default, oldest first."""
        old_runs = []
        for browser in self._browsers.values():
            shown = {tab.get_latest_run(method) for tab in browser.tabs for method in METHODS}
            shown |= set(browser.history.runs[:1])
            old_runs += [
                (job, browser) for job in browser.history.runs if job.is_finished and job not in shown
            ]
        for job, browser in sorted(old_runs, key=lambda pair: pair[0].created_at):
            browser.history.remove_run(job)
            yield True
