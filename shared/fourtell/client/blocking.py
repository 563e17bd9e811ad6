"""The blocking client."""

import ssl
import time
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Generic, Self

import httpx
from google.protobuf.message import Message

from fourtell.card.v1 import card_pb2 as card
from fourtell.client.exchange import (
    STREAM_BATCH,
    Endpoint,
    Exchange,
    Outcome,
    Request,
    Response,
    as_json,
    parsed,
    reply_in,
)
from fourtell.ponzi.v1 import ponzi_pb2 as ponzi
from fourtell.sarcasm.v1 import sarcasm_pb2 as sarcasm
from fourtell.sentiment.v1 import sentiment_pb2 as sentiment


class SignalClient(Generic[Request, Response]):
    """The scoring calls of one signal."""

    def __init__(self, client: "Client", name: str, request: type[Request], response: type[Response]) -> None:
        """`request` is there for type checkers, which infer the class's parameters from it."""
        self._client, self._name, self._response = client, name, response

    def score(self, request: Request, *, timeout: float | None = None) -> Response:
        return self._client.call(f"{self._name}/score", request, self._response, timeout=timeout)

    def score_batch(self, requests: Sequence[Request], *, timeout: float | None = None) -> list[Response]:
        """A bad item's result has `error` set, and the others are answered."""
        body = {"items": list(map(as_json, requests))}
        reply = self._client.post(f"{self._name}/score-batch", body, timeout=timeout)
        return [parsed(result, self._response) for result in reply["results"]]

    def stream(
        self, requests: Iterable[Request], *, batch: int = STREAM_BATCH, timeout: float | None = None
    ) -> Iterator[Response]:
        """Any number of requests, answered in order, a batch at a time. The deadline is each batch's."""
        remaining = iter(requests)
        while chunk := list(islice(remaining, batch)):
            yield from self.score_batch(chunk, timeout=timeout)


class Client:
    """Calls the gateway at `url` with `key`, which default to FOURTELL_URL and FOURTELL_API_KEY."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 30.0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._endpoint = Endpoint(url, key, timeout)
        self._http = httpx.Client(verify=tls or True)
        self.card = SignalClient(self, "card", card.ScoreRequest, card.ScoreResponse)
        self.ponzi = SignalClient(self, "ponzi", ponzi.ScoreRequest, ponzi.ScoreResponse)
        self.sentiment = SignalClient(self, "sentiment", sentiment.ScoreRequest, sentiment.ScoreResponse)
        self.sarcasm = SignalClient(self, "sarcasm", sarcasm.ScoreRequest, sarcasm.ScoreResponse)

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
        """As `call`, with the request and the reply in JSON."""
        exchange = Exchange(self._endpoint, route, body, timeout)
        while True:
            try:
                outcome: Outcome = self._http.send(exchange.next_attempt())
            except httpx.TransportError as failure:
                outcome = failure
            if (reply := reply_in(outcome)) is not None:
                return reply
            time.sleep(exchange.pause_after(outcome))
