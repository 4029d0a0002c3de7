"""The numba decorators that compile all kernel code."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from numba import njit
from numba.core.caching import FunctionCache

Function = TypeVar("Function", bound=Callable[..., Any])

# No fastmath: it reorders sums to suit the CPU, and a seed must give the same result on every machine.
_compiler: Any = partial(njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]


class _FaultTolerantCache(FunctionCache):
    """A disk cache that treats a corrupt file as a miss and ignores a failed write."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # Unpickling corrupt bytes can raise any exception type.
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        # Saving reads the index first, which is still corrupt if flush() failed.
        with suppress(Exception):
            super().save_overload(sig, data)


def compile_kernel(function: Function) -> Function:
    """Compile an entry point on first use, and cache it on disk if a directory is writable."""
    # numba's cache ignores changes to callees in other files, so the name includes a digest of all sources.
    function.__qualname__ += f"_{_DIGEST}"
    dispatcher = _compiler()(function)
    # RuntimeError means that no cache directory is writable.
    with suppress(RuntimeError):
        dispatcher._cache = _FaultTolerantCache(function)
    return dispatcher


def is_cache_pending(entry_point: Any) -> bool:
    """Return whether `entry_point` has a cache directory but no cached build in it yet."""
    cache_directory = entry_point.stats.cache_path
    return cache_directory is not None and not any(
        Path(cache_directory).glob(f"*.{entry_point.py_func.__qualname__}-*.nbc")
    )


def compile_subroutine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call. numba type-checks those calls."""
    return _compiler(no_cpython_wrapper=True)(function)


def compile_inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile an inlined subroutine without reference counting. It must not allocate."""
    return _compiler(no_cpython_wrapper=True, _nrt=False, forceinline=True)(function)
