"""Finds a card's refunds among those of release 0.1.0, which stored a refund without its card."""

from collections.abc import Iterable, Mapping
from typing import Any

import sqlalchemy as sa

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell_card.files.columns import is_contact_detail
from fourtell_card.hashing import Hasher
from fourtell_card.payment import read_payment
from fourtell_card.store.tables import payments


def _contact_details(attributes: Mapping[str, Any]) -> set[str]:
    return {value for value in attributes.values() if isinstance(value, str) and is_contact_detail(value)}


def _was_sent_with(refund: sa.Row, card_id: str, hasher: Hasher) -> bool:
    """The fingerprint covers the card's id. The refund may have been sent with or without a time."""
    request = ScoreRequest(
        card_id=card_id,
        merchant=refund.merchant_name,
        **{
            name: refund._mapping[name]
            for name in ("amount", "currency", "category", "time_zone", "latitude", "longitude")
        },
    )
    request.attributes.update(refund.attributes)
    without_time = read_payment(request, hasher).fingerprint
    request.time.FromMicroseconds(refund.time)
    return refund.fingerprint in (without_time, read_payment(request, hasher).fingerprint)


def unlinked_refunds(
    connection: sa.Connection, hasher: Hasher, card_id: str, attributes: Iterable[Mapping[str, Any]]
) -> list[sa.Row]:
    """Masking spoils a fingerprint, so a contact detail shared with its payments' `attributes` counts too."""
    contacts = set().union(*map(_contact_details, attributes))
    query = payments.select().filter_by(card="", namespace=hasher.namespace, refunded_card=None)
    return [
        refund
        for refund in connection.execute(query.where(payments.c.amount < 0))
        if _was_sent_with(refund, card_id, hasher) or contacts & _contact_details(refund.attributes)
    ]
