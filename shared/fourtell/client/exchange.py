"""What the blocking and the asyncio client share: JSON conversion, deadlines and retries."""

import os
import random
import re
import time
import uuid
from contextlib import suppress
from typing import Any, TypeVar

import httpx
from google.protobuf import json_format
from google.protobuf.message import Message

from fourtell import errors

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)
# What came of one attempt.
Outcome = httpx.Response | httpx.TransportError

# Within every signal's limit for a batch.
STREAM_BATCH = 100
_FIRST_PAUSE_SECONDS, _MOST_ATTEMPTS, _LONGEST_TIMEOUT_MS = 0.05, 6, 9_999_999
# The calls that do no harm when they are carried out twice.
_REPEATABLE = re.compile("score|score-batch|record|label|report-outcome|ingest|assess|replay|(get|list|find|export)-.*")


def as_json(request: Message) -> dict[str, Any]:
    return json_format.MessageToDict(request, preserving_proto_field_name=True)


def parsed(document: dict[str, Any], kind: type[Response]) -> Response:
    return json_format.ParseDict(document, kind(), ignore_unknown_fields=True)


def _with_id(payment: Any) -> Any:
    if not isinstance(payment, dict) or payment.get("transaction_id") or payment.get("transactionId"):
        return payment
    return payment | {"transactionId" if "transactionId" in payment else "transaction_id": uuid.uuid4().hex}


def _with_payment_ids(route: str, body: dict[str, Any]) -> dict[str, Any]:
    """An id makes a payment count once, however often it is sent."""
    if route == "card/score":
        return _with_id(body)
    if route == "card/score-batch" and isinstance(body.get("items"), list):
        return body | {"items": list(map(_with_id, body["items"]))}
    return body


def _error_in(outcome: Outcome) -> errors.FourtellError:
    if isinstance(outcome, httpx.TimeoutException):
        return errors.DeadlineExceeded("the gateway did not answer before the deadline")
    if isinstance(outcome, httpx.TransportError):
        return errors.Unavailable(f"the gateway cannot be reached: {outcome}")
    if outcome.headers.get("content-type") != "application/problem+json":
        return errors.Unavailable(f"something other than the gateway answered {outcome.status_code}")
    problem = outcome.json()
    error = errors.from_reason(problem["reason"], problem["detail"], problem.get("field", ""))
    error.trace_id = problem["trace_id"]
    error.retry_seconds = float(outcome.headers.get("retry-after", error.retry_seconds))
    return error


def reply_in(outcome: Outcome) -> dict[str, Any] | None:
    """None unless the gateway answered with success."""
    if isinstance(outcome, httpx.Response) and outcome.is_success:
        with suppress(ValueError):
            return outcome.json()
    return None


class Endpoint:
    """A gateway's URL, the key to send to it, and the default time that a call may take."""

    def __init__(self, url: str | None, key: str | None, timeout: float) -> None:
        self.url = (url or os.environ.get("FOURTELL_URL") or "http://127.0.0.1:8080").rstrip("/")
        self.key, self.timeout = (key or os.environ.get("FOURTELL_API_KEY", "")).strip(), timeout
        try:
            httpx.URL(self.url)
        except httpx.InvalidURL as error:
            raise errors.InvalidInput(f"the gateway's URL is not valid: {error}") from None
        if not self.key:
            raise errors.Unauthenticated("give a key, or set FOURTELL_API_KEY")


class Exchange:
    """The attempts at one call, under one deadline. The client sends each attempt, and waits between them."""

    def __init__(self, endpoint: Endpoint, route: str, body: dict[str, Any], timeout: float | None) -> None:
        self._url, self._key = f"{endpoint.url}/v1/{route}", endpoint.key
        self._body = _with_payment_ids(route, body)
        self._is_repeatable = _REPEATABLE.fullmatch(route.rpartition("/")[2]) is not None
        self._deadline, self._attempts = time.monotonic() + (timeout or endpoint.timeout), 0

    def next_attempt(self) -> httpx.Request:
        self._attempts += 1
        seconds_left = max(0.001, self._deadline - time.monotonic())
        timeout_ms = min(_LONGEST_TIMEOUT_MS, int(seconds_left * 1000))
        return httpx.Request(
            "POST",
            self._url,
            json=self._body,
            headers={"authorization": f"Bearer {self._key}", "x-timeout-ms": str(timeout_ms)},
            extensions={"timeout": httpx.Timeout(seconds_left).as_dict()},
        )

    def pause_after(self, failure: Outcome) -> float:
        """The seconds to wait before the next attempt. Raises the failure's error if there must be no other."""
        error, pause = _error_in(failure), _FIRST_PAUSE_SECONDS * 2**self._attempts * random.uniform(0.5, 1)
        if isinstance(error, errors.Overloaded):
            pause = max(pause, error.retry_seconds)
        was_not_begun = isinstance(error, errors.Overloaded) or isinstance(failure, httpx.ConnectError)
        may_retry = was_not_begun or (self._is_repeatable and isinstance(error, errors.Unavailable))
        if not may_retry or self._attempts == _MOST_ATTEMPTS or time.monotonic() + pause >= self._deadline:
            raise error
        return pause
