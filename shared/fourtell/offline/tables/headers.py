"""Headers: how they are compared, and the zone, currency or unit that one may end in."""

import re

# A row's result carries these over from the input.
ID_COLUMNS = ("id", "transaction_id", "address")
_QUALIFIED = re.compile(r"(.+?)(?:[ _]in)?(?: ?[(\[](?:in )?|[ _](?=[A-Za-z]+$))([^\s()\[\]]+)[)\]]?")


def column_key(name: str) -> str:
    """Headers match whatever their case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name).casefold()


def words_of(header: str) -> list[str]:
    """In lower case. A capital after a small letter begins a word."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).casefold())


def split_qualifier(header: str) -> tuple[str, str]:
    """`Time (UTC)` gives `Time` and `UTC`, and `amount_in_cents` gives `amount` and `cents`."""
    match = _QUALIFIED.fullmatch(header) if len(header) < 200 else None
    return (match[1], match[2]) if match else (header, "")
