"""Named lists of ids or attribute values, which rules test. A payment costs one index look-up for each test."""

from collections.abc import Collection, Sequence

import numpy as np
import sqlalchemy as sa

from fourtell.card.v1.lists_pb2 import ListItem, ListSummary, StoredListItem
from fourtell.card_numbers import mask
from fourtell.conditions.values import as_text, is_known
from fourtell.core import now_micros
from fourtell.db.bulk import Query, among, insert_rows
from fourtell.db.database import lock
from fourtell.messages import optional_time
from fourtell.v1.common_pb2 import Receipt
from fourtell_card.entities import entity_key, kind_of
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.hashing import HASHED, Hasher, hex_of
from fourtell_card.policy.compiled import Listed
from fourtell_card.store.tables import list_items as items

# A list does not say what it holds, so an item is hashed both as a card's id and as any other value.
_COLUMNS = {"card": items.c.card, "other": items.c.item}
_IN_LIST = (items.c.namespace == sa.bindparam("in_namespace")) & (items.c.list == sa.bindparam("in_list"))
_HAS_NOT_EXPIRED = items.c.expire_time.is_(None) | (items.c.expire_time > sa.bindparam("now"))
_LISTED = {kind: Query(sa.select(key).where(_IN_LIST, among(key), _HAS_NOT_EXPIRED)) for kind, key in _COLUMNS.items()}
_STORED = Query(sa.select(*items.c["item", "note", "expire_time"]).where(_IN_LIST, among(items.c.item)))
_REPLACE = "ON CONFLICT (namespace, list, item) DO UPDATE SET " + ", ".join(
    f"{name} = excluded.{name}" for name in ("card", "note", "author", "create_time", "expire_time")
)


def _keys(hasher: Hasher, field: str, payments: PaymentColumns) -> list[int]:
    if (kind := kind_of(field)) and kind != "merchant":
        return payments.keys(kind).tolist()
    values = payments.values(field).tolist()
    keys = {value: entity_key(hasher, "other", as_text(value)) for value in set(values) if is_known(value)}
    return [keys.get(value, 0) for value in values]


def look_up_lists(
    connection: sa.Connection, hasher: Hasher, tests: Collection[tuple[str, str]], payments: PaymentColumns
) -> Listed:
    """Each test is a field and a list's name. It is None for a payment that lacks the field."""
    listed = {}
    for field, name in tests:
        keys, query = _keys(hasher, field, payments), _LISTED["card" if field == "card_id" else "other"]
        asked = {"in_namespace": hasher.namespace, "in_list": name, "now": now_micros(), "keys": list(set(keys))}
        found = {key for (key,) in query.rows(connection, **asked)}
        listed[field, name] = np.array([key in found if key else None for key in keys], object)
    return listed


def add_items(
    connection: sa.Connection, hasher: Hasher, name: str, author: str, new_items: Sequence[ListItem]
) -> list[Receipt]:
    """An item that is there takes the new note and expiry."""
    lock(connection, f"list {hasher.namespace} {name}")
    keys = [entity_key(hasher, "other", item.value) for item in new_items]
    asked = {"in_namespace": hasher.namespace, "in_list": name, "keys": keys}
    stored = {key: (note, expire_time) for key, note, expire_time in _STORED.rows(connection, **asked)}
    rows, receipts = {}, []
    for key, item in zip(keys, new_items, strict=True):
        note = mask(item.note).replace("\0", " ")
        expire_time = optional_time(item, "expire_time")
        receipts.append(Receipt(added=stored.get(key) != (note, expire_time)))
        if receipts[-1].added:
            stored[key] = (note, expire_time)
            rows[key] = {
                "namespace": hasher.namespace,
                "list": name,
                "item": key,
                "card": entity_key(hasher, "card", item.value),
                "note": note,
                "author": author,
                "create_time": now_micros(),
                "expire_time": expire_time,
            }
    insert_rows(connection, items, list(rows.values()), _REPLACE)
    return receipts


def remove_item(connection: sa.Connection, hasher: Hasher, name: str, value: str) -> bool:
    """Says whether it was there. A card's id and its hash name the same item."""
    lock(connection, f"list {hasher.namespace} {name}")
    delete = items.delete().filter_by(namespace=hasher.namespace, list=name)
    by_either_key = (delete.where(column == entity_key(hasher, kind, value)) for kind, column in _COLUMNS.items())
    return sum(connection.execute(statement).rowcount for statement in by_either_key) > 0


def _unexpired(namespace: str) -> sa.ColumnElement[bool]:
    return (items.c.namespace == namespace) & (items.c.expire_time.is_(None) | (items.c.expire_time > now_micros()))


def list_summaries(connection: sa.Connection, namespace: str) -> list[ListSummary]:
    query = sa.select(items.c.list, sa.func.count()).where(_unexpired(namespace)).group_by(items.c.list)
    return [ListSummary(name=name, items=count) for name, count in connection.execute(query.order_by(items.c.list))]


def has_items(connection: sa.Connection, namespace: str, name: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(_unexpired(namespace), items.c.list == name))))


def page_of_items(
    connection: sa.Connection, namespace: str, name: str, after: int | None, size: int
) -> list[StoredListItem]:
    """In the order of their hashes."""
    query = items.select().where(_unexpired(namespace), items.c.list == name).order_by(items.c.item).limit(size)
    found = []
    for row in connection.execute(query if after is None else query.where(items.c.item > after)):
        found.append(item := StoredListItem(value=HASHED + hex_of(row.item), note=row.note, author=row.author))
        item.create_time.FromMicroseconds(row.create_time)
        if row.expire_time is not None:
            item.expire_time.FromMicroseconds(row.expire_time)
    return found
