import asyncio
import threading
import time
from types import SimpleNamespace

from google.protobuf.wrappers_pb2 import Int32Value

from fourtell.core import Caller
from fourtell.errors import FourtellError, Unavailable
from fourtell.serving import pool as pool_module
from fourtell.serving.fair_queue import FairQueue
from fourtell.serving.pool import WorkerPool
from fourtell.serving.scheduler import Scheduler
from fourtell.serving.workers import WorkerThread
from fourtell.telemetry.stages import stage


class Doubler:
    """A core that holds its batches until it is let go, breaks on 13, and finds its store away on 503."""

    model = SimpleNamespace(inference=SimpleNamespace(name="none"))

    def __init__(self):
        self.batches, self.started, self.go = [], threading.Semaphore(0), threading.Event()

    def score(self, items):
        self.started.release()
        with stage("doubling"):
            self.go.wait()
        self.batches.append(numbers := [item.request.value for item in items])
        if 13 in numbers:
            raise RuntimeError("a secret detail")
        if 503 in numbers:
            raise Unavailable("the store is not available")
        return [Int32Value(value=2 * number) for number in numbers]


def scheduler_of(core, workers=1):
    context = SimpleNamespace(signal=SimpleNamespace(core=lambda *_: core, request_type=Int32Value))
    return Scheduler(FairQueue(64, is_ordered=False), WorkerPool(lambda: WorkerThread(context, None), workers))


async def score(scheduler, numbers, caller=None):
    """Four numbers make a batch."""
    requests = [Int32Value(value=number) for number in numbers]
    answers = await scheduler.score(requests, [0.25] * len(numbers), caller or Caller())
    return [each if isinstance(each, FourtellError) else Int32Value.FromString(each).value for each in answers]


def behind_a_busy_core(*calls, cancel=None):
    """Each call's result, and the batches after the first."""
    core = Doubler()

    async def play():
        scheduler = scheduler_of(core)
        first = asyncio.create_task(score(scheduler, [0]))
        await asyncio.to_thread(core.started.acquire)
        tasks = [asyncio.create_task(score(scheduler, numbers)) for numbers in calls]
        await asyncio.sleep(0)
        if cancel is not None:
            tasks[cancel].cancel()
        core.go.set()
        return (await asyncio.gather(first, *tasks, return_exceptions=True))[1:]

    return asyncio.run(play()), core.batches[1:]


def test_an_item_that_breaks_the_core_fails_alone_and_keeps_its_secret():
    (one, (broken, three)), _ = behind_a_busy_core([1], [13, 3])
    assert (one, three, broken.reason) == ([2], 6, "INTERNAL")
    assert "secret" not in str(broken)


def test_work_whose_caller_has_left_is_dropped():
    assert behind_a_busy_core([1], [2], [3], cancel=1)[1] == [[1, 3]]


def test_the_rest_of_a_call_that_has_failed_is_not_scored():
    (failed,), batches = behind_a_busy_core([503, 1, 2, 3, 4, 5])
    assert isinstance(failed, Unavailable)
    assert batches == [[503, 1, 2, 3]]


def test_slow_batches_start_another_worker_and_stages_still_add_up():
    core, caller = Doubler(), Caller()

    async def play():
        scheduler, began = scheduler_of(core, workers=2), time.monotonic()
        large = asyncio.create_task(score(scheduler, range(8), caller))
        await asyncio.to_thread(core.started.acquire)
        await asyncio.sleep(0.05)
        small = asyncio.create_task(score(scheduler, [9]))
        # Only a second worker can start another batch, since the first is being held.
        assert await asyncio.to_thread(core.started.acquire, timeout=60)
        await asyncio.sleep(0.2)
        core.go.set()
        assert (await large, await small) == ([0, 2, 4, 6, 8, 10, 12, 14], [18])
        return (time.monotonic() - began) * 1e3

    assert asyncio.run(play()) >= sum(caller.timings.values()) >= caller.timings["doubling"] > 100


def test_a_stuck_batch_is_a_problem_until_it_ends(monkeypatch):
    monkeypatch.setattr(pool_module, "_STUCK_SECONDS", 0.01)
    core = Doubler()

    async def play():
        scheduler = scheduler_of(core)
        call = asyncio.create_task(score(scheduler, [1]))
        await asyncio.to_thread(core.started.acquire)
        await asyncio.sleep(0.02)
        during = scheduler.pool.problem()
        core.go.set()
        await call
        return during, scheduler.pool.problem()

    during, after = asyncio.run(play())
    assert ("one batch" in during, after) == (True, "")
