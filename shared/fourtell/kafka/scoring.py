"""Scores batches of requests through a service, and waits out its outages."""

import logging
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import grpc

from fourtell.contract import MAX_REQUEST_BYTES, message_class, rules_of
from fourtell.errors import (
    DeadlineExceeded,
    Forbidden,
    FourtellError,
    Overloaded,
    Unauthenticated,
    Unavailable,
    from_reason,
)
from fourtell.rpc.channels import open_channel
from fourtell.rpc.statuses import from_status
from fourtell.settings import Settings
from fourtell.signal import Signal
from fourtell.telemetry.tracing import outgoing

_log = logging.getLogger(__name__)

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.05, 5.0
# An internal error may be the request's doing or the service's, so it is tried a few times, and then given up on.
_INTERNAL_ATTEMPTS = 6


class Stopped(Exception):
    """The process was told to stop while it waited to try again."""


class Backoff:
    def __init__(self, stop: threading.Event) -> None:
        self._stop, self._pause, self.attempts = stop, _FIRST_PAUSE_SECONDS, 1

    def wait(self, cause: FourtellError) -> None:
        _log.log(logging.DEBUG if isinstance(cause, Overloaded) else logging.WARNING, "trying again: %s", cause)
        if self._stop.wait(cause.retry_seconds if isinstance(cause, Overloaded) else self._pause):
            raise Stopped
        self._pause, self.attempts = min(2 * self._pause, _LONGEST_PAUSE_SECONDS), self.attempts + 1


class BatchScorer:
    def __init__(self, signal: Signal, settings: Settings, key: str, stop: threading.Event) -> None:
        self._name, self._timeout, self._key, self._stop = signal.name, settings.timeout_seconds, key, stop
        method = signal.service.methods_by_name["ScoreBatch"]
        self._batch_type: Any = message_class(method.input_type)
        self.most_items: int = rules_of(method.input_type.fields_by_name["items"]).repeated.max_items
        self._call = open_channel(settings, settings.address_of(signal.name)).unary_unary(
            f"/{signal.service.full_name}/ScoreBatch",
            self._batch_type.SerializeToString,
            message_class(method.output_type).FromString,
        )

    def score(self, requests: Sequence[Any]) -> list[Any]:
        """For each request, its response, or an error that another attempt would not mend. Errors pass through."""
        results, backoff = list(requests), Backoff(self._stop)
        waiting = [position for position, request in enumerate(requests) if not isinstance(request, FourtellError)]
        while waiting:
            for position, result in zip(waiting, self._attempt([requests[each] for each in waiting]), strict=True):
                results[position] = result
            waiting = [position for position in waiting if _is_temporary(results[position], backoff.attempts)]
            if waiting:
                backoff.wait(results[waiting[0]])
        return results

    def _attempt(self, requests: Sequence[Any]) -> Iterator[Any]:
        batch = self._batch_type(items=requests)
        if batch.ByteSize() > MAX_REQUEST_BYTES and len(requests) > 1:
            yield from self._attempt(requests[: len(requests) // 2])
            yield from self._attempt(requests[len(requests) // 2 :])
            return
        metadata = (("authorization", f"Bearer {self._key}"), *outgoing().items())
        try:
            responses = self._call(batch, timeout=self._timeout, metadata=metadata).results
        except grpc.RpcError as failure:
            error = from_status(failure, self._name)
            if isinstance(error, Unauthenticated | Forbidden):
                raise error from None
            yield from [error] * len(requests)
            return
        for response in responses:
            told = response.error
            yield from_reason(told.reason, told.message, told.field) if told.reason else response


def _is_temporary(result: Any, attempts: int) -> bool:
    if type(result) is FourtellError:
        return attempts < _INTERNAL_ATTEMPTS
    return isinstance(result, Unavailable | Overloaded | DeadlineExceeded)
