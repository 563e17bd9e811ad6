"""One bounded queue for single calls, batches and streams. It takes what is waiting and never sleeps."""

import asyncio
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from opentelemetry import trace

from fourtell.core import Caller, Core, Item
from fourtell.errors import DeadlineExceeded, Overloaded, Unavailable, as_known
from fourtell.serving.admission import AdmissionControl
from fourtell.telemetry import metrics
from fourtell.telemetry.stages import timings, working_for

# Work that only just misses its deadline is all wasted, and a call's own batch may yet fill up.
_MARGIN = 2


@dataclass
class _Job:
    """One call's items. A large job is served over several batches."""

    items: Sequence[Item]
    costs: list[float]
    caller: Caller
    span: trace.Span
    done: asyncio.Future[list[Any]]
    queued_at: float = field(default_factory=time.monotonic)
    taken: int = 0
    results: list[Any] = field(default_factory=list)


class Batcher:
    def __init__(self, core: Core, queue_batches: int) -> None:
        self._core = core
        self._capacity = queue_batches
        self._jobs: deque[_Job] = deque()
        # In batches: what is waiting, and what is running. Then how long full batches have been taking.
        self._waiting = self._running = self._batch_seconds = 0.0
        self._worker: asyncio.Task[None] | None = None
        # One thread: batches run in order, and the event loop stays free to take calls.
        self._thread, self._admission = ThreadPoolExecutor(1, "batch"), AdmissionControl()
        metrics.QUEUED_BATCHES.set_function(lambda: self._waiting)

    @property
    def has_backlog(self) -> bool:
        return bool(self._jobs)

    def admit(self, deadline: float) -> None:
        """Raises if a call with this deadline should not join the queue."""
        self._admission.note_arrival()
        wait = (self._waiting + self._running) * self._batch_seconds if self._jobs else 0
        if self._waiting >= self._capacity:
            refusal = Overloaded("the queue is full", retry_seconds=max(1.0, wait / 2))
        elif wait and wait * _MARGIN > deadline - time.monotonic():
            refusal = Overloaded("the queue is too long for this call's deadline", retry_seconds=wait)
        else:
            return
        self._admission.note_turned_away()
        raise refusal

    async def score(self, items: Sequence[Item], caller: Caller) -> list[Any]:
        """A response or an error for each item."""
        if not items:
            return []
        self.admit(caller.deadline)
        costs = [self._core.cost(item.request) for item in items]
        job = _Job(items, costs, caller, trace.get_current_span(), asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        self._waiting += sum(costs)
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._drain())
        return await job.done

    async def _drain(self) -> None:
        await self._admission.take_turn(self._has_full_batch)
        while shares := self._next_batch():
            items = [item for _, share in shares for item in share]
            spans = [job.span for job, _ in shares]
            metrics.BATCH_ITEMS.observe(len(items))
            began = time.monotonic()
            try:
                results, stages = await self._admission.wait_for(self._thread.submit(self._run, items, spans))
            except (Unavailable, DeadlineExceeded) as error:
                for job, _ in shares:
                    if not job.done.done():
                        job.done.set_exception(error)
                continue
            self._note_pace(took := time.monotonic() - began)
            metrics.STAGE_SECONDS.labels("queue").observe(began - shares[0][0].queued_at)
            remaining = iter(results)
            for job, share in shares:
                spent = job.caller.timings
                spent.setdefault("queue", (began - job.queued_at) * 1e3)
                spent.update(
                    {name: spent.get(name, 0) + more for name, more in stages.items()} if job.results else stages
                )
                job.results += [next(remaining) for _ in share]
                if len(job.results) == len(job.items) and not job.done.done():
                    job.done.set_result(job.results)
            self._admission.note_batch(len(shares), took)
            await self._admission.take_turn(self._has_full_batch)
        self._waiting = 0.0

    def _has_full_batch(self) -> bool:
        return self._waiting >= 1

    def _note_pace(self, seconds: float) -> None:
        pace = seconds / max(self._running, 1e-6)
        if self._running >= 1:
            self._batch_seconds += (pace - self._batch_seconds) * (0.3 if self._batch_seconds else 1)
        else:
            # A small batch only sets a bound. Otherwise one stall could cause refusals that keep batches small.
            self._batch_seconds = min(self._batch_seconds, pace)

    def _next_batch(self) -> list[tuple[_Job, Sequence[Item]]]:
        """An unfinished job goes to the back, so that a large one does not hold up small ones."""
        shares: list[tuple[_Job, Sequence[Item]]] = []
        room, now = 1.0, time.monotonic()
        while self._jobs and room > 0:
            job = self._jobs.popleft()
            if job.caller.deadline <= now and not job.done.done():
                job.done.set_exception(DeadlineExceeded("the deadline passed while the call was queued"))
            if job.done.done():
                self._waiting -= sum(job.costs[job.taken :])
                self._admission.note_turned_away()
                metrics.ABANDONED_ITEMS.inc(len(job.costs) - job.taken)
                continue
            first = job.taken
            while job.taken < len(job.costs) and room > 0:
                room -= job.costs[job.taken]
                self._waiting -= job.costs[job.taken]
                job.taken += 1
            shares.append((job, job.items[first : job.taken]))
            if job.taken < len(job.costs):
                self._jobs.append(job)
        self._running = 1.0 - room
        return shares

    def _run(self, items: list[Item], spans: list[trace.Span]) -> tuple[list[Any], dict[str, float]]:
        with working_for(spans, max(item.caller.deadline for item in items)):
            return self._score_apart(items), timings()

    def _score_apart(self, items: list[Item]) -> list[Any]:
        """If a batch breaks the core, halve it until the item at fault fails alone."""
        try:
            return [result for _, result in zip(items, self._core.score(items), strict=True)]
        except (Unavailable, DeadlineExceeded):
            raise
        except Exception as error:
            if len(items) == 1:
                return [as_known(error)]
        half = len(items) // 2
        return self._score_apart(items[:half]) + self._score_apart(items[half:])
