"""A cache of what other models predict for stored decisions."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import sqlalchemy as sa

from fourtell.db.bulk import in_chunks, insert_rows
from fourtell.db.database import Database, metadata
from fourtell.signal import Prediction

shadow_scores = sa.Table(
    "shadow_scores",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("decision_id", sa.Text, primary_key=True),
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("prediction", sa.JSON, nullable=False),
)


def save_predictions(database: Database, version: str, predictions: Mapping[tuple[str, str], Prediction]) -> None:
    """`predictions` are by namespace and decision id."""
    rows = [
        {"namespace": namespace, "decision_id": decision_id, "version": version, "prediction": asdict(prediction)}
        for (namespace, decision_id), prediction in sorted(predictions.items())
    ]
    with database.writing() as connection:
        insert_rows(connection, shadow_scores, rows, "ON CONFLICT DO NOTHING")


def saved_predictions(
    connection: sa.Connection, version: str, namespace: str, decision_ids: Sequence[str]
) -> dict[str, Prediction]:
    query = sa.select(*shadow_scores.c["decision_id", "prediction"]).filter_by(namespace=namespace, version=version)
    return {
        decision_id: Prediction(**prediction)
        for some in in_chunks(decision_ids)
        for decision_id, prediction in connection.execute(query.where(shadow_scores.c.decision_id.in_(some)))
    }
