"""Processes a chain one block at a time. Every step can be retried after a failure."""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from fourtell.core import Caller, Item
from fourtell.decisions.feed.delivery import Delivery
from fourtell.errors import FourtellError, InvalidInput, Unavailable, as_known
from fourtell.messages import error_message, to_json
from fourtell.ponzi.v1.ponzi_pb2 import ScoreRequest, ScoreResponse
from fourtell_ponzi.chain.view import CallError, NodeError
from fourtell_ponzi.core import PonziCore
from fourtell_ponzi.watch.blocks import Block, Blocks
from fourtell_ponzi.watch.log import Alert, WatchLog, new_id

# Under `fourtell`, whose level the settings choose.
_log = logging.getLogger("fourtell.watch")
_MAX_NODE_ERRORS = 10


@dataclass
class Watcher:
    chain: str
    caller: Caller
    blocks: Blocks
    # Gives the core for the model that is active now.
    core: Callable[[], PonziCore]
    log: WatchLog
    webhook: Delivery | None
    # Is called with every contract and every retraction.
    report: Callable[[dict[str, Any]], None]
    confirmations: int = 0
    _node_errors: Counter[str] = field(default_factory=Counter)

    def begin(self, from_block: int | None) -> None:
        """The first start sets the position. Later ones resume from it."""
        if not self.log.recent_blocks():
            latest = self.blocks.latest()
            if from_block is not None and from_block > latest + 1:
                raise InvalidInput(f"--from-block: the chain has only reached block {latest}")
            # Block 0 has no transactions.
            last = max(latest - self.confirmations if from_block is None else from_block - 1, 0)
            self.log.finish_block(last, self.blocks.block(last).hash, ())

    def run(self, from_block: int | None, poll_seconds: float, stop: Event) -> None:
        problem, begun = "", False
        while not stop.is_set():
            moved = False
            try:
                self.deliver()
                if not begun:
                    self.begin(from_block)
                    _log.info("watching %s from block %d", self.chain, self.log.recent_blocks()[0][0] + 1)
                    begun = True
                moved, problem = self.advance(), ""
            except Unavailable as error:
                if str(error) != problem:
                    _log.warning("waiting: %s", problem := str(error))
            if not moved:
                stop.wait(poll_seconds)

    def catch_up(self, from_block: int | None) -> None:
        self.begin(from_block)
        while self.advance():
            self.deliver()
        if not self.deliver():
            raise Unavailable("the webhook has not taken every alert; they are kept for the next run")

    def deliver(self) -> bool:
        return self.webhook is None or self.webhook.deliver()

    def advance(self) -> bool:
        """Undoes a reorganisation, follows an analyst's verdict up, or takes a block. False if nothing was due."""
        latest, recent = self.blocks.latest(), self.log.recent_blocks()
        # A node that has fallen behind has not changed its mind about the blocks that it lacks.
        comparable = [(number, hash_) for number, hash_ in recent if number <= latest]
        if comparable and self.blocks.block(comparable[0][0]).hash != comparable[0][1]:
            self._undo(comparable)
            return True
        last, last_hash = recent[0]
        if last <= latest and (addresses := self.log.rescans_due()):
            results = self._results(dict.fromkeys(addresses, "analyst_verdict"), self.blocks.block(last))
            for alert in self.log.finish_rescans(addresses, [each for each in results if each["type"] == "alert"]):
                self.report(alert)
            return True
        if last >= latest - self.confirmations:
            return False
        block = self.blocks.block(last + 1)
        if block.parent_hash != last_hash:
            return False
        results = self._scan(block)
        found = [result for result in results if result["type"] == "alert"]
        self.log.finish_block(block.number, block.hash, found)
        for result in results:
            self.report(result)
        return True

    def _undo(self, recent: list[tuple[int, str]]) -> None:
        shared = next((number for number, hash_ in recent if self.blocks.block(number).hash == hash_), None)
        if shared is None:
            shared = max(recent[-1][0] - 1, 0)
            _log.warning("the chain has changed from before block %d, the oldest that is remembered", shared + 1)
        _log.info("reorganisation: going back to block %d", shared)
        for retraction in self.log.rewind(shared, self.blocks.block(shared).hash):
            self.report(retraction)

    def _scan(self, block: Block) -> list[Alert]:
        causes = dict.fromkeys(self.blocks.created_in(block), "created")
        for upgraded in self.blocks.upgraded_in(block):
            for address in (upgraded, *self.log.proxies_behind(upgraded)):
                causes.setdefault(address, "upgraded")
        return self._results(causes, block)

    def _results(self, causes: dict[str, str], block: Block) -> list[Alert]:
        where = {"chain": self.chain, "block_number": block.number, "block_hash": block.hash}
        results = []
        for address, cause in causes.items():
            reply = to_json(self._score(address, block))
            kind = {"type": "alert", "id": new_id()} if reply.get("verdict") == "VERDICT_PONZI" else {"type": "scored"}
            results.append(kind | where | {"address": address, "cause": cause, "reply": reply})
        return results

    def _score(self, address: str, block: Block) -> ScoreResponse:
        """As the contract stood at this block, or as it stands now if the node has pruned that state."""
        at_block, at_head = (
            ScoreRequest(address=address, chain=self.chain, block_number=at) for at in (block.number, None)
        )
        for request in (at_block, at_block, at_head):
            if not isinstance(result := self._ask(request), NodeError):
                break
        if isinstance(result, NodeError):
            # A contract can make every call to it fail, and must not be able to stop the watch that way.
            self._node_errors[address] += 1
            if self._node_errors[address] < _MAX_NODE_ERRORS or not isinstance(result, CallError):
                raise result
        elif isinstance(result, Unavailable):
            raise result
        del self._node_errors[address]
        if isinstance(result, InvalidInput) and result.field == "block_number":
            raise Unavailable(f"the node for {self.chain} answered from before block {block.number}")
        if isinstance(result, FourtellError):
            return ScoreResponse(error=error_message(result))
        if result.evidence.block_number < block.number:
            raise Unavailable(f"the node for {self.chain} answered from before block {block.number}")
        return result

    def _ask(self, request: ScoreRequest) -> ScoreResponse | FourtellError:
        try:
            return self.core().score([Item(request, self.caller)])[0]
        # Anyone can deploy code, so no one contract may be able to stop the watch.
        except Exception as error:
            return as_known(error)
