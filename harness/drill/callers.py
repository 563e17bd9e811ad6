"""The drill's load: callers of every signal, behind a load balancer, who record what they were told."""

import asyncio
import itertools
import threading
import time
from collections.abc import Collection
from dataclasses import dataclass

import orjson
import uvloop

from harness.load import Http
from harness.processes import wait_for
from harness.samples import samples

DEADLINE_SECONDS = 2.0
_PAYERS = 16
# Each other signal has one caller, who pauses so that its model leaves the cores to the rest.
_PAUSE_SECONDS = 0.05
_TEXT_STREAK = 5


@dataclass(frozen=True, slots=True)
class Call:
    signal_name: str
    # Empty but for a payment.
    transaction_id: str
    sent: float
    ended: float
    # The HTTP reply's body, which is an error's if there is no `decision_id` in it. None if nothing came.
    reply: dict | None

    @property
    def is_answered(self) -> bool:
        return "decision_id" in (self.reply or {})


def _request(signal_name: str, caller: int, number: int) -> dict:
    if signal_name == "card":
        return {
            "transaction_id": f"{caller}-{number}",
            # Two callers share each card, so that replicas wait for each other's locks.
            "card_id": f"{caller % (_PAYERS // 2)} {number // 2}",
            "amount": 42.5,
            "merchant": f"shop {number % 50}",
        }
    return samples(signal_name)[number % 2]


class Callers:
    """Each takes the gateways in turn, and sends a failed request again."""

    def __init__(self, ports: list[int], signal_names: Collection[str]) -> None:
        self.ports, self._stopping = ports, False
        self.calls: dict[str, list[Call]] = {name: [] for name in signal_names}
        self._thread = threading.Thread(target=lambda: uvloop.run(self._run()))

    def __enter__(self) -> "Callers":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._thread.join()

    @property
    def count(self) -> int:
        return sum(map(len, self.calls.values()))

    def every_call(self) -> list[Call]:
        return list(itertools.chain.from_iterable(self.calls.values()))

    def settle(self, signal_names: Collection[str] | None = None, payments: int = 200) -> None:
        """Waits until each signal has answered several calls in a row, all sent from now on."""
        since = time.monotonic()

        def has_settled(name: str) -> bool:
            streak = payments if name == "card" else _TEXT_STREAK
            latest = self.calls[name][-streak:]
            return len(latest) == streak and all(call.is_answered and call.sent > since for call in latest)

        for name in self.calls if signal_names is None else signal_names:
            wait_for(lambda name=name: has_settled(name), f"{name} to answer", 600)

    async def _run(self) -> None:
        callers = []
        for name in self.calls:
            pools = {port: Http(port, f"/v1/{name}/score", round(DEADLINE_SECONDS * 1000)) for port in self.ports}
            callers += [self._caller(name, number, pools) for number in range(_PAYERS if name == "card" else 1)]
        await asyncio.gather(*callers)

    async def _caller(self, signal_name: str, caller: int, pools: dict[int, Http]) -> None:
        number = attempts = 0
        while not self._stopping:
            request, ports, attempts = _request(signal_name, caller, number), self.ports, attempts + 1
            outcome, sent = asyncio.get_running_loop().create_future(), time.monotonic()
            pools[ports[attempts % len(ports)]].send(
                orjson.dumps(request), lambda _, body, outcome=outcome: outcome.set_result(body)
            )
            await asyncio.wait([outcome], timeout=2 * DEADLINE_SECONDS)
            reply = orjson.loads(outcome.result()) if outcome.done() and outcome.result() else None
            call = Call(signal_name, request.get("transaction_id", ""), sent, time.monotonic(), reply)
            self.calls[signal_name].append(call)
            number += call.is_answered
            await asyncio.sleep(0 if call.is_answered and signal_name == "card" else _PAUSE_SECONDS)
