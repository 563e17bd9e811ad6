"""Withdraws a label that was given by mistake. It then counts as never given, and only this table remembers it."""

import sqlalchemy as sa

from fourtell.core import Caller, now_micros
from fourtell.db.database import metadata
from fourtell.decisions.feed.outbox import WITHDRAWAL, FeedEvent, publish
from fourtell.decisions.labels import Label, label_histories, labels, lock_labels
from fourtell.decisions.log import Decision, load_decisions
from fourtell.decisions.reviews import queue_reviews
from fourtell.errors import Conflict, Forbidden, NotFound
from fourtell.messages import to_json
from fourtell.registry.v1.registry_pb2 import WithdrawLabelRequest, WithdrawLabelResponse, WithdrawnLabel
from fourtell.signal import SignalContext
from fourtell.v1 import common_pb2

withdrawn_labels = sa.Table(
    "withdrawn_labels",
    metadata,
    *(sa.Column(name, sa.Text, primary_key=True) for name in ("namespace", "signal", "subject")),
    sa.Column("withdraw_time", sa.BigInteger, primary_key=True, autoincrement=False),
    # The decision that it was withdrawn from, and is deleted with.
    sa.Column("decision_id", sa.Text, nullable=False),
    *(sa.Column(name, sa.Text, nullable=False) for name in ("label", "source", "author")),
    sa.Column("known_time", sa.BigInteger, nullable=False),
)


def withdrawals_of(connection: sa.Connection, signal_name: str, namespace: str, subject: str) -> list[WithdrawnLabel]:
    """Oldest first."""
    query = withdrawn_labels.select().filter_by(namespace=namespace, signal=signal_name, subject=subject)
    found = []
    for row in connection.execute(query.order_by(withdrawn_labels.c.withdraw_time)):
        label = common_pb2.Label(label=row.label, source=row.source, author=row.author)
        label.known_time.FromMicroseconds(row.known_time)
        found.append(WithdrawnLabel(label=label))
        found[-1].withdraw_time.FromMicroseconds(row.withdraw_time)
    return found


def _own_latest(history: list[Label], caller: Caller, seen_labels: int) -> Label:
    if len(history) != seen_labels:
        raise Conflict(f"it has {len(history)} labels now, so nothing was withdrawn", field="seen_labels")
    latest = max(history, key=lambda label: label.revision)
    if latest.author != caller.key_name:
        raise Forbidden(f"the latest label is from `{latest.author}`, and only that key may withdraw it")
    return latest


def _move_to_withdrawn(connection: sa.Connection, signal_name: str, decision: Decision, label: Label) -> None:
    subject = {"namespace": decision.namespace, "signal": signal_name, "subject": label.subject}
    connection.execute(labels.delete().filter_by(**subject, revision=label.revision))
    row = subject | {name: getattr(label, name) for name in ("label", "source", "author", "known_time")}
    row |= {"decision_id": decision.decision_id, "withdraw_time": now_micros()}
    connection.execute(withdrawn_labels.insert().values(row))
    event = FeedEvent(WITHDRAWAL, to_json(label.as_message()) | {"subject": label.subject}, label.decision_id)
    publish(connection, decision.namespace, signal_name, [event])


def withdraw_label(context: SignalContext, caller: Caller, request: WithdrawLabelRequest) -> WithdrawLabelResponse:
    signal = context.signal
    with context.database.writing() as connection:
        lock_labels(connection, signal.name, caller.namespace)
        if not (found := load_decisions(connection, signal, [(caller.namespace, request.decision_id)])):
            raise NotFound(f"no {signal.name} decision has that id")
        decision, subject = found[0], signal.subject_of(found[0])
        history = label_histories(connection, signal.name, caller.namespace, [subject])[subject]
        history.remove(label := _own_latest(history, caller, request.seen_labels))
        _move_to_withdrawn(connection, signal.name, decision, label)
        context.labelling.after_withdrawal(connection, caller.namespace, subject)
        if not history and label.decision_id:
            # Where decisions share a subject, the label's own is the one that it took off the queue.
            for labelled in load_decisions(connection, signal, [(caller.namespace, label.decision_id)]):
                queue_reviews(connection, signal, caller.namespace, [labelled], labelled.time)
    return WithdrawLabelResponse(labels=[label.as_message() for label in history])
