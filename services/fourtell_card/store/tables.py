"""Card's own tables. Its payments are the feature store's events."""

import sqlalchemy as sa

from fourtell.db.database import metadata


def _column(name: str, kind: type = sa.BigInteger, *, key: bool = False, optional: bool = False) -> sa.Column:
    return sa.Column(name, kind, primary_key=key, nullable=optional)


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

rule_hits = sa.Table(
    "card_rule_hits",
    metadata,
    _column("namespace", sa.Text, key=True),
    _column("version", sa.Integer, key=True),
    # The position of one of the policy's own rules, or the name of a built-in one.
    _column("rule", sa.Text, key=True),
    _column("slot", sa.Integer, key=True),
    _column("hits"),
)

list_items = sa.Table(
    "card_list_items",
    metadata,
    _column("namespace", sa.Text, key=True),
    _column("list", sa.Text, key=True),
    # The key of its value, and the key that the value has as a card's id.
    _column("item", key=True),
    _column("card"),
    _column("note", sa.Text),
    _column("author", sa.Text),
    _column("create_time"),
    _column("expire_time", optional=True),
    sa.Index("card_list_items_by_card", "namespace", "list", "card"),
)

rates = sa.Table(
    "card_rates",
    metadata,
    _column("namespace", sa.Text, key=True),
    _column("currency", sa.Text, key=True),
    # Since 1970, in UTC.
    _column("day", sa.Integer, key=True),
    # For one unit.
    _column("dollars", sa.Double),
    # Counts the namespace's changes, so that a replica reads only what is new to it.
    _column("revision"),
    sa.Index("card_rates_by_revision", "namespace", "revision"),
)

# Only a migration from release 0.1.0 adds rows to these two.
pruned_firsts = sa.Table(
    "card_pruned_firsts",
    metadata,
    # The keyed hash of a card with a merchant or a category.
    _column("place", sa.Text, key=True),
    _column("card", sa.Text),
    _column("time"),
    sa.Index("card_pruned_firsts_by_card", "card"),
)

merchant_spellings = sa.Table(
    "card_merchant_spellings",
    metadata,
    _column("namespace", sa.Text, key=True),
    _column("name", sa.Text, key=True),
    # How the name was spelled when its key was made.
    _column("spelling", sa.Text),
)
