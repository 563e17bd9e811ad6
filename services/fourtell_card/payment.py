"""One payment: what the rules and the model see of it, and the redacted copy that is stored."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.errors import InvalidInput
from fourtell_card.features.columns import NOT_A_ZONE, PaymentColumns, hours, is_offset, plain, zone_name
from fourtell_card.hashing import HASHED, Hasher
from fourtell_card.inputs.attributes import attribute_key, by_key
from fourtell_card.redaction import Attribute, Redactor, without_secret
from fourtell_card.settings import CardSettings


@dataclass(slots=True)
class Redacted:
    """A payment's free text, with a token in place of each card number. Only this form is stored."""

    transaction_id: str
    merchant: str
    category: str
    attributes: dict[str, Attribute]


@dataclass(slots=True)
class Payment:
    # The keyed hash of the transaction id.
    key: str
    namespace: str
    # The keyed hash of the content, which tells a repeat from a reused id.
    fingerprint: str
    # Keyed hashes.
    card: str
    merchant: str
    # As sent, in lower case.
    merchant_name: str
    category: str
    currency: str
    time_zone: str
    amount: float
    latitude: float | None
    longitude: float | None
    attributes: dict[str, Attribute]
    redacted: Redacted
    # The keys under which the card's first payment at this merchant, and in this category, are stored.
    places: tuple[str, str]
    # Both are None for "now" until the card is locked, so that times follow the order of the locks.
    time: Any
    known_time: Any = None
    decision_id: str | None = None
    action: int | None = None
    # For a refund, which joins no history and so has no `card`: the card to erase it with.
    refunded_card: str | None = None

    @property
    def is_refund(self) -> bool:
        return self.amount < 0


def read_payment(request: ScoreRequest, hasher: Hasher) -> Payment:
    card_id, merchant = request.card_id.strip(), plain(request.merchant)
    zone = zone_name(request.time_zone) if request.time_zone else ""
    if zone is None:
        raise InvalidInput(NOT_A_ZONE, field="time_zone")
    sent: Iterable[tuple[str, Any]] = request.attributes.items()
    given = {name: without_secret(name, value) for name, value in sent if value is not None}
    time = request.time.ToMicroseconds() if request.HasField("time") else None
    place = (request.latitude, request.longitude) if request.HasField("latitude") else (None, None)
    currency, category = request.currency.upper(), plain(request.category)
    # One instant is the same content whichever offset it is written with.
    named_zone = "" if is_offset(zone) else zone
    content = [card_id, request.amount, currency, time, merchant, category, place, named_zone, by_key(given)]
    redactor = Redactor(hasher, card_id)
    attributes = {attribute_key(redactor.text(name)): value for name, value in given.items()}
    hashed_card = hasher("card", card_id)
    card = hashed_card if request.amount >= 0 else ""
    return Payment(
        key=hasher("payment", request.transaction_id) or os.urandom(16).hex(),
        namespace=hasher.namespace,
        fingerprint=hasher("content", orjson.dumps(content, option=orjson.OPT_SORT_KEYS).decode()),
        card=card,
        merchant=hasher("merchant", merchant) if request.amount >= 0 else "",
        merchant_name=merchant,
        category=category,
        currency=currency,
        time_zone=zone,
        amount=request.amount,
        latitude=place[0],
        longitude=place[1],
        attributes=attributes,
        redacted=Redacted(
            redactor.text(request.transaction_id),
            redactor.text(request.merchant),
            redactor.text(request.category),
            {name: redactor.attribute(value) for name, value in attributes.items()},
        ),
        places=(hasher(f"merchant of {card}", card and merchant), hasher(f"category of {card}", card and category)),
        time=time,
        refunded_card=hashed_card if request.amount < 0 else None,
    )


def stored_request(request: ScoreRequest, payment: Payment) -> ScoreRequest:
    """The request as it is kept with its decision."""
    card = payment.card or payment.refunded_card
    kept = ScoreRequest(
        transaction_id=payment.redacted.transaction_id,
        card_id=HASHED + card if card else "",
        amount=payment.amount,
        currency=payment.currency,
        merchant=payment.redacted.merchant,
        category=payment.redacted.category,
        latitude=payment.latitude,
        longitude=payment.longitude,
        time_zone=payment.time_zone,
        explain=request.explain,
    )
    kept.time.FromMicroseconds(payment.time)
    if payment.attributes:
        kept.attributes.update(payment.redacted.attributes)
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
