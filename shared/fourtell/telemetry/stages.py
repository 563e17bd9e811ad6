"""The stages of one batch: timed once, and shown in the trace of every caller in it."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cache

from opentelemetry import trace
from prometheus_client import Histogram

from fourtell.errors import DeadlineExceeded
from fourtell.telemetry import metrics
from fourtell.telemetry.tracing import tracer


@dataclass
class _Work:
    deadline: float = math.inf
    is_sampled: bool = False
    # Sampled callers other than the one whose trace the work runs in.
    followers: Sequence[trace.Span] = ()
    milliseconds: dict[str, float] = field(default_factory=dict)


_work: ContextVar[_Work | None] = ContextVar("work", default=None)


@contextmanager
def working_for(spans: Sequence[trace.Span], deadline: float) -> Iterator[None]:
    """Run a batch in the trace of its first sampled caller. Only one `traceparent` can go to Triton."""
    lead, *followers = [span for span in spans if span.is_recording()] or spans[:1]
    token = _work.set(_Work(deadline, lead.is_recording(), followers))
    try:
        with trace.use_span(lead, record_exception=False, set_status_on_exception=False):
            yield
    finally:
        _work.reset(token)


@cache
def _histogram(name: str) -> Histogram:
    return metrics.STAGE_SECONDS.labels(name)


@contextmanager
def stage(name: str, attributes: dict[str, str] | None = None) -> Iterator[None]:
    """Time a step. Followers get a span of their own for it, linked to the one that has its children."""
    work = _work.get()
    if work is None:
        yield
        return
    began = time.time_ns()
    span: trace.Span = trace.INVALID_SPAN
    try:
        if work.is_sampled:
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
        ended = time.time_ns()
        work.milliseconds[name] = round(work.milliseconds.get(name, 0) + (ended - began) / 1e6, 3)
        _histogram(name).observe((ended - began) / 1e9)
        for follower in work.followers:
            parent, links = trace.set_span_in_context(follower), [trace.Link(span.get_span_context())]
            tracer.start_span(name, parent, attributes=attributes, links=links, start_time=began).end(ended)


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Shortens the deadline for one step: to this long, or to half of the time that is left."""
    work, now = _work.get() or _Work(), time.monotonic()
    token = _work.set(replace(work, deadline=now + min(seconds, max(0.02, (work.deadline - now) / 2))))
    try:
        yield
    finally:
        _work.reset(token)


def timings() -> dict[str, float]:
    """Milliseconds in each stage of this batch so far."""
    work = _work.get()
    return dict(work.milliseconds) if work else {}


def seconds_left(at_most: float) -> float:
    """How long a call to another system may take: until the batch's last caller gives up."""
    work = _work.get()
    left = work.deadline - time.monotonic() if work else math.inf
    if left <= 0:
        raise DeadlineExceeded("the deadline passed before the work was done")
    return min(left, at_most)
