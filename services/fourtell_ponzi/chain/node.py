"""A JSON-RPC client. No message from here holds the node's URL, or any text that the node sent."""

import logging
import re
import time
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol

import orjson
from pydantic import SecretStr

from fourtell.errors import InvalidInput, Unavailable
from fourtell.telemetry.stages import seconds_left, stage
from fourtell_ponzi.settings import PonziSettings

if TYPE_CHECKING:
    import httpx

Question = tuple[str, list[Any]]

# Limits that public nodes are known to set. After a refusal the next is used, and the first is tried again later.
_BATCH_SIZES, _RETRY_LARGER_SECONDS = (50, 10, 3, 1), 300.0
_MAX_REPLY_BYTES = 128 * 2**20
# A node that has failed is left alone for this long, so that it cannot hold the whole queue up.
_REST_SECONDS = 2.0
# Statuses with which nodes refuse a method or a batch, and are otherwise well.
_REFUSING = (400, 403, 404, 405, 413)
_OFTEN_BARRED = ("debug_", "trace_", "eth_getLogs", "eth_getBlockReceipts")
# Nodes word these differently, and most give them the same code as a passing fault.
_EXECUTION_FAILED = re.compile(
    r"revert|invalid ?(?:fe)? ?(?:opcode|jump|instruction)|bad ?(?:instruction|jump)|out ?of ?gas|gas required"
    r"|stack ?(?:underflow|overflow|limit)|write protection|out of bounds|evm error|vm (?:exception|execution error)",
    re.IGNORECASE,
)


class Rpc(Protocol):
    def ask(self, questions: Sequence[Question], *, optional: bool = False) -> list[Any]:
        """A result for each, or None where the node answered with an error. A call that reverts gives `0x`.

        For `optional` questions, a node that fails or is slow gives None too, and is not held to be down.
        """


class Node:
    def __init__(self, chain: str, url: SecretStr, timeout_seconds: float) -> None:
        self.chain = chain
        self._url = url
        self._timeout_seconds = timeout_seconds
        self._batch_size, self._batch_size_until = _BATCH_SIZES[0], 0.0
        self._failure, self._resting_until = "", 0.0

    def with_timeout(self, seconds: float) -> "Node":
        return Node(self.chain, self._url, seconds)

    @cached_property
    def _client(self) -> "httpx.Client":
        import httpx

        # httpx logs each URL at INFO.
        logging.getLogger("httpx").setLevel(logging.WARNING)
        return httpx.Client(headers={"content-type": "application/json"})

    def ask(self, questions: Sequence[Question], *, optional: bool = False) -> list[Any]:
        calls = [
            {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
            for number, (method, params) in enumerate(questions)
        ]
        resting_until = self._resting_until
        try:
            replies = {str(reply.get("id")): reply for reply in self._send(calls) if isinstance(reply, dict)}
        except Unavailable:
            if not optional:
                raise
            replies, self._resting_until = {}, resting_until
        return [_result(method, replies.get(str(number), {})) for number, (method, _) in enumerate(questions)]

    def _send(self, calls: list[dict[str, Any]]) -> list[Any]:
        if time.monotonic() > self._batch_size_until:
            self._batch_size = _BATCH_SIZES[0]
        replies: list[Any] = []
        while batch := calls[len(replies) : len(replies) + self._batch_size]:
            if len(batch) == 1:
                replies.append(self._post(batch[0]))
            elif _answers_each(answers := self._post(batch), batch):
                replies += answers
            else:
                self._batch_size = next(size for size in _BATCH_SIZES if size < len(batch))
                self._batch_size_until = time.monotonic() + _RETRY_LARGER_SECONDS
        return replies

    def _post(self, document: object) -> Any:
        """The reply's JSON, or None for a batch that was refused without any."""
        import httpx

        if time.monotonic() < self._resting_until:
            raise Unavailable(self._failure)
        timeout = seconds_left(self._timeout_seconds)
        deadline, body = time.monotonic() + timeout, bytearray()
        try:
            with (
                stage("node", {"fourtell.chain": self.chain}),
                self._client.stream(
                    "POST", self._url.get_secret_value(), content=orjson.dumps(document), timeout=timeout
                ) as reply,
            ):
                if reply.status_code not in (200, *_REFUSING):
                    raise self._failed(f"answered with HTTP {reply.status_code}")
                for chunk in reply.iter_bytes():
                    body += chunk
                    if len(body) > _MAX_REPLY_BYTES or time.monotonic() > deadline:
                        raise self._failed("sent a reply that is too long or too slow")
            return orjson.loads(body)
        except httpx.TimeoutException:
            # One caller's short deadline is no reason to turn others away.
            raise self._failed("did not answer in time", rest=timeout >= self._timeout_seconds) from None
        except (httpx.HTTPError, httpx.InvalidURL):
            raise self._failed("cannot be reached") from None
        except orjson.JSONDecodeError:
            # A proxy in front of the node refuses in its own words.
            if reply.status_code == 413 or (reply.status_code != 200 and _may_be_barred(document)):
                return None
            how = "did not answer in JSON" if reply.status_code == 200 else f"answered with HTTP {reply.status_code}"
            raise self._failed(how) from None

    def _failed(self, how: str, *, rest: bool = True) -> Unavailable:
        self._failure = f"the node for {self.chain} {how}"
        self._resting_until = time.monotonic() + _REST_SECONDS * rest
        return Unavailable(self._failure)


def _may_be_barred(document: Any) -> bool:
    """Whether this is a batch, or a method that public nodes often turn off."""
    return isinstance(document, list) or document["method"].startswith(_OFTEN_BARRED)


def _answers_each(replies: Any, batch: list[dict[str, Any]]) -> bool:
    """A batch is refused with one error, with a list of one, or with the same complaint for each call."""
    is_whole = isinstance(replies, list) and len(replies) == len(batch)
    return is_whole and not any("batch" in _error_text(reply).lower() for reply in replies)


def _error_text(reply: Any) -> str:
    error = reply.get("error") if isinstance(reply, dict) else None
    return str(error.get("message") if isinstance(error, dict) else error)[:300]


def _result(method: str, reply: dict[str, Any]) -> Any:
    if method == "eth_call" and _EXECUTION_FAILED.search(_error_text(reply)):
        return "0x"
    return reply.get("result")


class Nodes:
    """The configured nodes, by the names of their chains."""

    def __init__(self, settings: PonziSettings) -> None:
        self._nodes = {name: Node(name, url, settings.node_timeout_seconds) for name, url in settings.nodes.items()}

    def name_of(self, chain: str) -> str:
        return chain.lower() or next(iter(self._nodes), "")

    def find(self, chain: str) -> Node | None:
        """None if there are no nodes at all."""
        if self._nodes and self.name_of(chain) not in self._nodes:
            raise InvalidInput(f"has no node; the chains are {', '.join(self._nodes)}", field="chain")
        return self._nodes.get(self.name_of(chain))
