"""A fair lock for the writers of one SQLite file. SQLite's own waits by sleeping, so a busy writer starves the rest."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fourtell.telemetry.stages import stage


def _wait_for(descriptor: int, seconds: float) -> None:
    """flock has no time limit, so a thread waits. With a copy of the descriptor, so that giving up frees the lock."""
    copy, granted = os.dup(descriptor), threading.Event()

    def wait() -> None:
        fcntl.flock(copy, fcntl.LOCK_EX)
        os.close(copy)
        granted.set()

    threading.Thread(target=wait, name="writer lock", daemon=True).start()
    if not granted.wait(seconds):
        raise TimeoutError(f"another process has been writing for {seconds:g} s")


@contextmanager
def writer_lock(database: Path | str, seconds: float) -> Iterator[None]:
    descriptor = os.open(f"{database}-turn", os.O_CREAT | os.O_RDONLY, 0o600)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            with stage("sql.lock"):
                _wait_for(descriptor, seconds)
        yield
    finally:
        os.close(descriptor)
