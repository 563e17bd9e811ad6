"""The asyncio client."""

import asyncio
import ssl
from collections.abc import AsyncIterable, AsyncIterator, Sequence
from typing import Any, Generic, Self

import httpx
from google.protobuf.message import Message

from fourtell.card.v1 import card_pb2 as card
from fourtell.client.exchange import STREAM_BATCH, Connection, Request, Response, as_json, parsed
from fourtell.ponzi.v1 import ponzi_pb2 as ponzi
from fourtell.sarcasm.v1 import sarcasm_pb2 as sarcasm
from fourtell.sentiment.v1 import sentiment_pb2 as sentiment


class AsyncSignal(Generic[Request, Response]):
    def __init__(self, client: "AsyncClient", signal_name: str, response: type[Response]) -> None:
        self._client, self._signal_name, self._response = client, signal_name, response

    async def score(self, request: Request, *, timeout: float | None = None) -> Response:
        return await self._client.call(f"{self._signal_name}/score", request, self._response, timeout=timeout)

    async def score_batch(self, requests: Sequence[Request], *, timeout: float | None = None) -> list[Response]:
        body = {"items": list(map(as_json, requests))}
        reply = await self._client.post(f"{self._signal_name}/score-batch", body, timeout=timeout)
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
        for response in await self.score_batch(chunk, timeout=timeout) if chunk else ():
            yield response


class AsyncClient(Connection):
    """As `Client`, to be awaited."""

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        timeout: float = 30.0,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        super().__init__(url, key, timeout)
        self._http = httpx.AsyncClient(verify=tls or True)
        self.card = AsyncSignal[card.ScoreRequest, card.ScoreResponse](self, "card", card.ScoreResponse)
        self.ponzi = AsyncSignal[ponzi.ScoreRequest, ponzi.ScoreResponse](self, "ponzi", ponzi.ScoreResponse)
        self.sentiment = AsyncSignal[sentiment.ScoreRequest, sentiment.ScoreResponse](
            self, "sentiment", sentiment.ScoreResponse
        )
        self.sarcasm = AsyncSignal[sarcasm.ScoreRequest, sarcasm.ScoreResponse](self, "sarcasm", sarcasm.ScoreResponse)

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
        exchange = self._exchange(route, body, timeout)
        outcome: Any = None
        try:
            while True:
                step = exchange.send(outcome)
                try:
                    outcome = await (self._http.send(step) if isinstance(step, httpx.Request) else asyncio.sleep(step))
                except httpx.TransportError as failure:
                    outcome = failure
        except StopIteration as done:
            return done.value
