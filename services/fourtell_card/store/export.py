"""A namespace's stored payments as a table, for training and backtests."""

from pathlib import Path
from typing import Any

import orjson
import polars as pl

from fourtell.core import now_micros
from fourtell.db.database import Database
from fourtell.errors import InvalidInput
from fourtell.feature_store.event_rows import scan_events
from fourtell.feature_store.events import Event
from fourtell.feature_store.features import DAY
from fourtell.feature_store.tables import events
from fourtell.offline.tables.table import Table
from fourtell_card.entities import field_of
from fourtell_card.features.stored import DECLINED, FRAUD
from fourtell_card.files.columns import FLAG_CHANGES, MERCHANT_NAME, RATES
from fourtell_card.files.layouts import AS_REQUESTS
from fourtell_card.hashing import HASHED, hex_of
from fourtell_card.labelling import is_presumed_good

_SCHEMA: dict[str, Any] = {
    **dict.fromkeys((MERCHANT_NAME, "category", "currency", "time_zone", "attributes", RATES), pl.String),
    **dict.fromkeys(("amount", "latitude", "longitude"), pl.Float64),
    **dict.fromkeys(("time", "known_time", "label_known_time"), pl.Int64),
    **{FLAG_CHANGES + flag: pl.List(pl.Int64) for flag in (FRAUD, DECLINED)},
    "label": pl.Int8,
}


def _row(payment: Event, settled_before: int) -> dict[str, Any]:
    fields, changes = payment.fields, payment.flags.get(FRAUD)
    row = fields | {"time": payment.time, "known_time": payment.known_time, MERCHANT_NAME: fields.get("merchant")}
    row |= {FLAG_CHANGES + flag: times for flag, times in payment.flags.items()}
    row |= {field_of(kind): HASHED + hex_of(key) for kind, key in payment.entities.items()}
    row["attributes"], row[RATES] = (orjson.dumps(fields.get(name, {})).decode() for name in ("attributes", "rates"))
    if changes is not None:
        # The time only shows that someone gave the label.
        return row | {"label": len(changes) % 2, "label_known_time": payment.known_time}
    return row | {"label": 0 if is_presumed_good(payment, settled_before) else None}


def export(database: Database, namespace: str, dispute_days: float) -> Table:
    """A payment without a label is good once its dispute window has passed, if it went ahead."""
    settled_before, chunks = now_micros() - round(dispute_days * DAY), []
    with database.reading() as connection:
        for payments in scan_events(connection, "card", events.c.namespace == namespace, events.c.counted):
            kinds = set().union(*(payment.entities for payment in payments))
            schema = _SCHEMA | dict.fromkeys(map(field_of, sorted(kinds)), pl.String)
            rows = [_row(payment, settled_before) for payment in payments]
            chunks.append(pl.DataFrame({name: [row.get(name) for row in rows] for name in schema}, schema))
    if not chunks:
        raise InvalidInput(f"the store has no card payment in the namespace {namespace}")
    frame = pl.concat(chunks, how="diagonal")
    frame = frame.with_columns(pl.col("time", "known_time", "label_known_time").cast(pl.Datetime("us", "UTC")))
    headers = {name: name for name in frame.columns if not name.startswith(" ")}
    return Table(
        Path("store"), frame, pl.int_range(1, frame.height + 1, eager=True), headers=headers, layout=AS_REQUESTS
    )
