"""The card tables. Every key is a keyed hash that covers the namespace, so namespaces never meet."""

import sqlalchemy as sa

from fourtell.db.database import metadata


def _column(name: str, kind: type = sa.BigInteger, *, key: bool = False, optional: bool = False) -> sa.Column:
    return sa.Column(name, kind, primary_key=key, nullable=optional)


# One row for each payment. A refund has no card and no merchant here, so no history counts it.
payments = sa.Table(
    "card_payments",
    metadata,
    _column("payment", sa.Text, key=True),
    _column("namespace", sa.Text),
    # Of the content, to tell a repeat from a reused id.
    _column("fingerprint", sa.Text),
    *(_column(name, sa.Text) for name in ("card", "merchant", "merchant_name", "category", "currency", "time_zone")),
    _column("time"),
    _column("known_time"),
    # How many of the card's payments were stored before it.
    _column("arrival"),
    _column("amount", sa.Double),
    _column("hour", sa.Double),
    _column("latitude", sa.Double, optional=True),
    _column("longitude", sa.Double, optional=True),
    _column("attributes", sa.JSON),
    # The amount in the currency of the card's totals.
    _column("converted", sa.Double, optional=True),
    _column("thousandths"),
    # Totals up to this payment, in time order. Any window is the difference of two, however busy the card.
    *(_column(f"running_{name}") for name in ("count", "priced", "thousandths")),
    _column("decision_id", sa.Text, optional=True),
    _column("action", sa.Integer, optional=True),
    # For a refund: the card that it is erased with. The refunds of release 0.1.0 have none.
    _column("refunded_card", sa.Text, optional=True),
    # With all that scoring reads, which then needs no row of the table.
    sa.Index(
        "card_payments_by_card",
        "card",
        "time",
        "arrival",
        "running_count",
        "running_priced",
        "running_thousandths",
        "converted",
        "category",
        "hour",
        "latitude",
        "longitude",
    ),
    sa.Index("card_payments_by_merchant", "merchant", "time"),
)

# One row for each card: its totals so far, and the lock that puts its payments in an order.
card_totals = sa.Table(
    "card_heads",
    metadata,
    _column("card", sa.Text, key=True),
    _column("currency", sa.Text),
    *map(_column, ("payments", "priced", "thousandths", "latest_time", "latest_known_time")),
)

# When a card first paid at a merchant, or in a category.
first_seen = sa.Table(
    "card_firsts", metadata, _column("place", sa.Text, key=True), _column("time"), _column("card", sa.Text)
)

# By UTC day: a merchant's payments and reported frauds, or a card's reported frauds.
days = sa.Table(
    "card_days",
    metadata,
    _column("subject", sa.Text, key=True),
    _column("day", key=True),
    _column("payments"),
    _column("frauds"),
)

# The names of the features that decisions hold, in their stored order.
feature_schemas = sa.Table(
    "card_feature_schemas", metadata, _column("schema_id", sa.Text, key=True), _column("names", sa.JSON)
)

policies = sa.Table(
    "card_policies",
    metadata,
    _column("namespace", sa.Text, key=True),
    _column("version", sa.Integer, key=True),
    # A Policy, as protobuf.
    _column("policy", sa.LargeBinary),
    _column("author", sa.Text),
    _column("create_time"),
)
