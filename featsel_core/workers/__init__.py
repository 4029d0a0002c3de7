"""The thread pool, cancellation, and the joblib and Dask backends."""

from featsel_core.workers.threads import CPU_COUNT, StopEvent, Workers

__all__ = ["CPU_COUNT", "StopEvent", "Workers"]
