"""Reads blocks, and finds the accounts whose code each one created or changed."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from fourtell.errors import Unavailable
from fourtell_ponzi.chain.node import Node, Question
from fourtell_ponzi.evm.hashing import keccak256

_log = logging.getLogger(__name__)

# EIP-1967's, and EIP-2535's.
_EVENTS = (b"Upgraded(address)", b"BeaconUpgraded(address)", b"DiamondCut((address,uint8,bytes4[])[],address,bytes)")
_UPGRADES = [f"0x{keccak256(event).hex()}" for event in _EVENTS]
_TRACE_ATTEMPTS = 3


@dataclass(frozen=True)
class Block:
    number: int
    hash: str
    parent_hash: str
    transactions: list[str]


class Blocks:
    def __init__(self, node: Node) -> None:
        self._node = node
        # How many more times to insist on a trace before doing without. A node that gave one usually can.
        self._trace_retries = 0
        self._warned = False
        self._last_receipts: tuple[str, list[Any]] = "", []

    def latest(self) -> int:
        return int(self._required(("eth_blockNumber", [])), 16)

    def block(self, number: int) -> Block:
        found = self._required(("eth_getBlockByNumber", [hex(number), False]))
        return Block(number, found["hash"], found["parentHash"], found["transactions"])

    def created_in(self, block: Block) -> list[str]:
        if not block.transactions:
            return []
        created = self._traced(block)
        if created is not None:
            self._trace_retries, self._warned = _TRACE_ATTEMPTS, False
            return _addresses(created)
        if self._trace_retries:
            self._trace_retries -= 1
            raise Unavailable(f"the node for {self._node.chain} could not trace block {block.number}")
        if not self._warned:
            _log.warning("the node gives no traces: a factory's contract is found only if it logs as it is made")
            self._warned = True
        return _addresses(self._from_receipts(block))

    def upgraded_in(self, block: Block) -> list[str]:
        """Proxies, beacons and diamonds, by their events."""
        if not block.transactions:
            return []
        (logs,) = self._node.ask([("eth_getLogs", [{"blockHash": block.hash, "topics": [_UPGRADES]}])])
        if logs is None:
            # Some public nodes turn that method off.
            logs = [log for receipt in self._receipts(block) for log in receipt["logs"]]
        return _addresses([log["address"] for log in logs if log["topics"] and log["topics"][0] in _UPGRADES])

    def _receipts(self, block: Block) -> list[Any]:
        if self._last_receipts[0] != block.hash:
            (receipts,) = self._node.ask([("eth_getBlockReceipts", [block.hash])])
            if not isinstance(receipts, list) or len(receipts) < len(block.transactions):
                receipts = self._node.ask([("eth_getTransactionReceipt", [hash_]) for hash_ in block.transactions])
            if not all(receipts):
                raise Unavailable(f"the node for {self._node.chain} lacks a receipt of block {block.number}")
            self._last_receipts = block.hash, receipts
        return self._last_receipts[1]

    def _traced(self, block: Block) -> list[Any] | None:
        (calls,) = self._node.ask([("debug_traceBlockByHash", [block.hash, {"tracer": "callTracer"}])])
        if calls and all(call.get("result") for call in calls):
            return [account for call in calls for account in _creations(call["result"])]
        (steps,) = self._node.ask([("trace_block", [hex(block.number)])])
        if steps:
            return [(step.get("result") or {}).get("address") for step in steps if step["type"] == "create"]
        return None

    def _from_receipts(self, block: Block) -> list[Any]:
        receipts = self._receipts(block)
        logging_accounts = _addresses([log["address"] for receipt in receipts for log in receipt["logs"]])
        before = self._node.ask([("eth_getCode", [account, hex(block.number - 1)]) for account in logging_accounts])
        # A node that has pruned that state says nothing, and then every one of them is scored.
        new = [account for account, code in zip(logging_accounts, before, strict=True) if code in ("0x", None)]
        return [receipt.get("contractAddress") for receipt in receipts] + new

    def _required(self, question: Question) -> Any:
        (result,) = self._node.ask([question])
        if result is None:
            raise Unavailable(f"the node for {self._node.chain} gave no answer to {question[0]}")
        return result


def _creations(call: dict[str, Any]) -> Iterator[Any]:
    pending = [call]
    while pending:
        call = pending.pop()
        if not call.get("error"):
            if call["type"] in ("CREATE", "CREATE2"):
                yield call.get("to")
            pending += reversed(call.get("calls") or ())


def _addresses(found: list[Any]) -> list[str]:
    valid = (each.lower() for each in found if isinstance(each, str) and re.fullmatch(r"0x[0-9a-fA-F]{40}", each))
    return list(dict.fromkeys(valid))
