"""Raises one `drift` event when a model's scores shift, however many replicas measure it."""

import sqlalchemy as sa

from fourtell.db.database import Database, metadata
from fourtell.decisions.feed.outbox import DRIFT, FeedEvent, publish
from fourtell.inference.histograms import SCORE
from fourtell.registry.v1.registry_pb2 import GetQualityResponse

# The score's population stability index raises an alarm above the first of these, and clears it below the second.
_SHIFTED, _STEADY = 0.25, 0.1
_FEATURES_NAMED = 5

# A row for each alarm that has been raised and not cleared.
drift_alarms = sa.Table(
    "drift_alarms",
    metadata,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("namespace", "signal", "version")),
)


def update_drift_alarm(database: Database, signal_name: str, namespace: str, quality: GetQualityResponse) -> None:
    indexes = {drift.name: drift.psi for drift in quality.drift}
    psi = indexes.pop(SCORE, None)
    if psi is None or _STEADY <= psi <= _SHIFTED:
        return
    key = {"namespace": namespace, "signal": signal_name, "version": quality.version}
    with database.writing() as connection:
        if psi < _STEADY:
            connection.execute(drift_alarms.delete().filter_by(**key))
            return
        insert = database.upsert(drift_alarms).values(key).on_conflict_do_nothing().returning(drift_alarms.c.version)
        if connection.execute(insert).first():
            shifted = [name for name, index in indexes.items() if index > _SHIFTED][:_FEATURES_NAMED]
            detail = f"the scores have shifted from the model's training profile, with a PSI of {psi:.2f}"
            fields = {"detail": detail, "model_version": quality.version, "psi": psi, "shifted_features": shifted}
            publish(connection, namespace, signal_name, [FeedEvent(DRIFT, fields)])
