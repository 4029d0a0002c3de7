"""A background job: a generator that is iterated on its own thread."""

import logging
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from featsel_core.errors import InputError, StoppedError
from featsel_core.jobs.memory import estimate_bytes
from featsel_core.workers import StopEvent, Workers

StepGenerator = Callable[[Workers], Iterator[Any]]
SLOT_LEASE_SECONDS = 0.05
_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ScheduledWorkers(Workers):
    """Workers whose threads wait for a scheduler slot each time they check the stop flag."""

    wait_for_slot: Callable[[], None] = field(kw_only=True)

    def raise_if_stopped(self) -> None:
        self.wait_for_slot()
        super().raise_if_stopped()


def _throttle_wait(wait_for_slot: Callable[[], None]) -> Callable[[], None]:
    """Throttle `wait_for_slot` to one call per lease, as a task can be cheaper than the call."""
    lease_expiry = 0.0

    def wait_if_expired() -> None:
        nonlocal lease_expiry
        if time.monotonic() >= lease_expiry:
            wait_for_slot()
            lease_expiry = time.monotonic() + SLOT_LEASE_SECONDS

    return wait_if_expired


class Job:
    """Run `steps(workers)`. The result is `snapshot()`, or the last yielded value if `snapshot` is None.

    All attributes may be read from any thread. If `steps` is None, the job is finished on construction.
    """

    def __init__(
        self,
        steps: StepGenerator | None,
        snapshot: Callable[[], Any] | None = None,
        *,
        is_large: bool = False,
    ) -> None:
        self.id = secrets.token_hex(6)
        self.created_at = time.time()
        self.is_large = is_large
        self._stop = StopEvent()
        self.latest_value: Any = None
        self.error: str | None = None
        self.queue_position = 0
        self._finished = threading.Event()
        self.result_bytes = 0
        self._steps, self._snapshot = steps, snapshot
        self._active_seconds = 0.0
        self._active_since: float | None = None
        if steps is None:
            self._finish()

    def get_result(self) -> Any:
        snapshot = self._snapshot
        return snapshot() if snapshot else self.latest_value

    def stop(self, timeout: float = 0) -> None:
        """Request cancellation and wait up to `timeout` seconds. The partial result is kept."""
        self._stop.set()
        self.wait(timeout)

    def wait(self, timeout: float) -> None:
        """Block until the job has finished, for at most `timeout` seconds."""
        self._finished.wait(timeout)

    def get_memory_usage(self) -> dict[int, int]:
        """Return the bytes used by the result, keyed by object id."""
        return {id(self.latest_value): self.result_bytes} if self.result_bytes else {}

    @property
    def is_finished(self) -> bool:
        return self._finished.is_set()

    @property
    def state_key(self) -> object:
        """A value that changes whenever the page must be rendered again."""
        return self.is_finished, self.latest_value is None

    @property
    def is_low_priority(self) -> bool:
        """Whether the job may be deferred because its user already has a result to view."""
        return False

    @property
    def is_stopping(self) -> bool:
        return self._stop.is_set()

    @property
    def active_seconds(self) -> float:
        """Seconds spent running, excluding time spent waiting for a slot."""
        since = self._active_since
        return self._active_seconds + (0 if since is None else time.monotonic() - since)

    def set_queue_position(self, position: int) -> None:
        """Record how many jobs precede this one. `active_seconds` advances while `position` is 0."""
        self.queue_position = position
        if position:
            self._active_seconds, self._active_since = self.active_seconds, None
        elif self._active_since is None:
            self._active_since = time.monotonic()

    def run(self, wait_for_slot: Callable[[], None]) -> None:
        """Iterate over the steps. An exception is stored as a message in `error`, and is not raised."""
        workers = _ScheduledWorkers(stop=self._stop, wait_for_slot=_throttle_wait(wait_for_slot))
        try:
            workers.raise_if_stopped()
            for step in self._steps(workers) if self._steps else ():
                self._record_step(step)
                wait_for_slot()
                # A generator with a snapshot finalizes its result after a stop. Any other is abandoned.
                if self.is_stopping and self._snapshot is None:
                    break
        except StoppedError:
            pass
        except InputError as error:
            self.error = str(error)
        except MemoryError:
            self.error = "This run needs more memory than the server has. Try fewer rows or columns."
        except Exception:
            _logger.exception("Job %s failed", self.id)
            self.error = "This run failed unexpectedly. Try other settings; the server's log has the details."
        finally:
            self._finish()

    def _record_step(self, step: Any) -> None:
        self.latest_value = step

    def _finish(self) -> None:
        """Store the result and release the generator's working memory."""
        try:
            self.latest_value = self.get_result()
            self.result_bytes = estimate_bytes(self.latest_value)
        finally:
            self._steps = self._snapshot = None
            self._finished.set()
