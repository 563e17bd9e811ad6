"""The workers of one model. There is one to begin with, and more only while there is work for them."""

import asyncio
import logging
import math
import time
from collections.abc import Callable

from fourtell.serving.workers import Worker

_log = logging.getLogger(__name__)

_IDLE_SECONDS, _RESTART_SECONDS, _STUCK_SECONDS = 60.0, 1.0, 10.0
# While batches are quicker than this, another worker would only make them smaller.
_SLOW_BATCH_SECONDS = 0.025


class WorkerPool:
    def __init__(self, start_worker: Callable[[], Worker], most_workers: int) -> None:
        """Waits for the first worker to start."""
        self._start_worker, self._most_workers = start_worker, most_workers
        # Each with the time since which it has been so. The last idle one is used first, so that others can be stopped.
        self._idle: dict[Worker, float] = {start_worker(): time.monotonic()}
        self._busy: dict[Worker, float] = {}
        self._starting: asyncio.Task[None] | None = None
        self._last_batch_seconds = 0.0
        self._fewest_workers, self._idle_seconds = 1, _IDLE_SECONDS
        # Called when a worker has started, or has failed to.
        self.on_started: Callable[[], None] = lambda: None

    @property
    def _size(self) -> int:
        return len(self._idle) + len(self._busy)

    @property
    def idle_workers(self) -> int:
        return len(self._idle)

    def has_idle_worker(self) -> bool:
        for worker in [worker for worker in self._idle if not worker.is_alive]:
            _log.error("a worker process has died")
            del self._idle[worker]
        if self._size < self._fewest_workers:
            self._grow()
        return bool(self._idle)

    def problem(self) -> str:
        """Why a call would not be answered, if it would not."""
        if self.has_idle_worker():
            return ""
        if not self._busy:
            return "no worker process is running"
        is_stuck = time.monotonic() - max(self._busy.values()) > _STUCK_SECONDS
        return f"every worker has been on one batch for over {_STUCK_SECONDS:g} s" if is_stuck else ""

    def acquire(self) -> Worker:
        worker, _ = self._idle.popitem()
        self._busy[worker] = time.monotonic()
        return worker

    def release(self, worker: Worker) -> None:
        self._idle[worker] = time.monotonic()
        self._last_batch_seconds = self._idle[worker] - self._busy.pop(worker)

    def note_waiting_work(self) -> None:
        """Starts another worker, in the background, if that would help."""
        running_seconds = time.monotonic() - max(self._busy.values(), default=-math.inf)
        if max(running_seconds, self._last_batch_seconds) > _SLOW_BATCH_SECONDS:
            self._grow()

    def retire(self) -> None:
        """For a model that has been replaced: its workers stop once the calls that it had taken are answered."""
        self._fewest_workers, self._idle_seconds = 0, _RESTART_SECONDS
        self._shrink()

    def _grow(self) -> None:
        if self._size < self._most_workers and not self._starting:
            self._starting = asyncio.create_task(self._add_worker())

    async def _add_worker(self) -> None:
        try:
            worker = await asyncio.to_thread(self._start_worker)
        except Exception as error:
            _log.error("cannot start a worker process: %s", error)
            await asyncio.sleep(_RESTART_SECONDS)
        else:
            self._idle[worker] = time.monotonic()
            self._shrink()
        self._starting = None
        self.on_started()

    def _shrink(self) -> None:
        for worker, since in list(self._idle.items()):
            if self._size > self._fewest_workers and time.monotonic() - since > self._idle_seconds:
                del self._idle[worker]
                worker.stop()
        if self._size > self._fewest_workers:
            asyncio.get_running_loop().call_later(self._idle_seconds, self._shrink)
