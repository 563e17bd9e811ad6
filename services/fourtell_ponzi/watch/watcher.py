"""Processes a chain one block at a time. Every step can be retried after a failure."""

import logging
from collections import Counter
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field
from threading import Event
from typing import Any

from fourtell.core import Caller, Item
from fourtell.decisions.feed.delivery import Delivery
from fourtell.decisions.feed.outbox import ALERT
from fourtell.errors import FourtellError, InvalidInput, Unavailable, as_known
from fourtell.messages import error_message, to_json
from fourtell.ponzi.v1.ponzi_pb2 import VERDICT_PONZI, ScoreRequest, ScoreResponse
from fourtell_ponzi.chain.view import CallError, NodeError
from fourtell_ponzi.core import PonziCore
from fourtell_ponzi.watch.blocks import Block, Blocks
from fourtell_ponzi.watch.log import Alert, WatchLog, new_id

# Under `fourtell`, whose level the settings choose.
_log = logging.getLogger("fourtell.watch")
_MAX_CALL_ERRORS = 10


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
    _call_errors: Counter[str] = field(default_factory=Counter)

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
            block = self.blocks.block(last)
            results = [self._result(address, "analyst_verdict", block) for address in addresses]
            for alert in self.log.finish_rescans(addresses, [each for each in results if each["type"] == ALERT]):
                self.report(alert)
            return True
        if last >= latest - self.confirmations:
            return False
        block = self.blocks.block(last + 1)
        if block.parent_hash != last_hash:
            return False
        results = self._scan(block)
        found = [result for result in results if result["type"] == ALERT]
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
        touched = self.blocks.touched_in(block)
        causes = dict.fromkeys(touched.created, "created")
        for upgraded in self.blocks.upgraded_in(block, self.log.lookups_in(sorted(touched.called))):
            for address in (upgraded, *self.log.proxies_behind(upgraded)):
                causes.setdefault(address, "upgraded")
        return [self._result(each, cause, block, touched.created.get(each, "")) for each, cause in causes.items()]

    def _result(self, address: str, cause: str, block: Block, deployer: str = "") -> Alert:
        response = self._score(ScoreRequest(address=address, chain=self.chain, deployer=deployer), block)
        kind = {"type": ALERT, "id": new_id()} if response.verdict == VERDICT_PONZI else {"type": "scored"}
        where = {"chain": self.chain, "block_number": block.number, "block_hash": block.hash, "address": address}
        return kind | where | {"cause": cause, "reply": to_json(response)}

    def _score(self, at_head: ScoreRequest, block: Block) -> ScoreResponse:
        """As the contract stood at this block, or as it stands now if the node has pruned that state."""
        at_block, address = copy(at_head), at_head.address
        at_block.block_number = block.number
        # The block is asked for twice, since the first error may be a passing one.
        for request in (at_block, at_block, at_head):
            if not isinstance(result := self._ask(request), NodeError):
                break
        if isinstance(result, Unavailable):
            # A contract can make every call to it fail, and must not be able to stop the watch that way.
            self._call_errors[address] += isinstance(result, CallError)
            if self._call_errors[address] < _MAX_CALL_ERRORS:
                raise result
        del self._call_errors[address]
        if isinstance(result, ScoreResponse) and result.evidence.block_number >= block.number:
            return result
        if isinstance(result, FourtellError) and result.field != "block_number":
            return ScoreResponse(error=error_message(result))
        raise Unavailable(f"the node for {self.chain} answered from before block {block.number}")

    def _ask(self, request: ScoreRequest) -> ScoreResponse | FourtellError:
        try:
            return self.core().score([Item(request, self.caller)])[0]
        # Anyone can deploy code, so no one contract may be able to stop the watch.
        except Exception as error:
            return as_known(error)
