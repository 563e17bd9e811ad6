"""What the blocking and the asyncio client share: JSON conversion, deadlines and retries."""

import os
import random
import time
import uuid
from collections.abc import Generator
from contextlib import suppress
from typing import Any, TypeVar

import httpx
from google.protobuf import json_format
from google.protobuf.message import Message

from fourtell import errors
from fourtell.card.v1 import card_pb2 as card

Request = TypeVar("Request", bound=Message)
Response = TypeVar("Response", bound=Message)
# Yields a request to send, or seconds to wait, and is sent each request's outcome.
_Exchange = Generator[httpx.Request | float, Any, dict[str, Any]]

# Within every signal's limit for a batch.
STREAM_BATCH = 100
_FIRST_PAUSE, _MOST_ATTEMPTS = 0.05, 6
_REPEATABLE = ("score", "score-batch", "record", "label", "report-outcome", "ingest", "assess", "replay")


def as_json(request: Message) -> dict[str, Any]:
    body = json_format.MessageToDict(request, preserving_proto_field_name=True)
    if isinstance(request, card.ScoreRequest):
        # The id is what makes a payment count once, however often it is sent.
        body.setdefault("transaction_id", uuid.uuid4().hex)
    if isinstance(request, card.ScoreBatchRequest):
        body["items"] = [as_json(item) for item in request.items]
    return body


def parsed(document: dict[str, Any], kind: type[Response]) -> Response:
    return json_format.ParseDict(document, kind(), ignore_unknown_fields=True)


def _failure(outcome: httpx.Response | httpx.TransportError) -> errors.FourtellError:
    if isinstance(outcome, httpx.TimeoutException):
        return errors.DeadlineExceeded("the gateway did not answer before the deadline")
    if isinstance(outcome, httpx.TransportError):
        return errors.Unavailable(f"the gateway cannot be reached: {outcome}")
    if outcome.headers.get("content-type") != "application/problem+json":
        return errors.Unavailable(f"something other than the gateway answered {outcome.status_code}")
    problem = outcome.json()
    error = errors.from_reason(problem["reason"], problem["detail"], problem.get("field", ""))
    error.trace_id = problem["trace_id"]
    return error


class Connection:
    def __init__(self, url: str | None, key: str | None, timeout: float) -> None:
        self._url = (url or os.environ.get("FOURTELL_URL") or "http://127.0.0.1:8080").rstrip("/")
        self._key, self._timeout = (key or os.environ.get("FOURTELL_API_KEY", "")).strip(), timeout
        try:
            httpx.URL(self._url)
        except httpx.InvalidURL as error:
            raise errors.InvalidInput(f"the gateway's URL is not valid: {error}") from None
        if not self._key:
            raise errors.Unauthenticated("give a key, or set FOURTELL_API_KEY")

    def _exchange(self, route: str, body: dict[str, Any], timeout: float | None) -> _Exchange:
        """One deadline covers every attempt. A call that may have been carried out is repeated only if that is safe."""
        deadline, method = time.monotonic() + (timeout or self._timeout), route.rpartition("/")[2]
        repeatable, attempt = method in _REPEATABLE or method.startswith(("get-", "list-", "find-", "export-")), 0
        while True:
            left = max(0.001, deadline - time.monotonic())
            headers = {"authorization": f"Bearer {self._key}", "x-timeout-ms": str(min(9_999_999, int(left * 1000)))}
            limits = {"timeout": httpx.Timeout(left).as_dict()}
            outcome = yield httpx.Request(
                "POST", f"{self._url}/v1/{route}", json=body, headers=headers, extensions=limits
            )
            if isinstance(outcome, httpx.Response) and outcome.is_success:
                with suppress(ValueError):
                    return outcome.json()
            error, attempt = _failure(outcome), attempt + 1
            pause = _FIRST_PAUSE * 2**attempt * random.uniform(0.5, 1)
            if isinstance(error, errors.Overloaded):
                pause = max(pause, float(outcome.headers.get("retry-after", 0)))
            not_begun = isinstance(error, errors.Overloaded) or isinstance(outcome, httpx.ConnectError)
            may_retry = not_begun or (repeatable and isinstance(error, errors.Unavailable))
            if not may_retry or attempt == _MOST_ATTEMPTS or time.monotonic() + pause >= deadline:
                raise error
            yield pause
