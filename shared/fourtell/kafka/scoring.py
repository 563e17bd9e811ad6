"""Scores batches of requests through a service, and waits out its outages."""

import logging
import threading
from collections.abc import Sequence
from typing import Any

import grpc

from fourtell.contract import MAX_REQUEST_BYTES, message_class, rules_of
from fourtell.errors import (
    DeadlineExceeded,
    Forbidden,
    FourtellError,
    InvalidInput,
    Overloaded,
    TooLarge,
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
# A request may cause an internal error, so it becomes a dead letter after this many attempts.
_INTERNAL_ATTEMPTS = 6
# When more than this many fail so with no answer between them, the fault is the service's, and they wait for it.
_MOST_GIVEN_UP = 3


class Stopped(Exception):
    """The process was told to stop while it waited to try again."""


class Backoff:
    """Pauses between attempts, each twice as long as the last."""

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
        self._call_size, self._given_up = self.most_items, 0
        self._call = open_channel(settings, settings.address_of(signal.name)).unary_unary(
            f"/{signal.service.full_name}/ScoreBatch",
            self._batch_type.SerializeToString,
            message_class(method.output_type).FromString,
        )

    def score(self, requests: Sequence[Any]) -> list[Any]:
        """For each request, its response, or an error that another attempt would not mend. An error is passed on."""
        results, backoff = list(requests), Backoff(self._stop)
        waiting = [position for position, request in enumerate(requests) if not isinstance(request, FourtellError)]
        while waiting:
            sent, later = waiting[: self._call_size], waiting[self._call_size :]
            if not (outcomes := self._attempt([requests[position] for position in sent])):
                self._call_size = len(sent) // 2
                continue
            for position, outcome in zip(sent, outcomes, strict=True):
                results[position] = outcome
            again = self._to_repeat(sent, results, backoff.attempts)
            if again:
                backoff.wait(results[again[0]])
            else:
                backoff = Backoff(self._stop)
            waiting = again + later
        # Calls grow back slowly, since one that is too large may fail only at its deadline.
        self._call_size = min(self.most_items, self._call_size + 1 + self._call_size // 20)
        return results

    def _attempt(self, requests: Sequence[Any]) -> list[Any] | None:
        """None if they are too much for one call."""
        batch, is_divisible = self._batch_type(items=requests), len(requests) > 1
        if is_divisible and batch.ByteSize() > MAX_REQUEST_BYTES:
            return None
        metadata = (("authorization", f"Bearer {self._key}"), *outgoing().items())
        try:
            responses = self._call(batch, timeout=self._timeout, metadata=metadata).results
        except grpc.RpcError as failure:
            error = from_status(failure, self._name)
            if isinstance(error, Unauthenticated | Forbidden):
                raise error from None
            if self._stop.is_set():
                raise Stopped from None
            is_too_much = isinstance(error, DeadlineExceeded | TooLarge | InvalidInput)
            return None if is_divisible and is_too_much else [error] * len(requests)
        return [
            from_reason(each.error.reason, each.error.message, each.error.field) if each.HasField("error") else each
            for each in responses
        ]

    def _to_repeat(self, sent: list[int], results: list[Any], attempts: int) -> list[int]:
        """The positions, among those that were sent, whose failure may pass."""
        if not all(isinstance(results[position], FourtellError) for position in sent):
            self._given_up = 0
        internal = {position for position in sent if type(results[position]) is FourtellError}
        if attempts >= _INTERNAL_ATTEMPTS and self._given_up + len(internal) <= _MOST_GIVEN_UP:
            self._given_up += len(internal)
            internal.clear()
        temporary = Unavailable | Overloaded | DeadlineExceeded
        return [position for position in sent if position in internal or isinstance(results[position], temporary)]
