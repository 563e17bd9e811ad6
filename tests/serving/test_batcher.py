import asyncio
import threading
import time
import weakref

import pytest

from fourtell.core import Caller, Item
from fourtell.errors import DeadlineExceeded, Overloaded
from fourtell.serving.batcher import Batcher


class Doubler:
    """Takes four numbers a batch, holds its first batch until it is let go, and breaks on 13."""

    def __init__(self):
        self.batches, self.started, self.go = [], threading.Event(), threading.Event()

    def cost(self, request):
        return 0.25

    def score(self, items):
        self.started.set()
        self.go.wait()
        self.batches.append(numbers := [item.request for item in items])
        if 13 in numbers:
            raise RuntimeError("a secret detail")
        return [2 * number for number in numbers]


def score(batcher, numbers, caller):
    return batcher.score([Item(number, caller) for number in numbers], caller)


def behind_a_busy_core(*calls, queue_batches=64, cancel=None):
    """Each call's result, and the batches after the first."""
    core = Doubler()

    async def play():
        batcher = Batcher(core, queue_batches)
        first = asyncio.create_task(score(batcher, [0], Caller()))
        await asyncio.to_thread(core.started.wait)
        tasks = [asyncio.create_task(score(batcher, numbers, caller)) for numbers, caller in calls]
        await asyncio.sleep(0)
        if cancel is not None:
            tasks[cancel].cancel()
        core.go.set()
        return (await asyncio.gather(first, *tasks, return_exceptions=True))[1:]

    return asyncio.run(play()), core.batches[1:]


def test_what_is_waiting_is_one_batch_and_a_large_call_lets_small_ones_by():
    results, batches = behind_a_busy_core(([1], Caller()), ([2, 3, 4, 5, 6, 7], Caller()), ([8], Caller()))
    assert results == [[2], [4, 6, 8, 10, 12, 14], [16]]
    assert batches == [[1, 2, 3, 4], [8, 5, 6, 7]]


def test_an_item_that_breaks_the_core_fails_alone_and_keeps_its_secret():
    (one, (broken, three)), _ = behind_a_busy_core(([1], Caller()), ([13, 3], Caller()))
    assert (one, three, broken.reason) == ([2], 6, "INTERNAL")
    assert "secret" not in str(broken)


def test_work_whose_caller_has_left_is_dropped():
    results, batches = behind_a_busy_core(
        ([1], Caller(deadline=time.monotonic())), ([2], Caller()), ([3], Caller()), cancel=1
    )
    assert isinstance(results[0], DeadlineExceeded)
    assert batches == [[3]]


def test_a_full_queue_refuses_at_once():
    (taken, refused), _ = behind_a_busy_core(([1, 2, 3, 4], Caller()), ([5], Caller()), queue_batches=1)
    assert taken == [2, 4, 6, 8]
    assert isinstance(refused, Overloaded)


def test_a_call_that_could_not_meet_its_deadline_is_refused_at_once():
    class Slow(Doubler):
        def score(self, items):
            time.sleep(0.2)
            return [0] * len(items)

    async def play():
        batcher = Batcher(Slow(), 64)
        await score(batcher, [1] * 4, Caller())
        backlog = asyncio.create_task(score(batcher, [1] * 200, Caller()))
        await asyncio.sleep(0)
        with pytest.raises(Overloaded) as refusal:
            await score(batcher, [1], Caller(deadline=time.monotonic() + 5))
        backlog.cancel()
        return refusal.value.retry_seconds

    assert asyncio.run(play()) > 5


def test_one_stall_is_forgotten_though_batches_stay_small():
    class Stalling(Doubler):
        def score(self, items):
            time.sleep(0.5 * (items[0].request == 1))
            return [0] * len(items)

    async def play():
        batcher = Batcher(Stalling(), 64)
        await score(batcher, [1] * 4, Caller())
        await score(batcher, [2], Caller())
        # At the stall's pace these would take 25 s.
        backlog = asyncio.create_task(score(batcher, [2] * 200, Caller()))
        await asyncio.sleep(0)
        return await asyncio.gather(score(batcher, [2], Caller(deadline=time.monotonic() + 20)), backlog)

    assert asyncio.run(play())[0] == [0]


def test_a_replaced_model_is_freed_without_the_collector():
    """The collector is told to leave alone whatever outlives a switch of models."""
    core = Doubler()
    core.go.set()
    asyncio.run(score(batcher := Batcher(core, 64), [1], Caller()))
    freed, _ = weakref.ref(core), Batcher(Doubler(), 64)
    del core, batcher
    assert freed() is None
