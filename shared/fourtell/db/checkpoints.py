"""Copies SQLite's write-ahead log into the database, off the callers' path."""

import threading
import time
from contextlib import suppress

from fourtell.db.database import Database
from fourtell.db.sqlite import Sqlite
from fourtell.errors import Unavailable

# A commit waits for the disk behind a checkpoint's pages, so they go a few at a time.
_PAUSE_SECONDS = 0.05
_LONG_LOG_PAGES = 12_000


def checkpoint(store: Sqlite) -> None:
    """Copies the log. Writers wait for the end of a long one, which is only reset once all of it is copied."""
    if store.copy_log() > _LONG_LOG_PAGES:
        # Each pass copies what came during the one before, so writers wait for very little.
        store.copy_log()
        with store.exclusive_writer():
            store.copy_log()


def _follow(store: Sqlite) -> None:
    while store.committed.wait():
        time.sleep(_PAUSE_SECONDS)
        store.committed.clear()
        # Readiness already reports a store that fails.
        with suppress(Unavailable):
            checkpoint(store)


def start_checkpoints(database: Database) -> None:
    if database.as_sqlite:
        threading.Thread(target=_follow, args=[database.as_sqlite], name="checkpoints", daemon=True).start()
