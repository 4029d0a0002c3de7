"""Limit BLAS and OpenMP to one thread while an estimator runs.

The worker pool already uses every core. Nested OpenMP threads busy-wait for each other, so on a loaded
machine they slow a fit by orders of magnitude.
"""

import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

_LOCK, _BLAS_LIMIT = threading.Lock(), ExitStack()
_active_count = 0


@lru_cache(maxsize=1)
def _find_libraries(module_count: int) -> tuple[ThreadpoolController, ThreadpoolController]:
    """Return the BLAS and OpenMP libraries. The scan is slow, so it is repeated only after an import."""
    controller = ThreadpoolController()
    return controller.select(user_api="blas"), controller.select(user_api="openmp")


@contextmanager
def _limit_blas_threads(blas: ThreadpoolController) -> Iterator[None]:
    """threadpoolctl lets only the thread that set OpenBLAS's limit restore it, so one thread does both."""
    with ThreadPoolExecutor(1) as owner:
        limit = owner.submit(lambda: blas.limit(limits=1).__enter__()).result()
        try:
            yield
        finally:
            owner.submit(limit.__exit__, None, None, None).result()


@contextmanager
def limit_native_threads() -> Iterator[None]:
    """OpenMP's limit is per thread. BLAS's is per process, so the last thread to exit restores it."""
    global _active_count
    with _LOCK:
        blas, openmp = _find_libraries(len(sys.modules))
        if not _active_count:
            _BLAS_LIMIT.enter_context(_limit_blas_threads(blas))
        _active_count += 1
    try:
        with openmp.limit(limits=1):
            yield
    finally:
        with _LOCK:
            _active_count -= 1
            if not _active_count:
                _BLAS_LIMIT.close()
