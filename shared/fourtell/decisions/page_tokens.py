"""Page tokens: a position in a list, tied to the query that made the list."""

import hashlib
import re
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import NamedTuple

import orjson

from fourtell.errors import InvalidInput


class Position(NamedTuple):
    """The last row that has been read. An empty id stands before all the rows with that key."""

    # The value that the list is sorted by, such as a time.
    key: float
    decision_id: str = ""


def _digest(query: object) -> str:
    return hashlib.blake2b(repr(query).encode(), digest_size=6).hexdigest()


def write_token(position: Position, query: object) -> str:
    return urlsafe_b64encode(orjson.dumps([*position, _digest(query)])).decode().rstrip("=")


def read_token(token: str, query: object, field: str = "page_token") -> Position | None:
    if not token:
        return None
    try:
        key, decision_id, digest = orjson.loads(urlsafe_b64decode(token + "=="))
        is_valid = type(key) in (int, float) and abs(key) < 2**62 and re.fullmatch("([0-9a-f]{32})?", decision_id)
    except (ValueError, TypeError):
        is_valid = False
    if not is_valid:
        raise InvalidInput("is not a token that Fourtell gave", field=field)
    if digest != _digest(query):
        raise InvalidInput("was given for another signal, namespace, order or set of filters", field=field)
    return Position(key, decision_id)
