"""The two drills. Each gives a report for every fault, and then the audit."""

import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from harness.drill.audit import NEVER, audit
from harness.drill.callers import Call, Callers
from harness.drill.deployment import Deployment, gateway
from harness.drill.faults import Fault, Faults
from harness.processes import SIGNAL_NAMES, free_port, is_serving, service, wait_for

RESUME_SECONDS = 15
_SIGNS_OF_SLOWNESS = ("DEADLINE_EXCEEDED", "OVERLOADED")


def _reason(call: Call) -> str:
    return (call.reply or {}).get("reason", "no reply")


def _report(fault_name: str, callers: Callers, began: float, expected: Mapping[str, float]) -> dict:
    """`expected` is when each signal should have been back. It has resumed when its last failed call has ended."""
    calls = [call for call in callers.every_call() if call.ended > began]
    failures = [call for call in calls if not call.is_answered]
    return {
        "fault": fault_name,
        "calls": len(calls),
        "failed": dict(Counter(call.signal_name for call in failures)),
        "reasons": dict(Counter(map(_reason, failures))),
        "messages": sorted({call.reply["detail"] for call in failures if call.reply}),
        # The failures that a slow machine cannot explain.
        "errors": dict(Counter(call.signal_name for call in failures if _reason(call) not in _SIGNS_OF_SLOWNESS)),
        "resumed_after": round(max([0, *(call.ended - expected[call.signal_name] for call in failures)]), 1),
    }


def _suffer(fault: Fault, deployment: Deployment, callers: Callers, hold_seconds: float) -> dict:
    began = time.monotonic()
    with fault.cause() as remedied:
        callers.settle(fault.served)
        # Callers would not notice a replica that never came back, if another took its calls.
        ready = deployment.wait_until_ready() if remedied else 0
        time.sleep(hold_seconds)
    ended = time.monotonic()
    ready = ready if remedied else deployment.wait_until_ready()
    callers.settle()
    expected = {name: (remedied or began) if name in fault.served else ended for name in SIGNAL_NAMES}
    report = _report(fault.name, callers, began, expected)
    return report | {
        "all_ready_after": round(max(0, ready - (remedied or ended)), 1),
        "needless_errors": sum(report["errors"].get(name, 0) for name in fault.unharmed),
        "failed_needlessly": sum(report["failed"].get(name, 0) for name in fault.unharmed),
    }


def on_postgresql(home: Path, calls: int, hold_seconds: float, replicas: int) -> Iterator[dict]:
    with ExitStack() as stack:
        deployment = Deployment(stack, home, replicas)
        # Triton 2.51 has crashed during these faults, and the drill is not a test of Triton.
        with (
            deployment.triton.supervised(),
            Callers([each.port for each in deployment.gateways], SIGNAL_NAMES) as callers,
        ):
            faults = Faults(deployment, callers, hold_seconds).in_order()
            for number, fault in enumerate(faults, 1):
                share = calls * number // (len(faults) + 1)
                wait_for(lambda share=share: callers.count >= share, "the calls before the next fault", 3600)
                callers.settle()
                yield _suffer(fault, deployment, callers, hold_seconds)
            wait_for(lambda: callers.count >= calls, "the rest of the calls", 3600)
        yield audit(callers.every_call(), deployment.url)


def on_a_full_disk(home: Path) -> Iterator[dict]:
    (disk := home / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=128m", "drill", disk], check=True, capture_output=True)
    with ExitStack() as stack:
        stack.callback(subprocess.run, ["umount", "--lazy", disk], check=True)
        card = stack.enter_context(service("card", home, FOURTELL_DATABASE_URL=(url := f"sqlite:///{disk}/store.db")))
        stack.enter_context(gateway(home, {"card": [card.port]}, port := free_port()))
        with Callers([port], ["card"]) as callers:
            callers.settle()
            began = time.monotonic()
            with suppress(OSError), (disk / "ballast").open("wb", buffering=0) as ballast:
                while True:
                    ballast.write(bytes(2**20))
            wait_for(lambda: not any(call.is_answered for call in callers.calls["card"][-50:]), "the store to fill")
            (disk / "ballast").unlink()
            emptied = time.monotonic()
            callers.settle()
            wait_for(lambda: is_serving(card.port), "readiness")
            yield _report("disk full under SQLite", callers, began, {"card": emptied})
        yield audit(callers.every_call(), url)


def shortcomings(report: dict) -> list[str]:
    limits = dict.fromkeys((*NEVER, "failed_needlessly"), 0)
    limits |= dict.fromkeys(("resumed_after", "all_ready_after"), RESUME_SECONDS)
    where = report.get("fault", "the audit")
    return [f"FAILED in {where}: {name} is {report[name]}" for name in limits if report.get(name, 0) > limits[name]]
