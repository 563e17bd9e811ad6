"""Queues calls' items, and hands them in batches to idle workers. It never waits for a batch to fill."""

import asyncio
import time
from collections.abc import Sequence
from contextvars import Context
from dataclasses import dataclass, field

from google.protobuf.message import Message

from fourtell.core import Caller
from fourtell.errors import FourtellError, Overloaded, Unavailable
from fourtell.inference.base import FALLBACK
from fourtell.serving.batches import BatchResult
from fourtell.serving.fair_queue import TOO_LONG, FairQueue, Job, Share
from fourtell.serving.pool import WorkerPool
from fourtell.serving.workers import Worker
from fourtell.telemetry import metrics

# A worker that takes this long over one batch is killed.
_LONGEST_BATCH_SECONDS = 120.0


@dataclass(slots=True)
class _Call:
    requests: Sequence[Message]
    caller: Caller
    done: asyncio.Future[None]
    # The end of the time that `caller.timings` accounts for so far.
    timed_until: float
    answers: dict[int, bytes | FourtellError] = field(default_factory=dict)

    def fail(self, error: FourtellError) -> None:
        if not self.done.done():
            self.done.set_exception(error)

    def note_start(self, now: float) -> None:
        if now > self.timed_until:
            timings = self.caller.timings
            timings["queue"], self.timed_until = timings.get("queue", 0) + (now - self.timed_until) * 1e3, now

    def note_stages(self, stages: dict[str, float], began: float, now: float) -> None:
        """Time in which several workers had shares of this call counts once."""
        timings, weight = self.caller.timings, (now - self.timed_until) / (now - began)
        for name, milliseconds in stages.items():
            timings[name] = timings.get(name, 0) + milliseconds * weight
        self.timed_until = now


class Scheduler:
    def __init__(self, queue: FairQueue, pool: WorkerPool) -> None:
        self.queue, self.pool = queue, pool
        pool.on_started = self._dispatch
        self._calls: dict[Job, _Call] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._is_dispatch_due = False
        metrics.QUEUED_BATCHES.set_function(lambda: queue.cost_left)

    @property
    def has_backlog(self) -> bool:
        return len(self._calls) > len(self._running)

    async def score(
        self, requests: Sequence[Message], costs: Sequence[float], caller: Caller
    ) -> list[bytes | FourtellError]:
        """A serialized response, or an error, for each request."""
        loop, now = asyncio.get_running_loop(), time.monotonic()
        self.queue.add(job := Job(caller.key, costs, now, caller.deadline))
        call = self._calls[job] = _Call(requests, caller, loop.create_future(), now)
        if not self._is_dispatch_due:
            # After the other calls that have already been read, so that they share a batch.
            self._is_dispatch_due = True
            loop.call_soon(self._dispatch_due, context=Context())
        try:
            await call.done
        finally:
            self._drop(job)
        return [call.answers[position] for position in range(len(requests))]

    def _drop(self, job: Job, error: FourtellError | None = None) -> None:
        if (call := self._calls.pop(job, None)) and error:
            call.fail(error)
        if dropped := self.queue.remove(job):
            metrics.ABANDONED_ITEMS.inc(dropped)

    def _dispatch_due(self) -> None:
        self._is_dispatch_due = False
        self._dispatch()

    def _dispatch(self) -> None:
        now = time.monotonic()
        while self.pool.has_idle_worker():
            for job in self.queue.late_jobs(now):
                self._drop(job, Overloaded(TOO_LONG, retry_seconds=now - job.arrival))
            if not (shares := self.queue.take(now, is_last_worker=self.pool.idle_workers == 1)):
                break
            calls = [self._calls[share.job] for share in shares]
            self._running.add(task := asyncio.create_task(self._run(self.pool.acquire(), shares, calls)))
            task.add_done_callback(self._running.discard)
        if self.queue.has_work():
            self.pool.note_waiting_work()

    async def _run(self, worker: Worker, shares: list[Share], calls: list[_Call]) -> None:
        began, batch = time.monotonic(), []
        for share, call in zip(shares, calls, strict=True):
            call.note_start(began)
            batch.append((call.caller, [item.SerializeToString() for item in call.requests[share.start : share.stop]]))
        metrics.stage_seconds("queue").observe(began - shares[0].job.arrival)
        try:
            async with asyncio.timeout(_LONGEST_BATCH_SECONDS):
                result: BatchResult | None = await worker.score(batch)
        except (FourtellError, TimeoutError) as error:
            cause = error if isinstance(error, FourtellError) else Unavailable("a worker process does not answer")
            for share in shares:
                self._drop(share.job, cause)
            result = None
        finally:
            self.queue.finish(shares, time.monotonic() - began)
            self.pool.release(worker)
        # First, so that the worker has its next batch while this one's replies are sent.
        self._dispatch()
        if result:
            _observe(result)
            self._deliver(result, shares, calls, began)

    def _deliver(self, result: BatchResult, shares: list[Share], calls: list[_Call], began: float) -> None:
        now, answers = time.monotonic(), iter(result.answers)
        for share, call in zip(shares, calls, strict=True):
            call.note_stages(result.stage_milliseconds, began, now)
            call.answers.update(zip(range(share.start, share.stop), answers, strict=False))
            if len(call.answers) == len(call.requests) and not call.done.done():
                call.done.set_result(None)


def _observe(result: BatchResult) -> None:
    """Workers serve no metrics of their own."""
    metrics.BATCH_ITEMS.observe(len(result.answers))
    for name, milliseconds in result.stage_milliseconds.items():
        metrics.stage_seconds(name).observe(milliseconds / 1e3)
    if result.inference == FALLBACK:
        metrics.FALLBACK_ITEMS.inc(len(result.answers))
