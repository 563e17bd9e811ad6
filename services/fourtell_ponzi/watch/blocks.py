"""Reads blocks, and finds the accounts whose code each one created or changed."""

import logging
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from fourtell.errors import Unavailable
from fourtell_ponzi.chain.node import Node, Question
from fourtell_ponzi.evm.hashing import keccak256
from fourtell_ponzi.sightings import TargetLookup
from fourtell_ponzi.watch.upgrades import changed_targets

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


@dataclass
class Touched:
    """The accounts that a block's transactions reached."""

    # New contracts, each with the account that sent its transaction, or empty if that is not certain.
    created: dict[str, str] = field(default_factory=dict)
    # Those that were called in a way that can change their storage.
    called: set[str] = field(default_factory=set)

    def note(self, kind: str, account: Any, sender: Any = None) -> None:
        """`kind` is a type of call, as a trace names it."""
        if address := _address(account):
            if kind.upper() in ("CREATE", "CREATE2"):
                self.created.setdefault(address, _address(sender))
            elif kind.upper() == "CALL":
                self.called.add(address)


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

    def touched_in(self, block: Block) -> Touched:
        if not block.transactions:
            return Touched()
        if touched := self._traced(block):
            self._trace_retries, self._warned = _TRACE_ATTEMPTS, False
            return touched
        if self._trace_retries:
            self._trace_retries -= 1
            raise Unavailable(f"the node for {self._node.chain} could not trace block {block.number}")
        if not self._warned:
            _log.warning("the node gives no traces: a factory's contract is found only if it logs as it is made")
            self._warned = True
        return self._from_receipts(block)

    def upgraded_in(self, block: Block, lookups: Sequence[tuple[str, TargetLookup]]) -> list[str]:
        """Proxies, beacons and diamonds, by their events or by a new answer to one of `lookups`."""
        if not block.transactions:
            return []
        (logs,) = self._node.ask([("eth_getLogs", [{"blockHash": block.hash, "topics": [_UPGRADES]}])])
        if logs is None:
            # Some public nodes turn that method off.
            logs = [log for receipt in self._receipts(block) for log in receipt["logs"]]
        announced = _emitters(log for log in logs if log["topics"] and log["topics"][0] in _UPGRADES)
        return list(dict.fromkeys(announced + changed_targets(self._node, block.number, lookups)))

    def _receipts(self, block: Block) -> list[Any]:
        if self._last_receipts[0] != block.hash:
            (receipts,) = self._node.ask([("eth_getBlockReceipts", [block.hash])])
            if not isinstance(receipts, list) or len(receipts) < len(block.transactions):
                receipts = self._node.ask([("eth_getTransactionReceipt", [hash_]) for hash_ in block.transactions])
            if not all(receipts):
                raise Unavailable(f"the node for {self._node.chain} lacks a receipt of block {block.number}")
            self._last_receipts = block.hash, receipts
        return self._last_receipts[1]

    def _traced(self, block: Block) -> Touched | None:
        (calls,) = self._node.ask([("debug_traceBlockByHash", [block.hash, {"tracer": "callTracer"}])])
        if calls and all(call.get("result") for call in calls):
            return _from_call_trees(call["result"] for call in calls)
        (steps,) = self._node.ask([("trace_block", [hex(block.number)])])
        return _from_flat_trace(steps) if steps else None

    def _from_receipts(self, block: Block) -> Touched:
        receipts, touched = self._receipts(block), Touched()
        for receipt in receipts:
            touched.note("CREATE", receipt.get("contractAddress"), receipt.get("from"))
            touched.note("CALL", receipt.get("to"))
        emitters = _emitters(log for receipt in receipts for log in receipt["logs"])
        before = self._node.ask([("eth_getCode", [account, hex(block.number - 1)]) for account in emitters])
        for account, code in zip(emitters, before, strict=True):
            # A node that has pruned that state says nothing, and then every one of them is scored.
            touched.note("CREATE" if code in ("0x", None) else "CALL", account)
        return touched

    def _required(self, question: Question) -> Any:
        (result,) = self._node.ask([question])
        if result is None:
            raise Unavailable(f"the node for {self._node.chain} gave no answer to {question[0]}")
        return result


def _from_call_trees(transactions: Iterable[dict[str, Any]]) -> Touched:
    """From geth's `callTracer`."""
    touched = Touched()
    for transaction in transactions:
        pending = [transaction]
        while pending:
            if not (call := pending.pop()).get("error"):
                touched.note(call["type"], call.get("to"), transaction.get("from"))
                pending += reversed(call.get("calls") or ())
    return touched


def _from_flat_trace(steps: Iterable[dict[str, Any]]) -> Touched:
    """From `trace_block`, in which each transaction begins with the step that has no `traceAddress`."""
    touched, sender = Touched(), None
    for step in steps:
        action, result = step.get("action") or {}, step.get("result") or {}
        sender = sender if step.get("traceAddress") else action.get("from")
        touched.note(action.get("callType") or step["type"], result.get("address") or action.get("to"), sender)
    return touched


def _emitters(logs: Iterable[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(address for log in logs if (address := _address(log["address"]))))


def _address(found: Any) -> str:
    """In lower case, or empty for anything else."""
    return found.lower() if isinstance(found, str) and re.fullmatch(r"0x[0-9a-fA-F]{40}", found) else ""
