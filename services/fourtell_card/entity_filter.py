"""Finds the stored decisions on one card, merchant or other entity."""

from fourtell.decisions.log import Decision
from fourtell.errors import InvalidInput
from fourtell.signal import EntityFilter
from fourtell_card.entities import ENTITY_FIELDS, OWN_ENTITY, entity_key, kind_of
from fourtell_card.hashing import HASHED, Hasher, hex_of


def entity_filter(hasher: Hasher, field: str, value: str) -> EntityFilter:
    if not (kind := kind_of(field)):
        raise InvalidInput(f"must be {', '.join(ENTITY_FIELDS)} or {OWN_ENTITY}NAME", field="entity.kind")
    key = hex_of(entity_key(hasher, kind, value))

    def is_at_merchant(decision: Decision) -> bool:
        # The details have the key where the stored name does not give it.
        stored = decision.details.get("merchant") or hex_of(entity_key(hasher, kind, decision.request.merchant))
        return stored.startswith(key)

    def has_entity(decision: Decision) -> bool:
        request = decision.request
        stored = getattr(request, field) if field in ENTITY_FIELDS else request.entities.get(kind, "")
        return stored.startswith(HASHED + key)

    return EntityFilter(key, is_at_merchant) if kind == "merchant" else EntityFilter(HASHED + key, has_entity, True)
