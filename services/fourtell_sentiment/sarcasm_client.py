"""Asks the sarcasm service, under each caller's own key, while sentiment's model runs."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import grpc

from fourtell.core import Item
from fourtell.messages import error_message
from fourtell.relay.v1.relay_pb2 import Call, RelayRequest, RelayResponse
from fourtell.relay.v1.relay_pb2_grpc import RelayServiceStub
from fourtell.rpc.channels import open_channel
from fourtell.rpc.relaying import MOST_RELAYED_CALLS
from fourtell.rpc.statuses import from_status
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreRequest, ScoreResponse
from fourtell.settings import Settings
from fourtell.telemetry.stages import stage

# A silent sarcasm service may use up this much of a caller's time, and sentiment still answers.
_MAX_SECONDS, _SHARE_OF_DEADLINE = 5.0, 0.7
# Time for a full batch. One caller's hurry must not cost its batch mates their sarcasm score.
_FAIR_SECONDS = 0.5


class SarcasmClient:
    def __init__(self, settings: Settings) -> None:
        self._stub = RelayServiceStub(open_channel(settings, settings.address_of("sarcasm")))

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
        parts = [
            (key, rows[start : start + MOST_RELAYED_CALLS])
            for key, rows in rows_by_key.items()
            for start in range(0, len(rows), MOST_RELAYED_CALLS)
        ]
        relays = [(rows, self._relay(key, [items[row] for row in rows], seconds)) for key, rows in parts]

        def wait() -> list[ScoreResponse]:
            answers = dict(unasked)
            with stage("sarcasm"):
                for rows, relay in relays:
                    answers.update(zip(rows, _responses(relay, len(rows)), strict=True))
            return [answers[row] for row in range(len(items))]

        return wait

    def _relay(self, key: str, items: Sequence[Item[ScoreRequest]], seconds: float) -> Iterable[RelayResponse]:
        """Each text is a call of its own, so that its decision is in its own caller's trace."""
        calls = [
            Call(request=item.request.SerializeToString(), traceparent=item.caller.traceparent, timeout_seconds=seconds)
            for item in items
        ]
        metadata = (("authorization", f"Bearer {key}"),)
        return self._stub.Relay(RelayRequest(method="Score", calls=calls), timeout=seconds, metadata=metadata)


def _responses(relay: Iterable[RelayResponse], count: int) -> list[ScoreResponse]:
    found, missing = {}, ScoreResponse()
    try:
        for answer in (answer for response in relay for answer in response.answers):
            failed = answer.HasField("error")
            found[answer.position] = (
                ScoreResponse(error=answer.error) if failed else ScoreResponse.FromString(answer.response)
            )
    except grpc.RpcError as failure:
        missing = ScoreResponse(error=error_message(from_status(failure, "sarcasm")))
    return [found.get(position, missing) for position in range(count)]
