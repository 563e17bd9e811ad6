"""The blocking client."""

import ssl
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Generic, Self

import httpx
from google.protobuf.message import Message

from fourtell.card.v1 import card_pb2 as card
from fourtell.client.exchange import STREAM_BATCH, Connection, Request, Response, as_json, parsed
from fourtell.ponzi.v1 import ponzi_pb2 as ponzi
from fourtell.sarcasm.v1 import sarcasm_pb2 as sarcasm
from fourtell.sentiment.v1 import sentiment_pb2 as sentiment


class Signal(Generic[Request, Response]):
    def __init__(self, client: "Client", signal_name: str, response: type[Response]) -> None:
        self._client, self._signal_name, self._response = client, signal_name, response

    def score(self, request: Request, *, timeout: float | None = None) -> Response:
        return self._client.call(f"{self._signal_name}/score", request, self._response, timeout=timeout)

    def score_batch(self, requests: Sequence[Request], *, timeout: float | None = None) -> list[Response]:
        """A bad item's result has `error` set, and the others are answered."""
        reply = self._client.post(
            f"{self._signal_name}/score-batch", {"items": list(map(as_json, requests))}, timeout=timeout
        )
        return [parsed(result, self._response) for result in reply["results"]]

    def stream(
        self, requests: Iterable[Request], *, batch: int = STREAM_BATCH, timeout: float | None = None
    ) -> Iterator[Response]:
        """Any number of requests, answered in order, a batch at a time. The deadline is each batch's."""
        remaining = iter(requests)
        while chunk := list(islice(remaining, batch)):
            yield from self.score_batch(chunk, timeout=timeout)


class Client(Connection):
    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 30.0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        super().__init__(url, key, timeout)
        self._http = httpx.Client(verify=tls or True)
        self.card = Signal[card.ScoreRequest, card.ScoreResponse](self, "card", card.ScoreResponse)
        self.ponzi = Signal[ponzi.ScoreRequest, ponzi.ScoreResponse](self, "ponzi", ponzi.ScoreResponse)
        self.sentiment = Signal[sentiment.ScoreRequest, sentiment.ScoreResponse](
            self, "sentiment", sentiment.ScoreResponse
        )
        self.sarcasm = Signal[sarcasm.ScoreRequest, sarcasm.ScoreResponse](self, "sarcasm", sarcasm.ScoreResponse)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def call(self, route: str, request: Message, response: type[Response], *, timeout: float | None = None) -> Response:
        """Any route under /v1/, such as `card/label`."""
        return parsed(self.post(route, as_json(request), timeout=timeout), response)

    def post(self, route: str, body: dict[str, Any], *, timeout: float | None = None) -> dict[str, Any]:
        """The same in JSON. Give each payment a `transaction_id`, or a retry may count it twice."""
        exchange = self._exchange(route, body, timeout)
        outcome: Any = None
        try:
            while True:
                step = exchange.send(outcome)
                try:
                    outcome = self._http.send(step) if isinstance(step, httpx.Request) else time.sleep(step)  # type: ignore[func-returns-value]
                except httpx.TransportError as failure:
                    outcome = failure
        except StopIteration as done:
            return done.value
