"""What a candidate model made of stored decisions."""

from collections.abc import Mapping, Sequence
from typing import Any

import orjson
import sqlalchemy as sa

from fourtell.db.bulk import insert_rows, look_up_each
from fourtell.db.database import Database, metadata

shadow_scores = sa.Table(
    "shadow_scores",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("decision_id", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("outcome", sa.JSON, nullable=False),
)

_ONE = (
    "SELECT CAST(outcome AS text) FROM shadow_scores "
    "WHERE namespace = :namespace AND decision_id = :decision_id AND version = :version"
)


def save_scores(database: Database, version: str, outcomes: Mapping[tuple[str, str], dict[str, Any]]) -> None:
    """`outcomes` are by namespace and decision id."""
    rows = [
        {
            "namespace": namespace,
            "decision_id": decision_id,
            "version": version,
            "outcome": outcomes[namespace, decision_id],
        }
        for namespace, decision_id in sorted(outcomes)
    ]
    with database.writing() as connection:
        insert_rows(connection, shadow_scores, rows, "ON CONFLICT DO NOTHING")


def saved_scores(
    connection: sa.Connection, version: str, namespace: str, decision_ids: Sequence[str]
) -> dict[str, Any]:
    count = len(decision_ids)
    found = look_up_each(
        connection, _ONE, namespace=[namespace] * count, decision_id=decision_ids, version=[version] * count
    )
    return {decision_ids[position]: orjson.loads(outcome) for position, outcome in found}
