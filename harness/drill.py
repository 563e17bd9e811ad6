"""Kills and freezes each part in turn under load, and then checks the books: python -m harness.drill

Two gateways, two card replicas, Triton and PostgreSQL, all on loopback. Filling a tmpfs needs root.
"""

import asyncio
import signal
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx
import orjson
import psutil
import typer
import uvloop

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.db.database import Database
from harness.load import Http
from harness.postgres import running_postgres
from harness.processes import free_port, is_serving, service, wait_for
from harness.triton import running_triton

DEADLINE_SECONDS, _CALLERS = 2.0, 16


@dataclass(frozen=True)
class Call:
    transaction_id: str
    sent: float
    ended: float
    # None if it was not answered.
    reply: dict | None
    # Whether the gateway said anything, an error included.
    heard: bool


class Load:
    """Callers behind a load balancer: each takes the gateways in turn, and sends a failed payment again."""

    def __init__(self, ports: list[int]) -> None:
        self.ports, self.calls, self._stopping = ports, [], False
        self._thread = threading.Thread(target=lambda: uvloop.run(self._run()))

    def __enter__(self) -> "Load":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping = True
        self._thread.join()

    async def _run(self) -> None:
        pools = {port: Http(port, "/v1/card/score", round(DEADLINE_SECONDS * 1000)) for port in self.ports}
        await asyncio.gather(*(self._caller(number, pools) for number in range(_CALLERS)))

    async def _caller(self, caller: int, pools: dict[int, Http]) -> None:
        number = attempts = 0
        while not self._stopping:
            payment = {
                "transaction_id": f"{caller}-{number}",
                "card_id": f"{caller % 8} {number // 2}",
                "amount": 42.5,
                "merchant": f"shop {number % 50}",
            }
            ports, attempts = self.ports, attempts + 1
            outcome, sent = asyncio.get_running_loop().create_future(), time.monotonic()
            pools[ports[attempts % len(ports)]].send(
                orjson.dumps(payment), lambda *result, outcome=outcome: outcome.set_result(result)
            )
            await asyncio.wait([outcome], timeout=2 * DEADLINE_SECONDS)
            answered, body = outcome.result() if outcome.done() else (False, b"")
            self.calls.append(
                Call(
                    payment["transaction_id"],
                    sent,
                    time.monotonic(),
                    orjson.loads(body) if answered else None,
                    bool(body),
                )
            )
            number += answered
            await asyncio.sleep(0 if answered else 0.05)

    def settle(self, calls: int) -> None:
        """Until so many calls in a row, all sent from now on, have been answered."""
        since = time.monotonic()
        wait_for(
            lambda: (
                len(latest := self.calls[-calls:]) == calls and all(each.reply and each.sent > since for each in latest)
            ),
            "calls to be answered",
            180,
        )


class Part:
    """A process that can be started again on its port."""

    def __init__(self, stack: ExitStack, start: Callable, port: int) -> None:
        self._stack, self._start, self.port = stack, start, port
        self.start()

    def start(self) -> None:
        self._stack.enter_context(self._start(self.port))

    def processes(self) -> list[psutil.Process]:
        mine = [child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE]
        (parent,) = [child for child in mine if any(word.endswith(f"port={self.port}") for word in child.cmdline())]
        return [parent, *parent.children(recursive=True)]

    def stop(self, number: int) -> None:
        (parent, *_) = processes = self.processes()
        _signal(processes, number)
        wait_for(lambda: parent.status() == psutil.STATUS_ZOMBIE, "it to end")


def _signal(processes: list[psutil.Process], number: int) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(number)


@contextmanager
def _frozen(processes: list[psutil.Process]) -> Iterator[None]:
    _signal(processes, signal.SIGSTOP)
    try:
        yield
    finally:
        _signal(processes, signal.SIGCONT)


@contextmanager
def _killed(part) -> Iterator[None]:
    part.stop(signal.SIGKILL)
    yield
    part.start()


@contextmanager
def _gateway(home: Path, port: int, cards: list[int]) -> Iterator[None]:
    others = {f"FOURTELL_{name}_ADDRESS": f"127.0.0.1:{free_port()}" for name in ("PONZI", "SENTIMENT", "SARCASM")}
    address = "ipv4:" + ",".join(f"127.0.0.1:{each}" for each in cards)
    with service(
        "gateway", home, port=port, ready=False, FOURTELL_CARD_ADDRESS=address, FOURTELL_DRAIN_SECONDS=0.5, **others
    ):
        wait_for(
            lambda: httpx.get(f"http://127.0.0.1:{port}/readyz", trust_env=False, timeout=60).json()["services"][
                "card"
            ],
            "the gateway",
        )
        yield


def _summary(name: str, load: Load, began: float, since: float) -> dict:
    """Service has resumed with the last failure. `since` is the fault, or for a part with no stand-in, its repair."""
    calls = [each for each in load.calls if each.ended > began]
    failures = [each.ended for each in calls if not each.reply]
    return {
        "fault": name,
        "calls": len(calls),
        "failed": len(failures),
        "resumed_after": round(max([since, *failures]) - since, 1),
    }


def _audit(load: Load, url: str) -> dict:
    database = Database(url)
    with database.reading() as connection:
        rows = connection.exec_driver_sql("SELECT decision_id, request FROM decisions").all()
        payments = connection.exec_driver_sql("SELECT count(*) FROM feature_events WHERE source = 'card'").scalar()
    database.engine.dispose()
    stored = Counter((ScoreRequest.FromString(request).transaction_id, decision_id) for decision_id, request in rows)
    answered = [each for each in load.calls if each.reply]
    return {
        "calls": len(load.calls),
        "acknowledged_but_not_stored": sum(
            stored[each.transaction_id, each.reply["decision_id"]] != 1 for each in answered
        ),
        "stored_twice": max(len(rows), payments) - len({transaction_id for transaction_id, _ in stored}),
        "approved_unscored": sum(
            each.reply.get("action") == "ACTION_APPROVE" and "fraud_probability" not in each.reply for each in answered
        ),
        "longest_call": round(max(each.ended - each.sent for each in load.calls if each.heard), 2),
        "by_fallback": sum("fallback" in each.reply for each in answered),
    }


def on_postgresql(home: Path, calls: int, hold_seconds: float) -> Iterator[dict]:
    with ExitStack() as stack:
        postgres = stack.enter_context(running_postgres())
        triton = Part(stack, lambda port: running_triton(home, port), free_port())
        settings = {
            "FOURTELL_DATABASE_URL": postgres.new_database(),
            "FOURTELL_TRITON_URL": f"127.0.0.1:{triton.port}",
            "FOURTELL_DRAIN_SECONDS": 0.5,
        }
        cards = [Part(stack, lambda port: service("card", home, port=port, **settings), free_port()) for _ in range(2)]
        gateways = [
            Part(stack, lambda port: _gateway(home, port, [each.port for each in cards]), free_port()) for _ in range(2)
        ]

        @contextmanager
        def crashed_postgres() -> Iterator[None]:
            postgres.crash()
            yield
            postgres.start()

        @contextmanager
        def rolling_restart() -> Iterator[None]:
            every = load.ports
            for part in (*cards, *gateways):
                # As Kubernetes takes a pod out of its Service while it drains.
                load.ports = [port for port in every if port != part.port]
                part.stop(signal.SIGTERM)
                part.start()
                load.ports = every
                # A gateway tries a lost replica again each second.
                time.sleep(1.5)
            yield

        # Each with whether service should go on while it lasts.
        faults = {
            "rolling restart": (rolling_restart, True),
            "replica killed": (lambda: _killed(cards[0]), True),
            "replica frozen": (lambda: _frozen(cards[1].processes()), True),
            "Triton killed": (lambda: _killed(triton), True),
            "Triton frozen": (lambda: _frozen(triton.processes()), True),
            "gateway killed": (lambda: _killed(gateways[0]), False),
            "gateway frozen": (lambda: _frozen(gateways[1].processes()), False),
            "PostgreSQL killed": (crashed_postgres, False),
            "PostgreSQL frozen": (lambda: _frozen(postgres.processes()), False),
        }
        with Load([each.port for each in gateways]) as load:
            for name, (fault, has_stand_in) in faults.items():
                load.settle(max(200, calls // len(faults) // 2))
                if name == "Triton frozen":
                    wait_for(
                        lambda: not any("fallback" in (each.reply or {}) for each in load.calls[-100:]),
                        "Triton to be in use",
                    )
                began = time.monotonic()
                with fault():
                    load.settle(200) if has_stand_in else time.sleep(hold_seconds)
                since = began if has_stand_in else time.monotonic()
                load.settle(200)
                yield _summary(name, load, began, since)
            wait_for(lambda: len(load.calls) >= calls, "the rest of the calls", 3600)
        yield _audit(load, settings["FOURTELL_DATABASE_URL"])


def on_a_full_disk(home: Path) -> Iterator[dict]:
    (disk := home / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "drill", disk], check=True, capture_output=True)
    with ExitStack() as stack:
        stack.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
        card = stack.enter_context(service("card", home, FOURTELL_DATABASE_URL=(url := f"sqlite:///{disk}/store.db")))
        stack.enter_context(_gateway(home, port := free_port(), [card.port]))
        with Load([port]) as load:
            load.settle(200)
            began = time.monotonic()
            with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as ballast:
                while True:
                    ballast.write(bytes(2**20))
            wait_for(lambda: not any(each.reply for each in load.calls[-50:]), "the store to fill")
            (disk / "ballast").unlink()
            since = time.monotonic()
            load.settle(200)
            wait_for(lambda: is_serving(card.port), "readiness")
            yield _summary("disk full under SQLite", load, began, since)
        yield _audit(load, url)


def main(calls: int = 100_000, hold_seconds: float = 6.0) -> None:
    for drill in (lambda home: on_postgresql(home, calls, hold_seconds), on_a_full_disk):
        with tempfile.TemporaryDirectory() as home:
            for line in drill(Path(home)):
                print(line, flush=True)


if __name__ == "__main__":
    typer.run(main)
