"""The entities that a payment belongs to, and how their ids become keys."""

import ipaddress
import re

from fourtell.conditions.values import as_text, plain
from fourtell_card.hashing import HASHED, Hasher, key_from_hex

# The kinds that link payments across cards, by the request field that names each.
LINKING_FIELDS = {"customer_id": "customer", "device_id": "device", "ip": "ip", "email": "email", "bin": "bin"}
ENTITY_FIELDS = {"card_id": "card", "merchant": "merchant"} | LINKING_FIELDS
# Begins the name of one of the user's own kinds, in a rule or in a file's header.
OWN_ENTITY = "entities."
# Simultaneous payments that share one of these each see the ones before. A merchant, a BIN or one of the
# user's own kinds may be far too busy for replicas to wait for each other.
SERIALISED = frozenset(("card", "customer", "device", "ip", "email"))
# Holds the refunds of release 0.1.0, which were stored without their card.
UNLINKED = "unlinked refunds"
# The names that the user's own kinds may not have.
RESERVED_KINDS = frozenset((*ENTITY_FIELDS, *ENTITY_FIELDS.values(), "amount", "hour", "category", "currency"))
RESERVED_KINDS |= {"latitude", "longitude", "category_tag", "time"}

_HASH = re.compile(f"{HASHED}([0-9a-f]{{16}}|[0-9a-f]{{32}})")


def normalised(written: str) -> str:
    """An id in lower case. An IPv6 address becomes its /64 network, since one household has all of that."""
    text = as_text(written)
    if text.count(":") < 2:
        return text
    try:
        address = ipaddress.IPv6Address(text.removesuffix("/64").strip("[]"))
    except ValueError:
        return text
    return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))


def entity_key(hasher: Hasher, kind: str, written: str) -> int:
    """The key of an id, or of its hash as Fourtell shows it. 0 for an empty id."""
    if written.startswith(HASHED) and (hashed := _HASH.fullmatch(written.strip())):
        return key_from_hex(hashed[1])
    if kind == "card":
        return hasher.key(kind, written.strip())
    if kind == "merchant":
        return hasher.merchant_key(plain(written))
    # The other kinds share one hash, so that a list's item matches whichever of them a rule tests.
    return hasher.key("entity", normalised(written))


def kind_of(field: str) -> str | None:
    """The kind of entity that a request's field, or a name such as `entities.store`, holds."""
    return field.removeprefix(OWN_ENTITY) if field.startswith(OWN_ENTITY) else ENTITY_FIELDS.get(field)


def field_of(kind: str) -> str:
    return next((field for field, each in ENTITY_FIELDS.items() if each == kind), OWN_ENTITY + kind)
