"""Runs cases in turns, and reports their speed, CPU and memory."""

import itertools
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import psutil
import uvloop

from harness.load import Grpc, Http, closed_loop, fixed_rate

_CALLERS, _MOST_PER_SECOND = 32, 10_000


@dataclass(frozen=True)
class Case:
    name: str
    processes: list[int]
    # Takes a timeout in milliseconds, or nothing.
    target: Callable[..., Grpc | Http]
    # Gives at least so many bodies.
    bodies: Callable[[int], Iterator[bytes]]
    # Calls a second on a timetable. Without it, `callers` send as fast as they are answered.
    rate: float = 0
    callers: int = _CALLERS
    items: int = 1
    check: Callable[[bytes], bool] = bool
    # The names of the cases that it is compared with.
    against: tuple[str, ...] = ()

    def enough_bodies(self, seconds: float) -> Iterator[bytes]:
        return self.bodies(round(seconds * (self.rate or _MOST_PER_SECOND / self.items)) + 8 * self.callers)


def _tree(ids: list[int]) -> list[psutil.Process]:
    return [each for parent in map(psutil.Process, ids) for each in (parent, *parent.children(recursive=True))]


def megabytes(ids: list[int]) -> float:
    return sum(each.memory_info().rss for each in _tree(ids)) / 1e6


def _measure(case: Case, seconds: float) -> dict[str, float]:
    bodies, tree = (
        case.enough_bodies(seconds),
        _tree(case.processes),
    )
    before = sum(sum(each.cpu_times()[:2]) for each in tree)
    run = uvloop.run(
        fixed_rate(case.target(), bodies, case.rate, seconds)
        if case.rate
        else closed_loop(case.target(), bodies, case.callers, seconds)
    )
    if run.failed or not case.check(run.last_reply):
        raise SystemExit(f"{case.name}: {run.failed} calls failed, and the last reply was {run.last_reply[:300]!r}")
    cpu = sum(sum(each.cpu_times()[:2]) for each in tree) - before
    return {
        "items/s": run.rate * case.items,
        "CPU ms/item": cpu * 1e3 / len(run.latencies) / case.items,
        "p50 ms": run.milliseconds(50),
        "p99 ms": run.milliseconds(99),
        "MB": megabytes(case.processes),
    }


def compare(cases: list[Case], runs: int, seconds: float) -> None:
    """Prints each figure's median, and its range. A ratio is taken within each run."""
    found: dict[str, list[dict[str, float]]] = defaultdict(list)
    for case in cases:
        _measure(case, 0.3)
    for _, case in itertools.product(range(runs), cases):
        found[case.name].append(_measure(case, seconds))
    for case in cases:
        results, figure = found[case.name], "p50 ms" if case.rate else "items/s"
        columns = {key: [each[key] for each in results] for key in results[0]}
        for other in filter(found.get, case.against):
            pairs = zip(results, found[other], strict=True)
            columns[f"{figure} against '{other}':"] = [ours[figure] / theirs[figure] for ours, theirs in pairs]
        print(
            f"{case.name}\n   "
            + "; ".join(
                f"{key} {statistics.median(each):.4g} ({min(each):.4g} to {max(each):.4g})"
                for key, each in columns.items()
            ),
            flush=True,
        )
