"""Moves card's history into the feature store, and adds lists and rule hits."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, optional, required
from fourtell.decisions.labels import label_histories
from fourtell.feature_store.events import Event, key_of
from fourtell.feature_store.features import DAY
from fourtell.feature_store.store import FeatureStore
from fourtell.progress import progress
from fourtell.settings import load
from fourtell_card.entities import UNLINKED
from fourtell_card.features.source import CardSource
from fourtell_card.features.stored import FRAUD
from fourtell_card.hashing import hex_of, key_from_hex
from fourtell_card.rates import ExchangeRates
from fourtell_card.settings import CardSettings
from fourtell_card.store.labels import fraud_changes

revision = "0009"
down_revision = "0007"
oldest_release = "0.2.0"

_AT_ONCE = 5000
_COPIED = ("amount", "category", "currency", "time_zone", "latitude", "longitude", "attributes", "decision_id")


def _create_tables() -> None:
    op.create_table(
        "card_rule_hits",
        *key(sa.Text, "namespace"),
        *key(sa.Integer, "version"),
        *key(sa.Text, "rule"),
        *key(sa.Integer, "slot"),
        *required(sa.BigInteger, "hits"),
    )
    op.create_table(
        "card_list_items",
        *key(sa.Text, "namespace", "list"),
        *key(sa.BigInteger, "item"),
        *required(sa.BigInteger, "card"),
        *required(sa.Text, "note", "author"),
        *required(sa.BigInteger, "create_time"),
        *optional(sa.BigInteger, "expire_time"),
    )
    op.create_index("card_list_items_by_card", "card_list_items", ["namespace", "list", "card"])


def _event(row: sa.RowMapping) -> Event:
    fields = {name: row[name] for name in _COPIED if row[name] not in (None, "", {})}
    fields["fingerprint"] = row["fingerprint"][:16]
    if row["merchant_name"]:
        fields["merchant"] = row["merchant_name"]
    if row["decision_id"]:
        fields["action"] = row["action"]
    if row["unit"] and row["currency"] not in ("", row["unit"]) and row["amount"] and row["converted"]:
        fields["rates"] = {row["unit"]: row["converted"] / row["amount"]}
    hashes = {"card": row["card"] or row["refunded_card"], "merchant": row["merchant"]}
    entities = {kind: key_from_hex(hashed) for kind, hashed in hashes.items() if hashed}
    if row["amount"] < 0 and not entities:
        entities[UNLINKED] = key_of(row["namespace"])
    times = row["time"], row["known_time"]
    return Event(key_from_hex(row["payment"]), row["namespace"], *times, entities, fields, counted=row["amount"] >= 0)


def _with_labels(connection: sa.Connection, events: Sequence[Event]) -> Sequence[Event]:
    by_namespace: dict[str, dict[str, Event]] = defaultdict(dict)
    for event in events:
        by_namespace[event.namespace][hex_of(event.id)] = event
    for namespace, by_subject in by_namespace.items():
        for subject, history in label_histories(connection, "card", namespace, by_subject).items():
            by_subject[subject].flags[FRAUD] = fraud_changes(history)
    return events


def _payments(connection: sa.Connection, payments: sa.Table, heads: sa.Table) -> Iterator[Sequence[Event]]:
    query = sa.select(payments, heads.c.currency.label("unit")).outerjoin(heads, heads.c.card == payments.c.card)
    query = query.order_by(payments.c.time, payments.c.arrival).execution_options(yield_per=_AT_ONCE)
    for rows in connection.execute(query).mappings().partitions():
        yield _with_labels(connection, list(map(_event, rows)))


def _erased_payments(days: Sequence[sa.Row], payments: Counter, frauds: Counter) -> list[Event]:
    """A merchant's daily counts outlived the payments that were erased or pruned. These stand in for them."""
    events = []
    for subject, day, count, fraud_count in days:
        cell, time = (key_from_hex(subject), day), day * DAY
        for number in range(count - payments[cell]):
            flags = {FRAUD: [time]} if number < fraud_count - frauds[cell] else {}
            entities, fields = {"merchant": cell[0]}, {"amount": 0.0, "fingerprint": ""}
            # In no namespace, so that no export holds them.
            events.append(Event(key_of(subject, str(day), str(number)), "", time, time, entities, fields, flags))
    return events


def _move_history(connection: sa.Connection) -> None:
    payments, heads, days = (
        sa.Table(name, sa.MetaData(), autoload_with=connection) for name in ("card_payments", "card_heads", "card_days")
    )
    latest = sa.select(heads.c.currency).where(heads.c.payments > 0).order_by(heads.c.latest_known_time.desc())
    rates = ExchangeRates(load(CardSettings).rates)
    store = FeatureStore(CardSource(unit=connection.scalar(latest.limit(1)) or "USD", rates_of=lambda _: rates))
    counts, frauds = Counter[tuple[int, int]](), Counter[tuple[int, int]]()
    if total := connection.scalars(sa.select(sa.func.count()).select_from(payments)).one():
        for events in progress(_payments(connection, payments, heads), "Moving card history", -(-total // _AT_ONCE)):
            store.add(connection, events)
            for event in events:
                counts[cell := (event.entities.get("merchant", 0), event.time // DAY)] += 1
                frauds[cell] += len(event.flags.get(FRAUD, ())) % 2
    by_day = sa.select(*days.c["subject", "day", "payments", "frauds"]).where(days.c.payments > 0)
    for rows in connection.execute(by_day.order_by(days.c.day).execution_options(yield_per=_AT_ONCE)).partitions():
        if events := _erased_payments(rows, counts, frauds):
            store.add(connection, events)


def _keep_pruned_firsts() -> None:
    """A card has lost payments to pruning if those that are left do not give all its stored first times."""
    op.create_table(
        "card_pruned_firsts", *key(sa.Text, "place"), *required(sa.Text, "card"), *required(sa.BigInteger, "time")
    )
    op.create_index("card_pruned_firsts_by_card", "card_pruned_firsts", ["card"])
    op.execute("""
        WITH remaining AS (
            SELECT card, min(time) AS time FROM card_payments WHERE merchant != '' GROUP BY card, merchant
            UNION ALL
            SELECT card, min(time) FROM card_payments WHERE category != '' GROUP BY card, category
        ), lost AS (
            SELECT card, time, count(*) FROM card_firsts GROUP BY card, time
            EXCEPT
            SELECT card, time, count(*) FROM remaining GROUP BY card, time
        )
        INSERT INTO card_pruned_firsts (place, card, time)
        SELECT place, substr(card, 1, 16), time FROM card_firsts WHERE card IN (SELECT card FROM lost)
    """)


def _keep_merchant_spellings(connection: sa.Connection) -> None:
    """Names are now hashed with their accents composed. A merchant that was stored otherwise keeps its key."""
    table = op.create_table(
        "card_merchant_spellings", *key(sa.Text, "namespace", "name"), *required(sa.Text, "spelling")
    )
    stored = connection.execute(sa.text("SELECT DISTINCT namespace, merchant_name FROM card_payments"))
    accented = {(namespace, name) for namespace, name in stored if not name.isascii()}
    spellings = {}
    for namespace, name in sorted(accented):
        if (composed := unicodedata.normalize("NFC", name)) != name:
            spellings[namespace, name] = name
            if (namespace, composed) not in accented:
                spellings[namespace, composed] = name
    op.bulk_insert(
        table, [{"namespace": space, "name": name, "spelling": each} for (space, name), each in spellings.items()]
    )


def upgrade() -> None:
    _create_tables()
    # A payment's key is now the first 64 bits of its hash.
    for table in ("labels", "reviews"):
        op.execute(f"UPDATE {table} SET subject = substr(subject, 1, 16) WHERE signal = 'card'")
    _move_history(op.get_bind())
    _keep_pruned_firsts()
    _keep_merchant_spellings(op.get_bind())
    for table in ("card_payments", "card_heads", "card_firsts", "card_days"):
        op.drop_table(table)
