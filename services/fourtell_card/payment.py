"""One payment: what the rules and the model see of it, and the redacted copy that is stored."""

import random
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.conditions.values import ATTRIBUTE, attribute_key, plain
from fourtell.errors import InvalidInput
from fourtell.feature_store.events import entity_columns
from fourtell.messages import optional_time
from fourtell_card.entities import LINKING_FIELDS, OWN_ENTITY, RESERVED_KINDS, entity_key
from fourtell_card.features.columns import NOT_A_ZONE, PaymentColumns, hours, is_offset, zone_name
from fourtell_card.hashing import HASHED, Hasher, hex_of, key_from_hex
from fourtell_card.redaction import Attribute, Redactor, without_secret

_random_keys = random.SystemRandom()


@dataclass(slots=True)
class Redacted:
    """A payment's free text, with a token in place of each card number. Only this form is stored."""

    transaction_id: str
    # The card's whole keyed hash, as callers see it.
    card_id: str
    merchant: str
    category: str
    attributes: dict[str, Attribute]


@dataclass(slots=True)
class Payment:
    # The key of the transaction id.
    key: int
    namespace: str
    # A keyed hash of the content, which tells a repeat from a reused id.
    fingerprint: str
    # Keys by kind.
    entities: dict[str, int]
    # The ids other than the card's and the merchant's, as sent, by field. They are for rules, and never stored.
    ids: dict[str, str]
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
    # Both are None for "now" until its entities are locked, so that times follow the order of the locks.
    time: Any
    known_time: Any = None

    @property
    def is_refund(self) -> bool:
        return self.amount < 0


def _other_entities(request: ScoreRequest, hasher: Hasher) -> tuple[dict[str, int], dict[str, str]]:
    keys, ids = {}, {}
    named = [(kind, field, text) for field, kind in LINKING_FIELDS.items() if (text := getattr(request, field))]
    for kind, text in request.entities.items():
        if kind in RESERVED_KINDS:
            raise InvalidInput(f"`{kind}` is not yours to use as a kind of entity", field="entities")
        named.append((kind, OWN_ENTITY + kind, text))
    for kind, field, text in named:
        if key := entity_key(hasher, kind, text):
            keys[kind], ids[field] = key, text
    return keys, ids


def read_payment(request: ScoreRequest, hasher: Hasher) -> Payment:
    card_id, merchant = request.card_id.strip(), plain(request.merchant)
    zone = zone_name(request.time_zone) if request.time_zone else ""
    if zone is None:
        raise InvalidInput(NOT_A_ZONE, field="time_zone")
    sent: Iterable[tuple[str, Any]] = request.attributes.items() if request.HasField("attributes") else ()
    given = {name: without_secret(name, value) for name, value in sent if value is not None}
    time = optional_time(request, "time")
    place = (request.latitude, request.longitude) if request.HasField("latitude") else (None, None)
    currency, category = request.currency.upper(), plain(request.category)
    entities, ids = _other_entities(request, hasher)
    # Stored fingerprints depend on this list. One instant is the same whichever offset it is written with.
    content = [card_id, request.amount, currency, time, merchant, category, place, "" if is_offset(zone) else zone]
    content += [{attribute_key(name): value for name, value in given.items()}, *([entities] if entities else ())]
    fingerprint = hasher("content", orjson.dumps(content, option=orjson.OPT_SORT_KEYS).decode())[:16]
    if card := hasher("card", card_id):
        entities["card"] = key_from_hex(card)
    if merchant:
        entities["merchant"] = hasher.merchant_key(merchant)
    redactor = Redactor(hasher, card_id)
    attributes = {attribute_key(redactor.text(name)): value for name, value in given.items()}
    return Payment(
        key=hasher.key("payment", request.transaction_id) or _random_keys.getrandbits(63),
        namespace=hasher.namespace,
        fingerprint=fingerprint,
        entities=entities,
        ids=ids,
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
            card and HASHED + card,
            redactor.text(request.merchant),
            redactor.text(request.category),
            {name: redactor.attribute(value) for name, value in attributes.items()},
        ),
        time=time,
    )


def stored_request(request: ScoreRequest, payment: Payment) -> ScoreRequest:
    """The request as it is kept with its decision."""
    kept = ScoreRequest(
        transaction_id=payment.redacted.transaction_id,
        card_id=payment.redacted.card_id,
        amount=payment.amount,
        currency=payment.currency,
        merchant=payment.redacted.merchant,
        category=payment.redacted.category,
        latitude=payment.latitude,
        longitude=payment.longitude,
        time_zone=payment.time_zone,
        explain=request.explain,
    )
    kept.time.seconds, microseconds = divmod(payment.time, 1_000_000)
    kept.time.nanos = microseconds * 1000
    for field in payment.ids:
        if kind := LINKING_FIELDS.get(field):
            setattr(kept, field, HASHED + hex_of(payment.entities[kind]))
        else:
            kind = field.removeprefix(OWN_ENTITY)
            kept.entities[kind] = HASHED + hex_of(payment.entities[kind])
    if payment.attributes:
        kept.attributes.update(payment.redacted.attributes)
    return kept


def _objects(values: Iterable[Any]) -> np.ndarray:
    return np.array(list(values), object)


def as_columns(
    payments: Sequence[Payment], rate_of: Callable[[Payment], float], currency: str, wanted: Collection[str] = ()
) -> PaymentColumns:
    """Amounts are converted into `currency`. Only the `wanted` attributes and ids get a column."""
    time = np.array([payment.time for payment in payments], np.int64)
    attributes = [name.removeprefix(ATTRIBUTE) for name in wanted if name.startswith(ATTRIBUTE)]
    ids = [name for name in wanted if name in LINKING_FIELDS or name.startswith(OWN_ENTITY)]
    return PaymentColumns(
        merchant_name=_objects(payment.merchant_name for payment in payments),
        category=_objects(payment.category for payment in payments),
        time=time,
        known_time=np.array([payment.known_time for payment in payments], np.int64),
        amount=np.array([payment.amount * rate_of(payment) for payment in payments], float),
        latitude=np.array([payment.latitude for payment in payments], float),
        longitude=np.array([payment.longitude for payment in payments], float),
        hour=hours(time, [payment.time_zone for payment in payments]),
        currency=_objects(payment.currency or currency for payment in payments),
        entities=entity_columns([payment.entities for payment in payments]),
        ids={name: _objects(payment.ids.get(name) for payment in payments) for name in ids},
        attributes={name: _objects(payment.attributes.get(name) for payment in payments) for name in attributes},
    )
