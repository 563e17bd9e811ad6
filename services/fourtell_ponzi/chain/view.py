"""A chain at one block. What goes into a verdict is noted, so that it can be worked out again without the node."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import orjson

from fourtell.errors import InvalidInput, Unavailable
from fourtell_ponzi.chain.node import Question, Rpc
from fourtell_ponzi.evm.accounts import hex_address
from fourtell_ponzi.evm.hashing import keccak256
from fourtell_ponzi.evm.listing import MAX_CODE_BYTES

_CALL_GAS, _MAX_ANSWER_WORDS = 5_000_000, 256


class NodeError(Unavailable):
    """The node is up, and answered with an error: perhaps a passing one, or that it has pruned the block's state."""


class CallError(NodeError):
    """The node answered a call with an error that is not known to be the called contract's own."""


def _key(question: Question) -> str:
    return orjson.dumps(question).decode()


def call_question(block_number: int, caller: int, target: int, signature: str, *arguments: int) -> Question:
    data = keccak256(signature.encode())[:4] + b"".join(argument.to_bytes(32) for argument in arguments)
    call = {"from": hex_address(caller), "to": hex_address(target), "data": f"0x{data.hex()}", "gas": hex(_CALL_GAS)}
    return "eth_call", [call, hex(block_number)]


class RecordedNode:
    """Stands in for a node, from the `chain_reads` that were stored with a decision."""

    def __init__(self, reads: Mapping[str, Any]) -> None:
        self._reads = reads

    def ask(self, questions: Sequence[Question], *, optional: bool = False) -> list[Any]:
        return [self._reads.get(_key(question)) for question in questions]


class ChainView:
    def __init__(self, chain: str, rpc: Rpc, block_number: int | None = None) -> None:
        self.chain = chain
        self.rpc = rpc
        self.reads: dict[str, Any] = {}
        self._block_number = block_number

    @cached_property
    def head(self) -> tuple[int, int]:
        """The number and time of the block that was asked for, or of the latest. Every other read is at that block."""
        wanted = "latest" if self._block_number is None else hex(self._block_number)
        question: Question = ("eth_getBlockByNumber", [wanted, False])
        (block,) = self.rpc.ask([question])
        if block is None and self._block_number is not None:
            (latest,) = self.rpc.ask([("eth_blockNumber", [])])
            if self._number(latest) < self._block_number:
                raise InvalidInput(f"the node has only reached block {self._number(latest)}", field="block_number")
        kept = {name: block.get(name) if isinstance(block, dict) else None for name in ("number", "timestamp", "hash")}
        self.reads[_key(question)] = kept
        return self._number(kept["number"], 2**62), self._number(kept["timestamp"], 2**62)

    def codes(self, accounts: Sequence[int]) -> list[bytes]:
        found = self._read("eth_getCode", [[hex_address(account)] for account in accounts])
        if not all(_is_bytes(code) and len(code) <= 4 * MAX_CODE_BYTES for code in found):
            raise self._no_answer()
        return [bytes.fromhex(code[2:]) for code in found]

    def balance(self, account: int) -> int:
        return self._number(self._read("eth_getBalance", [[hex_address(account)]])[0], 2**200)

    def storage(self, account: int, slots: Iterable[int]) -> dict[int, int]:
        wanted = sorted(slots)
        words = self._read("eth_getStorageAt", [[hex_address(account), hex(slot)] for slot in wanted])
        return {slot: self._number(word) for slot, word in zip(wanted, words, strict=True)}

    def call(self, caller: int, target: int, signature: str, *arguments: int, optional: bool = False) -> list[int]:
        """The words that a function returns, which are none if it reverts or is `optional` and gets no answer."""
        question = call_question(self.head[0], caller, target, signature, *arguments)
        (answer,) = self.rpc.ask([question], optional=optional)
        if not _is_bytes(answer):
            if optional:
                return []
            raise CallError(str(self._no_answer()))
        answer = self.reads[_key(question)] = answer[: 2 + 64 * _MAX_ANSWER_WORDS]
        return [int(answer[start : start + 64], 16) for start in range(2, len(answer) - 63, 64)]

    def _read(self, method: str, arguments: list[list[Any]]) -> list[Any]:
        questions = [(method, [*each, hex(self.head[0])]) for each in arguments]
        new = [question for question in questions if _key(question) not in self.reads]
        self.reads.update(zip(map(_key, new), self.rpc.ask(new), strict=True))
        return [self.reads[_key(question)] for question in questions]

    def _number(self, word: object, limit: int = 2**256) -> int:
        if (number := number_in(word)) is None or number >= limit:
            raise self._no_answer()
        return number

    def _no_answer(self) -> NodeError:
        hint = "" if self._block_number is None else f": it may have pruned the state of block {self._block_number}"
        return NodeError(
            f"the node for {self.chain} answered with an error, or with something that is not JSON-RPC{hint}"
        )


def number_in(answer: object) -> int | None:
    """None unless the node's answer is hex."""
    return int(answer[2:] or "0", 16) if isinstance(answer, str) and re.fullmatch(r"0x[0-9a-fA-F]*", answer) else None


def _is_bytes(answer: Any) -> bool:
    return number_in(answer) is not None and len(answer) % 2 == 0
