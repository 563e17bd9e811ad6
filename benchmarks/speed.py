"""Start-up, memory, and the card signal's speed on files. Run it on an idle machine.

python -m benchmarks.speed start
python -m benchmarks.speed files DATA/card/sparkov_transactions.parquet
"""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import typer

from harness.processes import COMMAND, SIGNAL_NAMES, environment, stack
from harness.samples import samples

app = typer.Typer(add_completion=False)


@app.command()
def start() -> None:
    """Seconds until `up` is ready in a new home, and its processes' memory once all four have answered."""
    for _ in range(3):
        with tempfile.TemporaryDirectory() as home:
            began = time.perf_counter()
            with stack(Path(home)) as up:
                seconds = time.perf_counter() - began
                for signal_name in SIGNAL_NAMES:
                    up.call(f"{signal_name}/score-batch", {"items": samples(signal_name)})
                parent = psutil.Process(up.process.pid)
                memory = [process.memory_full_info() for process in (parent, *parent.children(recursive=True))]
        resident, proportional = (sum(getattr(each, kind) for each in memory) / 1e6 for kind in ("rss", "pss"))
        print(f"ready in {seconds:.1f} s; {resident:.0f} MB resident, {proportional:.0f} MB counting shared pages once")


def measured(name: str, home: Path, *arguments: object) -> None:
    began = time.perf_counter()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], env=environment(home), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{name} failed")
    print(f"{name}: {time.perf_counter() - began:.0f} s, CPU {usage.ru_utime:.0f} s, {usage.ru_maxrss / 1e6:.2f} GB")


@app.command()
def files(payments: Path) -> None:
    """Train on a whole file, and score it with the starter."""
    with tempfile.TemporaryDirectory() as scratch:
        measured("train", Path(scratch), "train", "card", payments, "--out", Path(scratch, "model"))
        measured("score", Path(scratch), "score", "card", payments, "--format=jsonl")


if __name__ == "__main__":
    app()
