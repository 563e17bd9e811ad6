"""Asks the sarcasm service, under each caller's own key, while sentiment's model runs."""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import grpc

from fourtell.contract import ITEM_TRACES_KEY
from fourtell.core import Item
from fourtell.messages import error_message
from fourtell.rpc.channels import open_channel
from fourtell.rpc.statuses import from_status
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreBatchRequest, ScoreRequest, ScoreResponse
from fourtell.sarcasm.v1.sarcasm_pb2_grpc import SarcasmServiceStub
from fourtell.settings import Settings
from fourtell.telemetry.tracing import outgoing

# A silent sarcasm service may use up this much of a caller's time, and sentiment still answers.
_MAX_SECONDS, _SHARE_OF_DEADLINE = 5.0, 0.7
# Time for a full batch. One caller's hurry must not cost its batch mates their sarcasm score.
_FAIR_SECONDS = 0.5


class SarcasmClient:
    def __init__(self, settings: Settings) -> None:
        self._stub = SarcasmServiceStub(open_channel(settings, settings.address_of("sarcasm")))

    def ask(self, items: Sequence[Item[ScoreRequest]]) -> Callable[[], list[ScoreResponse]]:
        rows_by_key = defaultdict(list)
        for row, item in enumerate(items):
            rows_by_key[item.caller.key].append(row)
        shares = [(item.caller.deadline - time.monotonic()) * _SHARE_OF_DEADLINE for item in items]
        seconds = min(_MAX_SECONDS, max(min(shares), min(max(shares), _FAIR_SECONDS)))
        # The command line, working on the store, has no key to ask with.
        unasked = dict.fromkeys(
            rows_by_key.pop("", ()), ScoreResponse(not_assessed="the sarcasm service was not asked")
        )
        calls: list[tuple[list[int], Any]] = []
        for key, rows in rows_by_key.items():
            # Each sarcasm decision belongs to its own caller's trace, whoever else is in the batch.
            traces = (ITEM_TRACES_KEY, "".join(items[row].caller.trace_id for row in rows))
            call = self._stub.ScoreBatch.future(
                ScoreBatchRequest(items=[items[row].request for row in rows]),
                timeout=seconds,
                metadata=(("authorization", f"Bearer {key}"), traces, *outgoing().items()),
            )
            calls.append((rows, call))

        def wait() -> list[ScoreResponse]:
            answers = dict(unasked)
            for rows, call in calls:
                try:
                    answers.update(zip(rows, call.result().results, strict=True))
                except grpc.RpcError as failure:
                    failed = ScoreResponse(error=error_message(from_status(failure, "sarcasm")))
                    answers.update(dict.fromkeys(rows, failed))
            return [answers[row] for row in range(len(items))]

        return wait
