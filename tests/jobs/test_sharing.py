"""Shared runs. The search blocks at its third generation, so no test depends on timing."""

import threading
from dataclasses import replace

import pytest

from featsel_core.analysis import Choice
from featsel_core.analysis.planned_table import load_planned_example
from featsel_core.analysis.request import RunRequest
from featsel_core.genetic.search import GeneticSearch
from featsel_core.genetic.settings import GeneticSettings
from featsel_core.sessions.links import build_link, parse_link
from featsel_core.sessions.registry import SessionRegistry
from tests.pages.polling import wait_for_job, wait_until

SMALL_SETTINGS = {"genetic": GeneticSettings(generations=6, n=4, k=2, patience=None)}


class SharedRunHarness:
    def __init__(self):
        self.sessions, self.searches, self.release = SessionRegistry(2**30), [], threading.Event()
        self.request = RunRequest(load_planned_example("wine"), SMALL_SETTINGS, check=False)

    def subscribe(self, owner):
        job = self.sessions.open_session(owner).history.subscribe_to_run(self.request)
        wait_until(lambda: job.has_search_result and len(job.get_result().genetic.history) >= 3)
        return job


@pytest.fixture
def harness(monkeypatch):
    instance, steps = SharedRunHarness(), GeneticSearch._iter_steps

    def block_after_three_steps(search, workers):
        instance.searches.append(workers)
        records = steps(search, workers)
        for _ in range(3):
            yield next(records)
        instance.release.wait(60)
        return (yield from records)

    monkeypatch.setattr(GeneticSearch, "_iter_steps", block_after_three_steps)
    yield instance
    instance.release.set()


def test_subscribers_share_run_with_independent_stop_and_choice(harness):
    stopped, customized, completed = map(harness.subscribe, "abc")
    assert harness.sessions.load == 2
    stopped.stop()
    assert wait_for_job(stopped).get_result().genetic.stop_reason == "stopped" and not customized.is_finished
    harness.release.set()
    wait_for_job(customized).apply_choice(Choice(columns=("ash",)))
    late = wait_for_job(harness.subscribe("d"))
    jobs = (stopped, wait_for_job(completed), late)
    assert [len(job.get_result().genetic.history) for job in jobs] == [3, 6, 6]
    assert (
        customized.get_result().selected
        == ["ash"]
        != completed.get_result().selected
        == late.get_result().selected
    )
    assert len(harness.searches) == 1
    table_bytes = sum(harness.request.dataset.get_memory_usage().values())
    assert harness.sessions.used_bytes == table_bytes + stopped.result_bytes + completed.result_bytes


def test_link_of_stopped_subscriber_reproduces_result(harness):
    stopped = harness.subscribe("a")
    stopped.stop()
    query = build_link(
        replace(wait_for_job(stopped).build_replay_request(), settings={"genetic": GeneticSettings()})
    )
    assert (query["stop_genetic"], query["check"]) == ("3", "no")
    harness.release.set()
    request = replace(parse_link(query, ["genetic"])[0], settings=SMALL_SETTINGS)
    replayed = wait_for_job(harness.sessions.open_session("b").history.start_run(request))
    assert replayed.get_result().verdict.headline == stopped.get_result().verdict.headline
    assert replayed.get_result().selected == stopped.get_result().selected
    assert replayed.build_replay_request().cache_key == request.cache_key


def test_shared_run_stops_with_last_subscriber_and_restarts(harness):
    subscriber = harness.subscribe("a")
    subscriber.stop()
    assert wait_for_job(subscriber) and harness.searches[0].stop.is_set()
    harness.release.set()
    assert len(wait_for_job(harness.subscribe("b")).get_result().genetic.history) == 6


def test_subscribe_rejects_uploaded_table(harness):
    upload = replace(harness.request, dataset=replace(harness.request.dataset, example=None))
    with pytest.raises(ValueError, match="Only runs on an example"):
        harness.sessions.open_session("a").history.subscribe_to_run(upload)
