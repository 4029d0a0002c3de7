"""Jobs, scheduling, sessions and the memory budget. Jobs block on events, so no test depends on timing."""

import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from featsel_core.analysis.planned_table import load_planned_example
from featsel_core.analysis.request import RunRequest
from featsel_core.boruta.settings import BorutaSettings
from featsel_core.errors import InputError
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.jobs import scheduler
from featsel_core.jobs.job import Job
from featsel_core.jobs.memory import estimate_bytes
from featsel_core.jobs.scheduler import Scheduler
from featsel_core.jobs.sharing import SharedRuns
from featsel_core.sessions import history, registry
from featsel_core.sessions.registry import SessionRegistry
from featsel_core.sessions.tab import TabSession
from featsel_core.table import ReadOptions, set_role
from featsel_core.workers import CPU_COUNT
from tests.pages.polling import wait_for_job, wait_until

QUICK_SETTINGS = GeneticSettings(generations=2, n=4, k=2)
CSV = b"a,b,y\n" + b"".join(b"%d,%d,%d\n" % (row % 7, row % 5, row % 7 > 3) for row in range(40))


class BlockingJob:
    """A job whose single step blocks until `release` is set."""

    def __init__(self, job_scheduler, **options):
        self.started, self.release = threading.Event(), threading.Event()
        self.job = Job(self.iter_steps, **options)
        job_scheduler.submit(self.job)

    def iter_steps(self, workers):
        self.started.set()
        self.release.wait(60)
        yield "done"


class FakeClock:
    now = 0.0

    def __call__(self):
        return self.now


def yield_forever(workers):
    while True:
        time.sleep(0.001)
        yield "so far"


def run_to_completion(steps):
    job = Job(steps)
    Scheduler().submit(job)
    return wait_for_job(job)


@pytest.fixture
def session():
    tab_session = SessionRegistry(2**30).open_session("owner")
    yield tab_session
    tab_session.history.stop_all()


def test_job_result_is_last_yielded_value():
    assert run_to_completion(lambda workers: iter([1, 2, 3])).get_result() == 3


def test_stop_keeps_partial_result(session):
    job = session.start_task("lesson", yield_forever)
    wait_until(job.get_result)
    job.stop()
    assert (wait_for_job(job).get_result(), job.error) == ("so far", None)


@pytest.mark.parametrize(
    ("exception", "message"),
    [
        (InputError("Invalid value."), "Invalid value."),
        (MemoryError(), "more memory"),
        (KeyError("secret"), "unexpectedly"),
    ],
)
def test_failed_job_reports_error_and_releases_slot(exception, message):
    def yield_then_raise(workers):
        yield "so far"
        raise exception

    job_scheduler, failing = Scheduler(slots=1), Job(yield_then_raise)
    job_scheduler.submit(failing)
    after = BlockingJob(job_scheduler)
    after.release.set()
    assert message in wait_for_job(failing).error and "secret" not in failing.error
    assert failing.get_result() == "so far"
    assert wait_for_job(after.job).get_result() == "done"


def test_jobs_beyond_slot_limit_report_queue_position(monkeypatch):
    monkeypatch.setattr(scheduler, "PRIORITY_THRESHOLDS", ())
    job_scheduler = Scheduler(slots=2)
    blocking_jobs = [BlockingJob(job_scheduler) for _ in range(4)]
    wait_until(
        lambda: (
            [blocking.job.queue_position for blocking in blocking_jobs] == [0, 0, 2, 3]
            and blocking_jobs[1].started.is_set()
        )
    )
    assert not blocking_jobs[2].started.is_set()
    blocking_jobs[3].job.stop()
    assert wait_for_job(blocking_jobs[3].job).get_result() is None
    assert not blocking_jobs[3].started.is_set()
    for blocking in blocking_jobs:
        blocking.release.set()
    assert wait_for_job(blocking_jobs[2].job).get_result() == "done"


def test_long_step_does_not_block_other_jobs(monkeypatch):
    monkeypatch.setattr(scheduler, "PRIORITY_THRESHOLDS", (0.05,))
    job_scheduler = Scheduler(slots=1)
    long_job, small = BlockingJob(job_scheduler), BlockingJob(job_scheduler)
    small.release.set()
    assert wait_for_job(small.job).get_result() == "done"
    assert not long_job.job.is_finished
    long_job.release.set()


def test_new_job_preempts_validation_stage(monkeypatch):
    monkeypatch.setattr(scheduler, "PRIORITY_THRESHOLDS", ())
    job_scheduler = Scheduler(slots=1)
    first = TabSession(history.JobHistory(job_scheduler, SharedRuns(job_scheduler)))
    first.open_dataset(load_planned_example("wdbc"))
    validating = first.start_run({"genetic": GeneticSettings(generations=30)})
    wait_until(lambda: validating.is_low_priority)
    new_job = BlockingJob(job_scheduler)
    wait_until(lambda: validating.queue_position == 1 or validating.is_finished)
    assert new_job.started.is_set() and not validating.is_finished
    validating.stop()
    new_job.release.set()


def test_preemption_pauses_all_threads_between_tasks(monkeypatch):
    monkeypatch.setattr(scheduler, "PRIORITY_THRESHOLDS", (1,))
    units = []

    def run_long_step(workers):
        yield workers.map(lambda unit: units.append(time.sleep(0.001)), range(10**6))

    job_scheduler, long_job = Scheduler(slots=1), Job(run_long_step)
    job_scheduler.submit(long_job)
    small = BlockingJob(job_scheduler)
    wait_until(lambda: small.started.is_set() and long_job.queue_position == 1)
    done = len(units)
    time.sleep(0.1)
    assert len(units) <= done + CPU_COUNT
    long_job.stop()
    small.release.set()
    assert wait_for_job(long_job).error is None


def test_large_jobs_are_serialized_without_blocking_small_jobs():
    job_scheduler = Scheduler(slots=2, large_slots=1)
    first, second, small = (
        BlockingJob(job_scheduler, is_large=True),
        BlockingJob(job_scheduler, is_large=True),
        BlockingJob(job_scheduler),
    )
    wait_until(lambda: small.started.is_set() and second.job.queue_position == 1)
    assert not second.started.is_set()
    for blocking in (first, second, small):
        blocking.release.set()
    assert wait_for_job(second.job).get_result() == "done"


def test_active_jobs_are_limited_per_browser(session):
    for number in range(history.MAX_ACTIVE_JOBS):
        session.start_task(f"lesson {number}", yield_forever)
    with pytest.raises(InputError, match="runs going already"):
        session.start_task("one more", yield_forever)
    replaced = session.tasks["lesson 0"]
    session.start_task("lesson 0", yield_forever)
    assert wait_for_job(replaced).error is None


def test_start_run_stops_only_superseded_run(session):
    session.open_dataset(load_planned_example("wdbc"))
    long = GeneticSettings(generations=10_000)
    first, boruta = (
        session.start_run({"genetic": long}),
        session.start_run({"boruta": BorutaSettings(trials=2_000)}),
    )
    session.start_run({"genetic": QUICK_SETTINGS})
    assert first.is_stopping and not boruta.is_stopping


def test_failed_search_is_marked_stopped(session, monkeypatch):
    steps = GeneticSearch._iter_steps

    def fail_after_first_step(search, workers):
        yield next(steps(search, workers))
        raise MemoryError

    monkeypatch.setattr(GeneticSearch, "_iter_steps", fail_after_first_step)
    session.open_file("small.csv", CSV)
    job = wait_for_job(session.start_run({"genetic": QUICK_SETTINGS}))
    assert "more memory" in job.error and job.get_result().genetic.stop_reason == "stopped"


def test_start_run_rejects_settings_above_server_limit(session):
    session.open_dataset(load_planned_example("wine"))
    with pytest.raises(InputError, match="limit for this table is 200,000"):
        session.start_run({"genetic": GeneticSettings(n=1_000, generations=201)})
    assert not session.runs


def test_history_keeps_only_newest_runs(session):
    session.open_file("small.csv", CSV)
    run = wait_for_job(session.start_run({"genetic": QUICK_SETTINGS})).get_result()
    added = [session.add_run(run) for _ in range(history.MAX_RUNS + 5)]
    assert list(session.runs) == added[::-1][: history.MAX_RUNS]


def test_loaded_run_resolves_dataset_when_table_is_opened(session):
    session.open_file("small.csv", CSV)
    run = wait_for_job(session.start_run({"genetic": QUICK_SETTINGS})).get_result()
    other = SessionRegistry(2**30).open_session("other")
    job = other.add_run(run)
    other.open_dataset(load_planned_example("wine"))
    assert job.is_finished and job.get_result() is run and other.resolve_dataset(job) is None
    other.open_file("renamed.csv", CSV)
    other.editor.apply_edit(set_role, "b", "left out")
    assert other.resolve_dataset(job).encoded.names == ("a", "b")


def test_unreadable_file_preserves_session_state(session):
    session.open_file("small.csv", CSV)
    session.update_settings("genetic", generations=2, n=4, k=2)
    dataset = session.dataset
    session.open_file("empty.csv", b"")
    assert "empty" in session.editor.upload.error
    assert (session.dataset, session.get_settings("genetic")) == (dataset, QUICK_SETTINGS)


def test_changing_read_options_keeps_target(session):
    session.open_file("small.csv", CSV)
    session.editor.set_target("a")
    session.editor.read_upload(replace(session.editor.upload, options=ReadOptions(footer_rows=2)))
    assert (len(session.editor.table.frame), session.dataset.plan.target) == (38, "a")


def test_owners_are_isolated():
    sessions = SessionRegistry(2**30)
    owner_session = sessions.open_session("me")
    owner_session.open_file("small.csv", CSV)
    job = wait_for_job(owner_session.start_run({"genetic": QUICK_SETTINGS}))
    other_session = sessions.open_session("stranger", owner_session.id)
    assert other_session.find_run(job.id) is None and other_session.dataset is None
    assert (
        sessions.find_session("stranger", owner_session.id) is None
        and sessions.open_session("me").find_run(job.id) is job
    )


def test_start_run_does_not_stop_runs_of_other_tabs():
    sessions = SessionRegistry(2**30)
    first = sessions.open_session("me")
    first.open_dataset(load_planned_example("wdbc"))
    long = first.start_run({"genetic": GeneticSettings(generations=10_000, patience=None)})
    second = sessions.open_session("me")
    second.open_file("small.csv", CSV)
    short = second.start_run({"genetic": QUICK_SETTINGS})
    assert not long.is_stopping and (first.get_latest_run(), second.get_latest_run()) == (long, short)
    assert first.dataset.example == "wdbc"
    first.history.stop_all()


def test_combined_run_is_counted_and_released_with_its_job():
    sessions = SessionRegistry(2**30)
    session = sessions.open_session("me")
    session.open_file("small.csv", CSV)
    genetic, boruta = (
        wait_for_job(session.history.start_run(RunRequest(session.dataset, settings, check=False)))
        for settings in ({"genetic": QUICK_SETTINGS}, {"boruta": BorutaSettings(trials=3)})
    )
    before = sessions.used_bytes
    combined = boruta.combine_with(genetic, session.dataset)
    assert sessions.used_bytes - before == estimate_bytes(combined.get_result()) > 0
    assert boruta.combine_with(genetic, session.dataset) is combined
    session.history.remove_run(boruta)
    assert sessions.used_bytes == before - boruta.result_bytes


def test_eviction_releases_table_of_reloaded_tab():
    clock = FakeClock()
    sessions = SessionRegistry(0, clock)
    sessions.open_session("me").open_file("old.csv", CSV)
    reloaded = sessions.open_session("me")
    reloaded.open_file("new.csv", CSV)
    clock.now += registry.IDLE_TIMEOUT_SECONDS + 1
    assert (
        sessions.open_session("me", reloaded.id).dataset
        and sessions.used_bytes == reloaded.dataset.table.nbytes
    )


def test_eviction_removes_old_runs_before_idle_sessions():
    clock = FakeClock()
    sessions = SessionRegistry(0, clock)
    idle = sessions.open_session("away")
    idle.open_file("small.csv", CSV)
    wait_for_job(idle.start_run({"genetic": QUICK_SETTINGS}))
    latest = wait_for_job(idle.start_run({"genetic": QUICK_SETTINGS}))
    clock.now += registry.SWEEP_INTERVAL_SECONDS
    active = sessions.open_session("here")
    active.open_file("small.csv", CSV)
    assert idle.runs == (latest,) and idle.dataset
    clock.now += registry.IDLE_TIMEOUT_SECONDS + 1
    sessions.open_session("here", active.id)
    assert (idle.runs, idle.dataset, idle.was_evicted) == ((), None, True)
    assert sessions.used_bytes == active.dataset.table.nbytes


def test_timeouts_stop_job_and_then_remove_session():
    clock = FakeClock()
    sessions = SessionRegistry(2**30, clock)
    idle = sessions.open_session("away")
    job = idle.start_task("lesson", yield_forever)
    clock.now += registry.JOB_TIMEOUT_SECONDS + 1
    sessions.open_session("here")
    assert wait_for_job(job).error is None
    clock.now += registry.SESSION_TIMEOUT_SECONDS
    sessions.open_session("here")
    assert sessions.open_session("away", idle.id) is not idle


def test_estimate_bytes_counts_nested_arrays():
    records = tuple({"values": np.zeros(1_000)} for _ in range(500))
    assert estimate_bytes(records) == pytest.approx(500 * 8_000, rel=0.1)
