"""Nested cross-validation on a Dask scheduler with two worker processes, all on loopback."""

import os
import sys

import joblib
import pytest

from featsel_core import GeneticSelector, validate
from featsel_core.dataset import EncodedDataset
from featsel_core.errors import InputError
from featsel_core.table import read_table
from featsel_core.validation.folds import OuterFolds
from featsel_core.workers import backends
from tests.cli.helpers import (
    QUICK_BORUTA,
    QUICK_GENETIC,
    find_unused_port,
    invoke_expecting_error,
    invoke_json,
)
from tests.export.runs import make_classification_frame, run_analysis, to_comparable, to_csv_bytes

distributed = pytest.importorskip("distributed")
FRAME = make_classification_frame(rows=260)


def create_local_cluster(n_workers):
    return distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )


@pytest.fixture(scope="module")
def client():
    with create_local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def file(tmp_path):
    (tmp_path / "table.csv").write_bytes(to_csv_bytes(FRAME))
    return tmp_path / "table.csv"


def install_counters(client):
    """Count the datasets and folds that each worker receives. Return a function that reads the counts."""

    def patch_worker(dask_worker):
        dask_worker.counts, run = {"tables": 0, "folds": 0}, OuterFolds.run

        def count_dataset(dataset, state):
            dask_worker.counts["tables"] += 1
            vars(dataset).update(state)

        def count_fold(*arguments):
            dask_worker.counts["folds"] += 1
            return run(*arguments)

        EncodedDataset.__setstate__, OuterFolds.run = count_dataset, count_fold

    client.run(patch_worker)
    return lambda: list(client.run(lambda dask_worker: dask_worker.counts).values())


def test_cli_matches_local_result_and_sends_dataset_once(client, file):
    command = ("run", file, "--target", "y", *QUICK_GENETIC, *QUICK_BORUTA)
    local, read_counts = invoke_json(*command), install_counters(client)
    assert invoke_json(*command, "--dask", client.scheduler.address) == local
    assert [counts["tables"] for counts in read_counts()] == [1, 1]
    checks = [local[method]["held_out"] for method in ("genetic", "boruta")]
    assert sum(counts["folds"] for counts in read_counts()) >= max(c["folds"] * c["repeats"] for c in checks)


def test_validate_matches_local_result_inside_parallel_config(client):
    arguments = (GeneticSelector(generations=4, random_state=0), FRAME.drop(columns="y"), FRAME["y"])
    with client.as_current(), joblib.parallel_config("dask"):
        distributed_result = validate(*arguments)
    assert to_comparable(distributed_result) == to_comparable(validate(*arguments))


def test_failed_task_raises_without_blocking(client, monkeypatch):
    monkeypatch.setattr(
        backends, "_submit_value", lambda backend, _: backend.client.submit(__import__, "not_there")
    )
    with joblib.parallel_config("dask", client=client), pytest.raises(InputError, match="same package"):
        validate(GeneticSelector(generations=2), FRAME.drop(columns="y"), FRAME["y"])


def test_killed_worker_does_not_change_result(client, tmp_path):
    table, exit_marker = read_table(to_csv_bytes(FRAME)), tmp_path / "death"

    def install_exit_in_fold_3():
        run = OuterFolds.run

        def run_or_exit(folds, index, workers):
            if index == 3 and not exit_marker.exists():
                exit_marker.touch()
                os._exit(1)
            return run(folds, index, workers)

        OuterFolds.run = run_or_exit

    client.run(install_exit_in_fold_3)
    with joblib.parallel_config("dask", client=client):
        recovered_run = run_analysis(table, boruta=None)
    assert exit_marker.exists()
    assert to_comparable(recovered_run.verdict) == to_comparable(run_analysis(table, boruta=None).verdict)


def test_empty_cluster_is_rejected_and_does_not_block_stop(file, monkeypatch):
    monkeypatch.setattr(backends, "WORKER_TIMEOUT_SECONDS", 0.2)
    with create_local_cluster(0) as cluster, distributed.Client(cluster, set_as_default=False) as idle:
        assert "has no workers" in invoke_expecting_error(
            "run", file, "--target", "y", "--dask", cluster.scheduler_address
        )
        with joblib.parallel_config("dask", client=idle):
            run = run_analysis(read_table(file), stop_at=("check", 0), boruta=None)
    assert not run.checks and {"a", "b"} <= set(run.verdict.selected)


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{}", "wrong://127.0.0.1:{}", "127.0.0.1:port"])
def test_cli_reports_unreachable_scheduler(file, monkeypatch, address):
    monkeypatch.setattr(backends, "CONNECT_TIMEOUT_SECONDS", 0.3)
    message = invoke_expecting_error(
        "run", file, "--target", "y", "--dask", address.format(find_unused_port())
    )
    assert "No Dask scheduler answers" in message


def test_cli_reports_missing_dask_extra(file, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "pip install" in invoke_expecting_error(
        "run", file, "--target", "y", "--dask", f"127.0.0.1:{find_unused_port()}"
    )
