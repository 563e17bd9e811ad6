"""One payment as it is stored: ids hashed, card numbers masked, names in plain form."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.card_numbers import MASK, mask
from fourtell.errors import InvalidInput
from fourtell_card.features.columns import PaymentColumns, hours, plain, zone_name
from fourtell_card.hashing import HASHED, Hasher
from fourtell_card.inputs.attributes import attribute_key, by_key
from fourtell_card.settings import CardSettings

Attribute = float | bool | str

# Past this, a number has lost its last digits, and with them the check digit that shows a card number.
_EXACT_INTEGERS = 2**53


@dataclass(slots=True)
class Payment:
    key: str
    namespace: str
    fingerprint: str
    card: str
    merchant: str
    merchant_name: str
    category: str
    currency: str
    time_zone: str
    amount: float
    latitude: float | None
    longitude: float | None
    attributes: dict[str, Attribute]
    # Keys of the card's first payment at this merchant and in this category.
    places: tuple[str, str]
    # Both are None for "now" until the card is locked, so that times follow the order of the locks.
    time: Any
    known_time: Any = None
    decision_id: str | None = None
    action: int | None = None

    @property
    def is_refund(self) -> bool:
        return self.amount < 0


def _without_card_number(text: str, card_id: str) -> str:
    """Also hides the payment's own card id, if that is a long number that fails the usual checks."""
    text = text.replace("\0", " ")
    return mask(text.replace(card_id, MASK) if card_id in text and re.fullmatch(r"\d{12,}", card_id) else text)


def safe_attribute(value: Attribute, card_id: str = "") -> Attribute | None:
    """A number that looks like a card's is dropped."""
    if isinstance(value, str):
        return _without_card_number(value, card_id)
    if abs(value) >= 1e11 and value == int(value):
        digits = str(abs(int(value)))
        too_long_to_check = _EXACT_INTEGERS < abs(value) < 1e19 and digits[0] in "23456"
        if too_long_to_check or _without_card_number(digits, card_id) != digits:
            return None
    return value


def read_payment(request: ScoreRequest, hasher: Hasher) -> Payment:
    card_id, merchant = request.card_id.strip(), plain(request.merchant)
    zone = zone_name(request.time_zone) if request.time_zone else ""
    if zone is None:
        raise InvalidInput("is not an IANA time zone, such as Europe/Paris", field="time_zone")
    given: dict[str, Any] = {name: value for name, value in request.attributes.items() if value is not None}
    time = request.time.ToMicroseconds() if request.HasField("time") else None
    place = (request.latitude, request.longitude) if request.HasField("latitude") else (None, None)
    currency, category = request.currency.upper(), plain(request.category)
    content = [card_id, request.amount, currency, time, merchant, category, place, zone, by_key(given)]
    kept = {
        attribute_key(_without_card_number(name, card_id)): safe_attribute(value, card_id)
        for name, value in given.items()
    }
    # A refund belongs to no history.
    card = hasher("card", card_id) if request.amount >= 0 else ""
    return Payment(
        key=hasher("payment", request.transaction_id) or os.urandom(16).hex(),
        namespace=hasher.namespace,
        fingerprint=hasher("content", orjson.dumps(content, option=orjson.OPT_SORT_KEYS).decode()),
        card=card,
        merchant=hasher("merchant", merchant) if request.amount >= 0 else "",
        merchant_name=_without_card_number(merchant, card_id),
        category=_without_card_number(category, card_id),
        currency=currency,
        time_zone=zone,
        amount=request.amount,
        latitude=place[0],
        longitude=place[1],
        attributes={name: value for name, value in kept.items() if value is not None},
        places=(hasher(f"merchant of {card}", card and merchant), hasher(f"category of {card}", card and category)),
        time=time,
    )


def stored_request(request: ScoreRequest, payment: Payment) -> ScoreRequest:
    """The request as it is kept with its decision."""
    card_id = request.card_id.strip()
    kept = ScoreRequest(
        transaction_id=_without_card_number(request.transaction_id, card_id),
        card_id=payment.card and HASHED + payment.card,
        amount=payment.amount,
        currency=payment.currency,
        merchant=_without_card_number(request.merchant, card_id),
        category=_without_card_number(request.category, card_id),
        latitude=payment.latitude,
        longitude=payment.longitude,
        time_zone=payment.time_zone,
        explain=request.explain,
    )
    kept.time.FromMicroseconds(payment.time)
    if payment.attributes:
        kept.attributes.update(payment.attributes)
    return kept


def _texts(values: Iterable[Any]) -> np.ndarray:
    return np.array(list(values), object)


def as_columns(rows: Sequence[Any], settings: CardSettings, currency: str) -> PaymentColumns:
    """`rows` are payments, or rows of their table. Amounts are converted into `currency`."""
    time = np.array([row.time for row in rows], np.int64)
    given = [getattr(row, "attributes", {}) for row in rows]
    return PaymentColumns(
        card=_texts(row.card for row in rows),
        merchant=_texts(row.merchant for row in rows),
        merchant_name=_texts(row.merchant_name for row in rows),
        category=_texts(row.category for row in rows),
        time=time,
        known_time=np.array([row.known_time for row in rows], np.int64),
        amount=np.array([row.amount * settings.rate(row.currency, currency) for row in rows], float),
        latitude=np.array([row.latitude for row in rows], float),
        longitude=np.array([row.longitude for row in rows], float),
        hour=hours(time, [row.time_zone for row in rows]),
        currency=_texts(row.currency or currency for row in rows),
        attributes={name: _texts(each.get(name) for each in given) for name in set().union(*given)},
    )
