"""A lock between the processes of one machine. Locks between replicas are the store's: see `db.database.lock`."""

import fcntl
import io
import os
import threading
from contextlib import AbstractContextManager
from pathlib import Path


def file_lock(path: Path, wait_seconds: float | None = None) -> AbstractContextManager[object]:
    """Takes the lock now, or raises TimeoutError, and frees it at the end of the block or of the process.

    The kernel wakes a waiter as soon as the lock is free. A lock that polls would let a busy holder starve the rest.
    """
    file = io.FileIO(os.open(path, os.O_CREAT | os.O_RDONLY, 0o600))
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        if wait_seconds == 0 or not _is_granted(file, wait_seconds):
            file.close()
            raise TimeoutError(f"another process has held {path} for {wait_seconds:g} s") from None
    return file


def _is_granted(file: io.FileIO, wait_seconds: float | None) -> bool:
    """flock has no time limit, so a thread waits. It closes its copy of the descriptor, which frees a late lock."""
    copy, granted = os.dup(file.fileno()), threading.Event()

    def wait() -> None:
        fcntl.flock(copy, fcntl.LOCK_EX)
        os.close(copy)
        granted.set()

    threading.Thread(target=wait, name="file lock", daemon=True).start()
    return granted.wait(wait_seconds)
