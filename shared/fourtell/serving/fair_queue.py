"""Decides whose items go into the next batch. It has no clock and does no I/O.

Each key has a flow for its small calls and one for its large ones. The flow that has had the least time from the
workers goes first. A flow is served oldest first, and its delay is kept within its callers' deadlines: once it has
fallen behind, it refuses the calls that it could not begin in time. Calls that become late all the same are dropped.
"""

import math
from collections import OrderedDict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from fourtell.errors import Overloaded

# These three are shares of the time that a call had left when it arrived.
# A flow is behind once its oldest call has waited this long. Until then, the recent pace may be of a lone call.
_BEHIND = 0.1
# The longest wait that a new call is let in to.
_LONGEST_WAIT = 0.3
_LATE = 0.5
# A batch is cut short if, at the recent pace, it would take more than this share of its first call's time left.
_BATCH_SHARE = 0.3
# Costs are fractions that may not add up to exactly one.
_FULL_BATCH = 1.0001
# For this long after a flow's call, no other flow may fill every worker with items that cannot be split.
_RESERVE_SECONDS = 10.0

TOO_LONG = "the queue is too long for this call's deadline"


@dataclass(eq=False, slots=True)
class Job:
    """One call's items. A large job is served over several batches."""

    key: str
    # For each item, the share of a batch that it takes.
    costs: Sequence[float]
    arrival: float
    deadline: float
    taken: int = 0
    running_shares: int = 0
    flow: "Flow" = field(init=False)

    def has_waited(self, share: float, now: float) -> bool:
        return now - self.arrival > share * (self.deadline - self.arrival)


@dataclass(eq=False, slots=True)
class Flow:
    name: Hashable
    seconds_used: float
    # Jobs that have items left, in the order of their arrival.
    begun: list[Job] = field(default_factory=list)
    waiting: OrderedDict[Job, None] = field(default_factory=OrderedDict)
    cost_left: float = 0.0
    running_shares: int = 0
    last_refusal: float = -math.inf

    def is_behind(self, now: float) -> bool:
        oldest = next(iter(self.waiting), None)
        return oldest is not None and oldest.has_waited(_BEHIND, now)


@dataclass(slots=True)
class Share:
    """The part of a job that is in one batch."""

    job: Job
    start: int
    stop: int
    cost: float


class FairQueue:
    def __init__(self, most_batches: int, is_ordered: bool) -> None:
        """`most_batches` is for each flow. With `is_ordered`, a job has only one share running at a time."""
        self._most_batches, self._is_ordered = most_batches, is_ordered
        self._flows: dict[Hashable, Flow] = {}
        # A new flow starts level with the one that was served last, so being idle earns no credit.
        self._level = 0.0
        # Seconds for a whole batch.
        self._pace = 0.0
        self._running_batches = 0
        # The two flows that were last added to, and when.
        self._latest_arrivals: dict[Hashable, float] = {}

    @property
    def cost_left(self) -> float:
        return sum(flow.cost_left for flow in list(self._flows.values()))

    def has_work(self) -> bool:
        """Whether `take` would give a batch."""
        return any(self._next_job(flow) for flow in self._flows.values())

    def admit(self, key: str, now: float, deadline: float, *, is_large: bool = False) -> None:
        """Raises if such a call would be refused. It needs no request, so a flood can be refused unread."""
        if not (flow := self._flows.get((key, is_large))):
            return
        if flow.cost_left >= self._most_batches:
            raise Overloaded("this key's queue is full")
        wait = flow.cost_left * self._pace / max(1, self._running_batches)
        if wait > _LONGEST_WAIT * (deadline - now) and flow.is_behind(now):
            flow.last_refusal = now
            raise Overloaded(TOO_LONG, retry_seconds=wait)

    def add(self, job: Job) -> None:
        cost = sum(job.costs)
        is_large = len(job.costs) > 1 and cost > _FULL_BATCH
        self.admit(job.key, job.arrival, job.deadline, is_large=is_large)
        name = (job.key, is_large)
        job.flow = flow = self._flows.get(name) or self._flows.setdefault(name, Flow(name, self._level))
        flow.waiting[job] = None
        flow.cost_left += cost
        self._latest_arrivals.pop(name, None)
        self._latest_arrivals = dict([*self._latest_arrivals.items()][-1:]) | {name: job.arrival}

    def remove(self, job: Job) -> int:
        """Drops the items that have not been taken, and gives their number."""
        if dropped := len(job.costs) - job.taken:
            if job.taken:
                job.flow.begun.remove(job)
            else:
                del job.flow.waiting[job]
            job.flow.cost_left -= sum(job.costs[job.taken :])
            job.taken = len(job.costs)
            self._forget_if_idle(job.flow)
        return dropped

    def late_jobs(self, now: float) -> list[Job]:
        """Those to refuse. A late job stays unless newer work, which is waiting or being refused, can replace it."""
        late = []
        for flow in self._flows.values():
            newer_cost = flow.cost_left - sum(sum(job.costs[job.taken :]) for job in flow.begun)
            for job in flow.waiting:
                newer_cost -= (cost := sum(job.costs))
                is_in_the_way = flow.last_refusal > job.arrival and now + cost * self._pace > job.deadline
                if not (job.has_waited(_LATE, now) and (newer_cost >= 1 or is_in_the_way)):
                    break
                late.append(job)
        return late

    def take(self, now: float, *, is_last_worker: bool = False) -> list[Share]:
        """The next batch, which is empty if nothing can run. `is_last_worker` is for the only idle one."""
        batch: list[Share] = []
        room = _FULL_BATCH
        for flow in sorted(self._flows.values(), key=lambda flow: (flow.running_shares > 0, flow.seconds_used)):
            while job := self._next_job(flow):
                # An item that costs more than a whole batch runs alone.
                if batch and job.costs[job.taken] > room:
                    break
                if not batch:
                    if is_last_worker and self._would_shut_others_out(job, now):
                        break
                    self._level = max(self._level, flow.seconds_used)
                    room = min(room, _BATCH_SHARE * (job.deadline - now) / self._pace) if self._pace else room
                batch.append(share := _take_share(job, room))
                room -= share.cost
        self._running_batches += bool(batch)
        return batch

    def finish(self, batch: Sequence[Share], seconds: float) -> None:
        """Charges the time that the batch really took to its flows."""
        self._running_batches -= 1
        pace = seconds / sum(share.cost for share in batch)
        self._pace = (self._pace + pace) / 2 if self._pace else pace
        for share in batch:
            job, flow = share.job, share.job.flow
            job.running_shares -= 1
            flow.running_shares -= 1
            flow.seconds_used += share.cost * pace
            self._forget_if_idle(flow)

    def _would_shut_others_out(self, job: Job, now: float) -> bool:
        has_every_other_worker = 0 < self._running_batches <= job.flow.running_shares
        others_arrivals = (time for name, time in self._latest_arrivals.items() if name != job.flow.name)
        has_company = any(now - time < _RESERVE_SECONDS for time in others_arrivals)
        return job.costs[job.taken] >= 1 and has_every_other_worker and has_company

    def _next_job(self, flow: Flow) -> Job | None:
        for job in flow.begun:
            if not (self._is_ordered and job.running_shares):
                return job
        return next(iter(flow.waiting), None)

    def _forget_if_idle(self, flow: Flow) -> None:
        if not (flow.waiting or flow.begun or flow.running_shares):
            del self._flows[flow.name]


def _take_share(job: Job, room: float) -> Share:
    flow, start, cost = job.flow, job.taken, 0.0
    while job.taken < len(job.costs) and (job.taken == start or cost + job.costs[job.taken] <= room):
        cost += job.costs[job.taken]
        job.taken += 1
    if start == 0:
        del flow.waiting[job]
        flow.begun.append(job)
    if job.taken == len(job.costs):
        flow.begun.remove(job)
    flow.cost_left -= cost
    job.running_shares += 1
    flow.running_shares += 1
    return Share(job, start, job.taken, cost)
