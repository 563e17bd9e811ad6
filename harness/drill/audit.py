"""Checks the store against what callers were told."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.db.database import Database
from harness.drill.callers import Call

# The counts that must be zero.
NEVER = ("acknowledged_but_not_stored", "stored_twice", "approved_unscored", "internal_errors")


def _subject_of_row(row: sa.Row) -> tuple[str, str]:
    """What may be stored only once: a payment, however often it was sent, and any other call in its trace."""
    return row.signal, ScoreRequest.FromString(row.request).transaction_id if row.signal == "card" else row.trace_id


def _subject_of_call(call: Call) -> tuple[str, str]:
    return call.signal_name, call.transaction_id or call.reply["trace_id"]


def audit(calls: Sequence[Call], url: str) -> dict:
    database = Database(url)
    with database.reading() as connection:
        rows = connection.exec_driver_sql("SELECT signal, decision_id, trace_id, request FROM decisions")
        stored = {row.decision_id: _subject_of_row(row) for row in rows}
        payments = connection.exec_driver_sql("SELECT count(*) FROM feature_events WHERE source = 'card'").scalar()
    database.engine.dispose()

    copies, answered = Counter(stored.values()), [call for call in calls if call.is_answered]
    told = [(call.reply["decision_id"], _subject_of_call(call)) for call in answered]
    # Sentiment asks sarcasm about a whole batch in one trace, so only the callers' own sarcasm traces count.
    counted = {each for _, each in told} | {each for each in copies if each[0] != "sarcasm"}
    transactions = sum(signal_name == "card" for signal_name, _ in copies)
    return {
        "calls": dict(Counter(call.signal_name for call in calls)),
        "acknowledged_but_not_stored": sum(stored.get(decision_id) != each for decision_id, each in told),
        "stored_twice": sum(copies[each] > 1 for each in counted) + abs(payments - transactions),
        "approved_unscored": sum(
            call.reply.get("action") == "ACTION_APPROVE" and "fraud_probability" not in call.reply for call in answered
        ),
        "internal_errors": sum(call.reply.get("reason") == "INTERNAL" for call in calls if call.reply),
        "longest_call": round(max(call.ended - call.sent for call in calls if call.reply), 2),
        "by_fallback": sum("fallback" in call.reply for call in answered),
    }
