"""Finds the stored decisions on one card or at one merchant."""

from fourtell.errors import InvalidInput
from fourtell.signal import EntityFilter
from fourtell_card.features.columns import plain
from fourtell_card.hashing import HASHED, Hasher


def entity_filter(hasher: Hasher, kind: str, value: str) -> EntityFilter:
    if kind == "merchant":
        merchant = hasher("merchant", plain(value))
        return EntityFilter(merchant, lambda decision: decision.details.get("merchant") == merchant)
    if kind == "card_id":
        stored = value if value.startswith(HASHED) else HASHED + hasher("card", value.strip())
        return EntityFilter(stored, lambda decision: decision.request.card_id == stored, is_in_request=True)
    raise InvalidInput("must be card_id or merchant", field="entity.kind")
