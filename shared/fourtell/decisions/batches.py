"""Stores once what the decisions of one batch have in common, such as their model and their timings."""

import random
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from fourtell.core import DecisionRecord
from fourtell.db.bulk import in_chunks, insert_rows
from fourtell.db.database import metadata
from fourtell.signal import Signal

batches = sa.Table(
    "decision_batches",
    metadata,
    sa.Column("batch", sa.BigInteger, primary_key=True, autoincrement=False),
    sa.Column("signal", sa.Text, nullable=False),
    # Parts of a response and of its details. They say nothing of any request, so an erasure may leave them.
    sa.Column("response", sa.LargeBinary, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
)
# With fewer decisions, another row would cost more than it saves.
_FEWEST_DECISIONS = 3
# The decision's row has columns for these.
_IDS = ("decision_id", "trace_id")


def _without(response: Any, fields: Iterable[str]) -> bytes:
    rest = type(response)()
    rest.CopyFrom(response)
    for name in fields:
        rest.ClearField(name)
    return rest.SerializeToString()


def _equal_in_all(columns: Mapping[str, list[Any]]) -> dict[str, Any]:
    return {
        name: values[0]
        for name, values in columns.items()
        if values[0] not in (None, "") and values.count(values[0]) == len(values)
    }


def set_aside_shared_parts(
    connection: sa.Connection, signal: Signal, records: Sequence[DecisionRecord], batch_details: Mapping[str, Any]
) -> list[dict[str, Any]]:
    """Gives each decision's `batch`, `response` and `details` columns."""
    if len(records) < _FEWEST_DECISIONS:
        return [
            {"batch": None, "response": each.response.SerializeToString(), "details": {**batch_details, **each.details}}
            for each in records
        ]
    fields = _equal_in_all({name: [getattr(each.response, name) for each in records] for name in signal.shared_fields})
    details = _equal_in_all({name: [each.details.get(name) for each in records] for name in signal.shared_details})
    batch, response = random.SystemRandom().getrandbits(63), signal.response_type(**fields).SerializeToString()
    row = {"batch": batch, "signal": signal.name, "response": response, "details": {**batch_details, **details}}
    insert_rows(connection, batches, [row])
    left_out = (*_IDS, *fields)
    return [
        {
            "batch": batch,
            "response": _without(each.response, left_out),
            "details": {name: value for name, value in each.details.items() if name not in details},
        }
        for each in records
    ]


def load_shared_parts(connection: sa.Connection, ids: Iterable[int]) -> dict[int, tuple[bytes, dict[str, Any]]]:
    """Each batch's part of the response and of the details."""
    query = sa.select(*batches.c["batch", "response", "details"])
    rows = (row for some in in_chunks(list(ids)) for row in connection.execute(query.where(batches.c.batch.in_(some))))
    return {batch: (response, details) for batch, response, details in rows}
