"""A namespace's stored payments as a table, for training and backtests."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.database import Database
from fourtell.decisions.labels import labels
from fourtell.errors import InvalidInput
from fourtell.offline.tables.table import Table
from fourtell_card.features.columns import DAY
from fourtell_card.files.columns import LABEL_CHANGES, MERCHANT_NAME
from fourtell_card.labelling import FRAUD, is_presumed_good
from fourtell_card.store.tables import payments

_TEXTS = {"card_id": "card", MERCHANT_NAME: "merchant_name"} | {
    name: name for name in ("merchant", "category", "currency", "time_zone")
}
_SCHEMA: dict[str, Any] = dict.fromkeys(_TEXTS, pl.String) | dict.fromkeys(
    ("amount", "latitude", "longitude"), pl.Float64
)
_SCHEMA |= dict.fromkeys(("time", "known_time"), pl.Int64)
_SCHEMA |= {"attributes": pl.String, "label": pl.Int8, LABEL_CHANGES: pl.List(pl.Int64)}


def _label_changes(connection: sa.Connection, namespace: str) -> dict[str, list[int]]:
    """For each labelled payment, the times at which it became fraud and stopped being so, in turn."""
    query = sa.select(*labels.c["subject", "label", "precedence", "known_time"]).filter_by(
        namespace=namespace, signal="card"
    )
    changes: dict[str, list[int]] = defaultdict(list)
    highest: dict[str, int] = {}
    for key, label, precedence, known_time in connection.execute(
        query.order_by(labels.c.known_time, labels.c.revision)
    ):
        if precedence >= highest.get(key, 0):
            highest[key] = precedence
            if (label == FRAUD) != len(changes[key]) % 2:
                changes[key].append(known_time)
    return dict(changes)


def export(database: Database, namespace: str, dispute_days: float, *, early_labels: bool) -> Table:
    """A payment is good only once its dispute window has passed, and a held one only if a label says so.

    Training does without `early_labels`, those still inside the window: they are mostly frauds, and
    would make the latest weeks look like nothing but fraud.
    """
    settled = now_micros() - round(dispute_days * DAY)

    def label(row: Any, changes: list[int] | None) -> int | None:
        if changes is None:
            return 0 if is_presumed_good(row.action, row.time, settled) else None
        return len(changes) % 2 if early_labels or row.time <= settled else None

    facts = [payments.c[_TEXTS.get(name, name)] for name in list(_SCHEMA)[:-3]]
    query = sa.select(*facts, sa.cast(payments.c.attributes, sa.Text), payments.c.payment, payments.c.action)
    query = query.where(payments.c.namespace == namespace, payments.c.amount >= 0).order_by(
        payments.c.known_time, payments.c.arrival
    )
    with database.reading() as connection:
        changes = _label_changes(connection, namespace)
        chunks = [
            pl.DataFrame(
                [(*row[:-2], label(row, changes.get(row.payment)), changes.get(row.payment)) for row in rows],
                _SCHEMA,
                orient="row",
            )
            for rows in connection.execution_options(yield_per=20_000).execute(query).partitions()
        ]
    if not chunks:
        raise InvalidInput(f"the store has no card payment in the namespace {namespace}")
    frame = pl.concat(chunks).with_columns(pl.col("time", "known_time").cast(pl.Datetime("us")))
    frame = frame.drop(["card_id"] if (frame["card_id"] == "").all() else [])
    headers = {name: name for name in frame.columns if not name.startswith(" ")}
    return Table(Path("store"), frame, pl.int_range(1, frame.height + 1, eager=True), headers=headers)
