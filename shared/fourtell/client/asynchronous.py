"""The asyncio client."""

import asyncio
import ssl
from collections.abc import AsyncIterable, AsyncIterator, Sequence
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


class AsyncSignalClient(Generic[Request, Response]):
    """The scoring calls of one signal."""

    def __init__(self, client: "AsyncClient", name: str, request: type[Request], response: type[Response]) -> None:
        """`request` is there for type checkers, which infer the class's parameters from it."""
        self._client, self._name, self._response = client, name, response

    async def score(self, request: Request, *, timeout: float | None = None) -> Response:
        return await self._client.call(f"{self._name}/score", request, self._response, timeout=timeout)

    async def score_batch(self, requests: Sequence[Request], *, timeout: float | None = None) -> list[Response]:
        body = {"items": list(map(as_json, requests))}
        reply = await self._client.post(f"{self._name}/score-batch", body, timeout=timeout)
        return [parsed(result, self._response) for result in reply["results"]]

    async def stream(
        self, requests: AsyncIterable[Request], *, batch: int = STREAM_BATCH, timeout: float | None = None
    ) -> AsyncIterator[Response]:
        chunk: list[Request] = []
        async for request in requests:
            chunk.append(request)
            if len(chunk) == batch:
                for response in await self.score_batch(chunk, timeout=timeout):
                    yield response
                chunk = []
        if chunk:
            for response in await self.score_batch(chunk, timeout=timeout):
                yield response


class AsyncClient:
    """As `Client`, to be awaited."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 30.0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._endpoint = Endpoint(url, key, timeout)
        self._http = httpx.AsyncClient(verify=tls or True)
        self.card = AsyncSignalClient(self, "card", card.ScoreRequest, card.ScoreResponse)
        self.ponzi = AsyncSignalClient(self, "ponzi", ponzi.ScoreRequest, ponzi.ScoreResponse)
        self.sentiment = AsyncSignalClient(self, "sentiment", sentiment.ScoreRequest, sentiment.ScoreResponse)
        self.sarcasm = AsyncSignalClient(self, "sarcasm", sarcasm.ScoreRequest, sarcasm.ScoreResponse)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._http.aclose()

    async def call(
        self, route: str, request: Message, response: type[Response], *, timeout: float | None = None
    ) -> Response:
        return parsed(await self.post(route, as_json(request), timeout=timeout), response)

    async def post(self, route: str, body: dict[str, Any], *, timeout: float | None = None) -> dict[str, Any]:
        exchange = Exchange(self._endpoint, route, body, timeout)
        while True:
            try:
                outcome: Outcome = await self._http.send(exchange.next_attempt())
            except httpx.TransportError as failure:
                outcome = failure
            if (reply := reply_in(outcome)) is not None:
                return reply
            await asyncio.sleep(exchange.pause_after(outcome))
