"""Takes a chain a block at a time. Every step can fail and be taken again."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from threading import Event
from typing import Any

from fourtell.core import Caller, Item
from fourtell.decisions.feed.delivery import Delivery
from fourtell.errors import FourtellError, InvalidInput, Unavailable, as_known
from fourtell.messages import error_message, to_json
from fourtell.ponzi.v1.ponzi_pb2 import ScoreRequest, ScoreResponse
from fourtell_ponzi.core import PonziCore
from fourtell_ponzi.watch.blocks import Block, Blocks
from fourtell_ponzi.watch.log import Alert, WatchLog, new_id

# Under `fourtell`, whose level the settings choose.
_log = logging.getLogger("fourtell.watch")


@dataclass
class Watcher:
    chain: str
    caller: Caller
    blocks: Blocks
    # Gives the core for the model that is active now.
    core: Callable[[], PonziCore]
    log: WatchLog
    webhook: Delivery | None
    # Is told of every contract and every retraction.
    report: Callable[[dict[str, Any]], None]
    confirmations: int = 0

    def begin(self, from_block: int | None) -> None:
        """The first start sets the place. Later ones resume from it."""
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
        """Undoes a reorganisation, or takes one block. False when there is nothing to do."""
        latest, recent = self.blocks.latest(), self.log.recent_blocks()
        # A node that has fallen behind has not changed its mind about the blocks that it lacks.
        comparable = [(number, hash_) for number, hash_ in recent if number <= latest]
        if comparable and self.blocks.block(comparable[0][0]).hash != comparable[0][1]:
            self._undo(comparable)
            return True
        last, last_hash = recent[0]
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
        where = {"chain": self.chain, "block_number": block.number, "block_hash": block.hash}
        results = []
        for address, cause in causes.items():
            reply = to_json(self._score(address, block))
            kind = {"type": "alert", "id": new_id()} if reply.get("verdict") == "VERDICT_PONZI" else {"type": "scored"}
            results.append(kind | where | {"address": address, "cause": cause, "reply": reply})
        return results

    def _score(self, address: str, block: Block) -> ScoreResponse:
        try:
            (result,) = self.core().score([Item(ScoreRequest(address=address, chain=self.chain), self.caller)])
        # Anyone can deploy code, so no one contract may be able to stop the watch.
        except Exception as error:
            result = as_known(error)
        if isinstance(result, Unavailable):
            raise result
        if isinstance(result, FourtellError):
            return ScoreResponse(error=error_message(result))
        if result.evidence.block_number < block.number:
            raise Unavailable(f"the node for {self.chain} answered from before block {block.number}")
        return result
