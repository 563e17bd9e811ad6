"""The span, the metrics and the log line of one incoming call, over gRPC or HTTP."""

import asyncio
import logging
import math
import time
from functools import cache
from typing import Any, Self

from opentelemetry import context, trace

from fourtell.errors import DeadlineExceeded, FourtellError, as_known
from fourtell.telemetry import metrics
from fourtell.telemetry.tracing import server_span

_log = logging.getLogger(__name__)
# A caller's deadline is rounded up on its way here, so one who gives up at it seems to leave a little early.
_NEARLY = 0.95


@cache
def _series(method: str, outcome: str) -> tuple[Any, Any]:
    return metrics.CALLS.labels(method, outcome), metrics.CALL_SECONDS.labels(method)


class ObservedCall:
    """An exception in the block ends up in `error`, for the transport to send."""

    def __init__(self, method: str, traceparent: str | None = None, seconds_allowed: float = math.inf) -> None:
        self._method, self._began, self._seconds_allowed = method, time.perf_counter(), seconds_allowed
        self._span = server_span(method, traceparent)
        ids = self._span.get_span_context()
        self.trace_id = trace.format_trace_id(ids.trace_id)
        self.traceparent = f"00-{self.trace_id}-{ids.span_id:016x}-{ids.trace_flags:02x}"
        self.error: FourtellError | None = None

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    def __enter__(self) -> Self:
        self._token = context.attach(trace.set_span_in_context(self._span))
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> bool:
        outcome, seconds = "OK", self.seconds
        if isinstance(error, Exception):
            self.error = as_known(error)
            # These refer to the caller's frame: a cycle, which would keep its request until the next collection.
            self.error.__traceback__ = self.error.__context__ = self.error.__cause__ = None
            outcome = self.error.reason
        elif isinstance(error, asyncio.CancelledError):
            outcome = DeadlineExceeded.reason if seconds >= self._seconds_allowed * _NEARLY else "CANCELLED"
        if outcome not in ("OK", "CANCELLED"):
            self._span.set_status(trace.StatusCode.ERROR, outcome)
        count, duration = _series(self._method, outcome)
        count.inc()
        duration.observe(seconds)
        # A success already has its decision in the store, and a line for each refusal would deepen an overload.
        level = logging.DEBUG if outcome in ("OK", "OVERLOADED") else logging.INFO
        if _log.isEnabledFor(level):
            _log.log(
                level,
                self._method,
                extra={"outcome": outcome, "ms": round(seconds * 1e3, 2), "trace_id": self.trace_id},
            )
        context.detach(self._token)
        self._span.end()
        return self.error is not None
