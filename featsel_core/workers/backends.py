"""Run outer folds on joblib's active backend, which defaults to local threads."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, Protocol, TypeVar

from joblib import Parallel, delayed, parallel_config
from joblib.parallel import get_active_backend

from featsel_core.errors import InputError, StoppedError
from featsel_core.workers.threads import Workers

CONNECT_TIMEOUT_SECONDS = 5
WORKER_TIMEOUT_SECONDS = 30
POLL_INTERVAL_SECONDS = 0.02
FoldResultT = TypeVar("FoldResultT", covariant=True)


class FoldJob(Protocol[FoldResultT]):
    """The state that all folds share, in one object, so that it is sent to each machine once."""

    def run(self, index: int, workers: Workers) -> FoldResultT: ...


@contextmanager
def open_fold_runner(
    job: FoldJob[FoldResultT], workers: Workers
) -> Iterator[Callable[[range], Iterator[FoldResultT]]]:
    """Yield a function that runs a range of folds on the active backend and yields results in order."""
    backend, _ = get_active_backend(prefer="threads")
    if not hasattr(backend, "client"):
        yield partial(_run_on_joblib, backend, job, workers)
        return
    job_future = _submit_value(backend, job)
    try:
        yield partial(_run_on_dask, backend, job_future, workers)
    finally:
        job_future.release()


def _run_on_joblib(
    backend: Any, job: FoldJob[FoldResultT], workers: Workers, indices: range
) -> Iterator[FoldResultT]:
    shared_workers = workers if getattr(backend, "supports_sharedmem", False) else None
    tasks = (delayed(_run_fold)(job, index, shared_workers) for index in indices)
    if not backend.supports_return_generator:
        yield from Parallel(workers.thread_count)(tasks)
        return
    results = Parallel(
        workers.thread_count, prefer="threads", return_as="generator", batch_size=1, pre_dispatch="all"
    )(tasks)
    try:
        for _ in indices:
            yield next(results)
    finally:
        # Closing the generator would make joblib warn of unused results after every cancellation.
        with suppress(StoppedError):
            results.throw(StoppedError())


def _run_fold(job: FoldJob[FoldResultT], index: int, workers: Workers | None) -> FoldResultT:
    return job.run(index, workers or Workers(n_jobs=1))


@contextmanager
def use_dask_cluster(address: str) -> Iterator[None]:
    """Make the Dask scheduler at `address` joblib's backend."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("Dask is not installed. Install it with: pip install 'dask[distributed]'") from error
    if not address.strip():
        raise InputError("The Dask scheduler's address is blank. Give one such as tcp://HOST:8786.")
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"No Dask scheduler answers at '{address}'. Start one, and give its address as tcp://HOST:PORT."
        ) from error
    with client, parallel_config("dask", client=client, n_jobs=1):
        try:
            client.wait_for_workers(1, timeout=WORKER_TIMEOUT_SECONDS)
        except TimeoutError as error:
            raise InputError(
                f"The Dask scheduler has no workers. Start one: dask worker {address}"
            ) from error
        yield


def _run_on_dask(backend: Any, job_future: Any, workers: Workers, indices: range) -> Iterator[Any]:
    """Run folds through the Dask client, because `Parallel` ignores the stop event and lost tasks."""
    futures = [
        backend.client.submit(_run_fold, job_future, index, None, pure=False, **backend.submit_kwargs)
        for index in indices
    ]
    try:
        for future in futures:
            yield _wait_for_result(future, workers)
    finally:
        for future in futures:
            future.release()


def _submit_value(backend: Any, value: Any) -> Any:
    """Send `value` as a task result, which unlike scattered data is recomputed if its worker is lost."""
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        return backend.client.submit(lambda: value, pure=False, **backend.submit_kwargs)


def _wait_for_result(future: Any, workers: Workers) -> Any:
    while not future.done():
        if workers.stop.wait(POLL_INTERVAL_SECONDS):
            raise StoppedError
    try:
        return future.result()
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"The Dask cluster could not finish a fold ({type(error).__name__}). Check that it is up, has "
            "memory to spare, and has this same package installed on the scheduler and every worker."
        ) from error
