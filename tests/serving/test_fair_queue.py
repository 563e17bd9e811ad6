import heapq
import random
from collections import Counter
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourtell.errors import Overloaded
from fourtell.serving.fair_queue import FairQueue, Job


def queued(queue, key, costs, arrival=0.0, seconds=60.0):
    queue.add(job := Job(key, costs, arrival, arrival + seconds))
    return job


def parts(batch):
    return [(share.job, share.start, share.stop) for share in batch]


def test_what_is_waiting_is_one_batch_and_a_large_call_lets_small_ones_by():
    queue = FairQueue(64, is_ordered=True)
    large = queued(queue, "a", [0.25] * 10)
    first = queue.take(0)
    assert parts(first) == [(large, 0, 4)]
    own, other = queued(queue, "a", [0.25]), queued(queue, "b", [0.25])
    queue.finish(first, 0.1)
    assert parts(queue.take(0.1)) == [(own, 0, 1), (other, 0, 1), (large, 4, 6)]


@pytest.mark.parametrize(("is_ordered", "second"), [(True, []), (False, [(4, 8)])])
def test_a_call_is_spread_over_workers_unless_its_order_matters(is_ordered, second):
    queue = FairQueue(64, is_ordered)
    queued(queue, "a", [0.25] * 10)
    queue.take(0)
    assert queue.has_work() == bool(second)
    assert [(share.start, share.stop) for share in queue.take(0)] == second


def test_keys_share_the_time_that_their_items_really_take():
    """One key's items take twenty times as long as their cost says."""
    queue, seconds = FairQueue(1000, is_ordered=False), Counter()
    for key in ("honest", "slow"):
        queued(queue, key, [1.0] * 900)
    for _ in range(420):
        (share,) = batch = queue.take(0)
        seconds[share.job.key] += (took := 2.0 if share.job.key == "slow" else 0.1)
        queue.finish(batch, took)
    assert seconds["honest"] == pytest.approx(seconds["slow"], abs=2.1)


@pytest.mark.parametrize(("cost", "now", "is_left_free"), [(3.0, 1, True), (3.0, 20, False), (0.5, 1, False)])
def test_long_items_leave_the_last_worker_free_for_a_while_after_another_keys_call(cost, now, is_left_free):
    queue = FairQueue(64, is_ordered=False)
    queued(queue, "bystander", [0.1])
    queue.finish(queue.take(0), 0.001)
    queued(queue, "a", [cost] * 10)
    assert queue.take(now, is_last_worker=True)
    assert (queue.take(now, is_last_worker=True) == []) == is_left_free
    bystander = queued(queue, "bystander", [1.0], arrival=now)
    assert parts(queue.take(now, is_last_worker=True)) == [(bystander, 0, 1)]


def test_a_full_queue_refuses_only_its_own_key():
    queue = FairQueue(2, is_ordered=False)
    for _ in range(2):
        queued(queue, "a", [1.0])
    with pytest.raises(Overloaded):
        queued(queue, "a", [1.0])
    queued(queue, "b", [1.0])


def test_a_late_call_is_refused_only_for_newer_work():
    queue = FairQueue(64, is_ordered=False)
    old = queued(queue, "a", [1.0], seconds=1)
    assert queue.late_jobs(0.9) == []
    new = queued(queue, "a", [1.0], arrival=0.9, seconds=1)
    assert queue.late_jobs(0.9) == [old]
    queue.remove(old)
    assert parts(queue.take(0.9)) == [(new, 0, 1)]


def test_a_flow_that_is_behind_refuses_only_the_calls_that_it_could_not_begin_in_time():
    queue = FairQueue(64, is_ordered=False)
    for _ in range(11):
        queued(queue, "a", [1.0], seconds=2)
    queue.finish(queue.take(0), 0.1)
    # A second's work is waiting. Nobody has waited long yet, so that estimate is not acted on.
    queue.admit("a", now=0.1, deadline=1.1)
    with pytest.raises(Overloaded) as refusal:
        queue.admit("a", now=0.3, deadline=1.3)
    assert refusal.value.retry_seconds == pytest.approx(1)
    queue.admit("a", now=0.3, deadline=10)
    queue.admit("b", now=0.3, deadline=0.4)


@pytest.mark.parametrize("deadline", [0.3, 1.0, 2.0])
@pytest.mark.parametrize(("cost", "batch_seconds"), [(1 / 256, 0.05), (1 / 16, 0.1), (1 / 64, 0.5), (1.0, 0.09)])
def test_at_five_times_capacity_the_work_done_is_useful_and_a_bystander_is_served(deadline, cost, batch_seconds):
    """A simulation with one worker, so it depends on no clock. A bystander may wait for two batches."""
    capacity, chance = 1 / cost / batch_seconds, random.Random(0)
    arrivals = [(chance.uniform(0, 10), "flood") for _ in range(round(50 * capacity))]
    arrivals += [(second + 0.5, "bystander") for second in range(10)]
    heapq.heapify(arrivals)
    queue, now, in_time = FairQueue(512, is_ordered=False), 0.0, Counter()
    while now < 10 or queue.has_work():
        while arrivals and arrivals[0][0] <= now:
            arrival, key = heapq.heappop(arrivals)
            with suppress(Overloaded):
                queued(queue, key, [cost], arrival, deadline)
        for job in queue.late_jobs(now):
            queue.remove(job)
        batch = queue.take(now)
        now += (took := sum(share.cost for share in batch) * batch_seconds) or 0.001
        in_time.update(share.job.key for share in batch if now <= share.job.deadline)
        if batch:
            queue.finish(batch, took)
    assert in_time["bystander"] == 10
    assert in_time.total() > 0.95 * 10 * capacity


_COSTS = st.lists(st.floats(0.01, 3), min_size=1, max_size=6)


@given(st.lists(st.tuples(st.sampled_from("ab"), _COSTS, st.booleans()), max_size=12), st.booleans(), st.floats(0, 60))
def test_each_item_is_taken_once_and_in_order_unless_its_caller_has_left(calls, is_ordered, now):
    queue = FairQueue(1000, is_ordered)
    jobs = {queued(queue, key, costs): leaves for key, costs, leaves in calls}
    taken, dropped = {job: [] for job in jobs}, Counter()
    while batch := queue.take(now):
        assert sum(share.cost for share in batch) < 1.001 or [share.stop - share.start for share in batch] == [1]
        for share in batch:
            taken[share.job] += range(share.start, share.stop)
        dropped.update({job: queue.remove(job) for job, leaves in jobs.items() if leaves})
        queue.finish(batch, 0.1)
    for job, positions in taken.items():
        assert positions == list(range(len(job.costs) - dropped[job]))
    assert queue.cost_left == 0
