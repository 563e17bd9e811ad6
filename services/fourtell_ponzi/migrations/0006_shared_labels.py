"""Moves analysts' verdicts to the shared table, each with the decision that it judges."""

import sqlalchemy as sa
from alembic import op

from fourtell.db.migrations.columns import key, required
from fourtell.ponzi.v1.ponzi_pb2 import ScoreResponse

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    latest_decisions = op.create_table(
        "ponzi_latest_decisions", *key(sa.Text, "namespace", "code_hash"), *required(sa.Text, "decision_id")
    )
    latest = {}
    stored = sa.text("SELECT namespace, response FROM decisions WHERE signal = 'ponzi' ORDER BY time")
    for namespace, content in op.get_bind().execute(stored.execution_options(yield_per=1000)):
        response = ScoreResponse.FromString(content)
        if response.code_hash and not response.evidence.HasField("analyst_verdict"):
            latest[namespace, response.code_hash] = response.decision_id
    op.bulk_insert(
        latest_decisions,
        [
            {"namespace": namespace, "code_hash": code_hash, "decision_id": decision_id}
            for (namespace, code_hash), decision_id in latest.items()
        ],
    )
    op.execute("""
        INSERT INTO labels
            (namespace, signal, subject, revision, label, source, author, note, precedence, known_time, decision_id)
        SELECT namespace, 'ponzi', code_hash, row_number() OVER (PARTITION BY namespace, code_hash ORDER BY id) - 1,
            CASE WHEN ponzi THEN 'ponzi' ELSE 'other' END, 'analyst', key_name, note, 0, known_time, decision_id
        FROM ponzi_verdicts LEFT JOIN ponzi_latest_decisions USING (namespace, code_hash)
    """)
    op.drop_table("ponzi_verdicts")
