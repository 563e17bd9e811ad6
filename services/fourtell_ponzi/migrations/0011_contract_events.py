"""Adds the addresses that have been scored to the feature store, and a table of where proxies find their targets."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, required
from fourtell.ponzi.v1.ponzi_pb2 import ScoreRequest, ScoreResponse
from fourtell_ponzi.sightings import Sighting
from fourtell_ponzi.store.contract_features import FEATURES, code_event

revision = "0011"
down_revision = "0008"

_DECISIONS = "SELECT namespace, time, request, response, details FROM decisions WHERE signal = 'ponzi' ORDER BY time"


def upgrade() -> None:
    op.create_table(
        "ponzi_target_lookups",
        *key(sa.Text, "namespace", "chain", "account", "source"),
        *required(sa.Integer, "shift"),
        *required(sa.Text, "proxy"),
    )
    connection = op.get_bind()
    stored = sa.text(_DECISIONS).columns(details=sa.JSON).execution_options(yield_per=1000)
    for rows in connection.execute(stored).partitions():
        sightings = [
            Sighting(namespace, details["chain"], address.lower(), time, ScoreResponse.FromString(response))
            for namespace, time, request, response, details in rows
            if "chain" in details and (address := ScoreRequest.FromString(request).address)
        ]
        # Of the decisions on one code at one address, the one that is listed last is kept.
        events = [code_event(each, each.block_time) for each in reversed(sightings) if each.response.code_hash]
        FEATURES.add(connection, events)
