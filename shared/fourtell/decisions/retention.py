"""Deletes decisions, with everything that is attached to them."""

from collections.abc import Sequence

import sqlalchemy as sa

from fourtell.db.bulk import CHUNK_ROWS, delete_rows, in_chunks
from fourtell.db.database import Database
from fourtell.decisions.batches import batches
from fourtell.decisions.feed.outbox import outbox
from fourtell.decisions.labels import delete_labels
from fourtell.decisions.log import decisions, repeat_traces
from fourtell.decisions.reviews import reviews
from fourtell.decisions.shadow_scores import shadow_scores
from fourtell.decisions.withdrawals import withdrawn_labels


def delete_decisions(connection: sa.Connection, signal_name: str, namespace: str, ids: Sequence[str]) -> None:
    """A label whose subject is not the decision itself stays, for its signal to delete with the subject."""
    delete_labels(connection, signal_name, namespace, ids)
    for some in in_chunks(ids):
        for table in (shadow_scores, reviews, withdrawn_labels, repeat_traces, decisions):
            connection.execute(table.delete().filter_by(namespace=namespace).where(table.c.decision_id.in_(some)))


def prune_decisions(database: Database, signal_name: str, before: int) -> int:
    """In short transactions, so that live calls hardly wait. Events that were never delivered go too."""
    delete_rows(database, outbox, (outbox.c.signal == signal_name) & (outbox.c.time < before))
    with database.reading() as connection:
        namespaces = connection.scalars(sa.select(decisions.c.namespace).distinct()).all()
    deleted = 0
    for namespace in namespaces:
        old = sa.select(decisions.c.decision_id).filter_by(namespace=namespace, signal=signal_name)
        old = old.where(decisions.c.time < before).limit(CHUNK_ROWS)
        while True:
            with database.writing() as connection:
                ids = connection.scalars(old).all()
                delete_decisions(connection, signal_name, namespace, ids)
            deleted += len(ids)
            if len(ids) < CHUNK_ROWS:
                break
    stored, used = (sa.select(table.c.batch).filter_by(signal=signal_name) for table in (batches, decisions))
    delete_rows(database, batches, batches.c.batch.in_(stored.except_(used)))
    return deleted
