"""Finds a card's refunds among those of release 0.1.0, which stored a refund without its card."""

from collections.abc import Iterable

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.feature_store.events import Event, key_of
from fourtell.feature_store.session import Session
from fourtell_card.entities import UNLINKED, entity_key
from fourtell_card.hashing import Hasher
from fourtell_card.payment import read_payment
from fourtell_card.redaction import is_contact_detail

_ALL = 2**62
_SENT = ("amount", "currency", "merchant", "category", "time_zone", "latitude", "longitude", "attributes")


def _contact_details(payments: Iterable[Event]) -> set[str]:
    values = (value for payment in payments for value in payment.fields.get("attributes", {}).values())
    return {value for value in values if isinstance(value, str) and is_contact_detail(value)}


def _was_sent_with(refund: Event, card_id: str, hasher: Hasher) -> bool:
    """The fingerprint covers the card's id. The refund may have been sent with or without a time."""
    request = ScoreRequest(card_id=card_id, **{name: refund.fields[name] for name in _SENT if name in refund.fields})
    without_time = read_payment(request, hasher).fingerprint
    request.time.FromMicroseconds(refund.time)
    return refund.fields["fingerprint"] in (without_time, read_payment(request, hasher).fingerprint)


def unlinked_refunds(session: Session, hasher: Hasher, card_id: str) -> list[int]:
    """Masking spoils a fingerprint, so a contact detail that is shared with the card's payments counts too."""
    refunds = session.events(session.latest_events(UNLINKED, key_of(hasher.namespace), _ALL))
    if not refunds:
        return []
    payments = session.events(session.latest_events("card", entity_key(hasher, "card", card_id), _ALL))
    contacts = _contact_details(payments.values())
    return [
        key
        for key, refund in refunds.items()
        if _was_sent_with(refund, card_id, hasher) or contacts & _contact_details([refund])
    ]
