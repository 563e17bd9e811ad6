"""The stages of one batch: timed once, and shown in the trace of every caller in it."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from opentelemetry import trace

from fourtell.errors import DeadlineExceeded
from fourtell.telemetry.tracing import is_recorded, remote_span, tracer

# The time that is in no named stage.
OTHER = "other"


@dataclass
class _BatchState:
    deadline: float = math.inf
    is_sampled: bool = False
    # Sampled callers other than the one whose trace the batch runs in.
    followers: Sequence[trace.Span] = ()
    milliseconds: dict[str, float] = field(default_factory=dict)
    current_stage: str = OTHER
    counted_until: float = field(default_factory=time.perf_counter)

    def switch_to(self, name: str) -> str:
        """Each moment counts for the innermost stage alone, so that the stages add up. Gives the one that was left."""
        left, now = self.current_stage, time.perf_counter()
        self.milliseconds[left] = self.milliseconds.get(left, 0) + (now - self.counted_until) * 1e3
        self.current_stage, self.counted_until = name, now
        return left


_batch: ContextVar[_BatchState | None] = ContextVar("batch", default=None)


@contextmanager
def working_for(traceparents: Sequence[str], deadline: float) -> Iterator[None]:
    """Runs a batch in the trace of its first sampled caller. Only one `traceparent` can go to Triton."""
    sampled = list(filter(is_recorded, dict.fromkeys(traceparents)))
    lead, *followers = map(remote_span, sampled or traceparents[:1])
    token = _batch.set(_BatchState(deadline, bool(sampled), followers))
    try:
        with trace.use_span(lead, record_exception=False, set_status_on_exception=False):
            yield
    finally:
        _batch.reset(token)


@contextmanager
def stage(name: str, attributes: dict[str, str] | None = None) -> Iterator[None]:
    """Times a step. Followers get a span of their own for it, linked to the one that has its children."""
    batch = _batch.get()
    if batch is None:
        yield
        return
    began, outer = time.time_ns(), batch.switch_to(name)
    span: trace.Span = trace.INVALID_SPAN
    try:
        if batch.is_sampled:
            with tracer.start_as_current_span(
                name, attributes=attributes, record_exception=False, set_status_on_exception=False
            ) as span:
                try:
                    yield
                except Exception as error:
                    span.set_status(trace.StatusCode.ERROR, type(error).__name__)
                    raise
        else:
            yield
    finally:
        batch.switch_to(outer)
        for follower in batch.followers:
            parent, links = trace.set_span_in_context(follower), [trace.Link(span.get_span_context())]
            tracer.start_span(name, parent, attributes=attributes, links=links, start_time=began).end()


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Shortens the deadline for one step: to this long, or to half of the time that is left."""
    batch, now = _batch.get() or _BatchState(), time.monotonic()
    token, deadline = _batch.set(batch), batch.deadline
    batch.deadline = now + min(seconds, max(0.02, (deadline - now) / 2))
    try:
        yield
    finally:
        batch.deadline = deadline
        _batch.reset(token)


def timings() -> dict[str, float]:
    """Milliseconds in each stage of this batch up to now."""
    if not (batch := _batch.get()):
        return {}
    batch.switch_to(batch.current_stage)
    return {name: round(milliseconds, 3) for name, milliseconds in batch.milliseconds.items()}


def server_timing(milliseconds: Mapping[str, float], total_seconds: float) -> str:
    """A `Server-Timing` header whose stages add up to the total."""
    named = {name: spent for name, spent in milliseconds.items() if name != OTHER}
    named[OTHER] = max(0.0, total_seconds * 1e3 - sum(named.values()))
    return ", ".join([f"{name};dur={spent:.2f}" for name, spent in named.items()])


def seconds_left(at_most: float) -> float:
    """How long a call to another system may take: until the batch's last caller gives up."""
    batch = _batch.get()
    left = batch.deadline - time.monotonic() if batch else math.inf
    if left <= 0:
        raise DeadlineExceeded("the deadline passed before the work was done")
    return min(left, at_most)
