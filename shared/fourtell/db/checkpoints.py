"""Copies SQLite's write-ahead log into the database, off the callers' path."""

import threading
import time
from contextlib import suppress

from fourtell.db.database import Database
from fourtell.errors import Unavailable

# A commit waits for the disk behind a checkpoint's pages, so they go a few at a time.
_PAUSE_SECONDS = 0.05
_LONG_LOG_PAGES = 12_000


def checkpoint(database: Database) -> None:
    """Copies the log. Writers wait for the end of a long one, which is only reset once all of it is copied."""
    if database.copy_log() > _LONG_LOG_PAGES:
        # Each pass copies what came during the one before, so writers wait for very little.
        database.copy_log()
        with database.exclusive_writer():
            database.copy_log()


def start_checkpoints(database: Database) -> None:
    def follow() -> None:
        while database.committed.wait():
            time.sleep(_PAUSE_SECONDS)
            database.committed.clear()
            # Readiness already reports a store that fails.
            with suppress(Unavailable):
                checkpoint(database)

    if database.is_sqlite:
        threading.Thread(target=follow, name="checkpoints", daemon=True).start()
