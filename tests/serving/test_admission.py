import asyncio
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from fourtell.serving.admission import AdmissionControl


def turn_among(admission, arrive, calls, has_full_batch=False):
    """How many calls arrived during one turn, at one for each turn of the loop."""

    async def play():
        turn, arrived = asyncio.create_task(admission.take_turn(lambda: has_full_batch)), 0
        await asyncio.sleep(0)
        while arrived < calls and not turn.done():
            arrive()
            arrived += 1
            await asyncio.sleep(0)
        await turn
        return arrived

    return asyncio.run(play())


def refusing(admission):
    return lambda: (admission.note_arrival(), admission.note_turned_away())


def test_a_turn_takes_in_all_that_arrives_but_a_lone_caller_never_waits(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    admission = AdmissionControl()
    admission.note_batch(1, 0.002)
    assert turn_among(admission, admission.note_arrival, 500) == 0
    admission.note_batch(30, 0.01)
    assert turn_among(admission, admission.note_arrival, 500) == 500


def test_refusals_end_a_turn_only_once_there_is_a_batch_to_run(monkeypatch):
    monkeypatch.setattr(time, "monotonic", lambda: 0.0)
    for has_full_batch, read in ((True, 21), (False, 500)):
        admission = AdmissionControl()
        admission.note_batch(100, 0.05)
        assert turn_among(admission, refusing(admission), 500, has_full_batch) == read


def test_a_flood_takes_refusals_and_a_busy_loop_and_ends_with_either(monkeypatch):
    clock = {"wall": 0.0, "busy": 0.0}
    monkeypatch.setattr(time, "monotonic", lambda: clock["wall"])
    monkeypatch.setattr(time, "thread_time", lambda: clock["busy"])
    admission, found = AdmissionControl(), []
    for busy, refused in ((0.9, False), (0.1, True), (0.9, True), (0.1, True), (0.9, True), (0.9, False)):
        if refused:
            admission.note_turned_away()
        clock.update(wall=clock["wall"] + 1, busy=clock["busy"] + busy)
        admission.note_arrival()
        found.append(admission.is_flooded)
    assert found == [False, False, True, False, True, False]


@pytest.mark.parametrize("is_flooded", [False, True])
def test_only_in_a_flood_does_the_loop_wait_for_a_batch_and_never_for_ever(is_flooded, monkeypatch):
    admission, waits = AdmissionControl(), []
    admission.is_flooded = is_flooded
    monkeypatch.setattr("fourtell.serving.admission.wait", lambda *given: waits.append(wait(*given)))

    async def play():
        with ThreadPoolExecutor(1) as thread:
            needs_the_loop = asyncio.run_coroutine_threadsafe(asyncio.sleep(0, "done"), asyncio.get_running_loop())
            return await admission.wait_for(thread.submit(needs_the_loop.result, 60))

    assert (asyncio.run(play()), len(waits)) == ("done", is_flooded)
