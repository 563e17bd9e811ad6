"""What `Database` needs from each kind of database, and what the two kinds share."""

import logging
from contextlib import AbstractContextManager
from typing import Any, Protocol

import orjson
import sqlalchemy as sa

from fourtell.errors import Unavailable

_log = logging.getLogger(__name__)

LOCK_WAIT_SECONDS = 8

# Every table, as this release's code knows it.
metadata = sa.MetaData()

ENGINE_OPTIONS: dict[str, Any] = {
    "hide_parameters": True,
    "json_serializer": lambda value: orjson.dumps(value).decode(),
    "json_deserializer": orjson.loads,
}


class Backend(Protocol):
    """Its transactions raise `Unavailable` for a failure that may pass."""

    engine: sa.Engine

    def reading(self) -> AbstractContextManager[sa.Connection]: ...

    def writing(self) -> AbstractContextManager[sa.Connection]: ...

    def allow_long_transaction(self, connection: sa.Connection) -> None: ...


def driver_error(error: BaseException) -> BaseException:
    """The driver's own error behind an `Unavailable`, or behind one of SQLAlchemy's."""
    if isinstance(error, Unavailable) and error.__cause__:
        error = error.__cause__
    return getattr(error, "orig", None) or error


def store_failed(error: BaseException) -> Unavailable:
    """Logs the cause, which callers are not told."""
    _log.warning("the store failed: %s", str(driver_error(error)).strip())
    return Unavailable("the store is not available")
