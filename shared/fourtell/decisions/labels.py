"""Labels, for every signal. They are only ever added, so that the past can be read as it was known."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields, replace

import sqlalchemy as sa

from fourtell.card_numbers import mask
from fourtell.core import Caller, now_micros
from fourtell.db.bulk import in_chunks, insert_rows
from fourtell.db.database import Database, lock, metadata
from fourtell.decisions.feed.outbox import LABEL, FeedEvent, publish
from fourtell.decisions.log import load_decisions
from fourtell.decisions.reviews import close_reviews
from fourtell.errors import Conflict, FourtellError, NotFound
from fourtell.messages import to_json
from fourtell.signal import Signal
from fourtell.v1 import common_pb2
from fourtell.v1.common_pb2 import Receipt

labels = sa.Table(
    "labels",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("signal", sa.Text, primary_key=True),
    # What is labelled: a decision's id, or whatever else `Signal.subject_of` gives.
    sa.Column("subject", sa.Text, primary_key=True),
    # How many labels the subject had before this one.
    sa.Column("revision", sa.Integer, primary_key=True, autoincrement=False),
    # One of the signal's classes.
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("note", sa.Text, nullable=False),
    # The label with the highest precedence stands, and among equals the one that was known last.
    sa.Column("precedence", sa.Integer, nullable=False),
    sa.Column("known_time", sa.BigInteger, nullable=False),
    # A decision on the subject, by which models are judged. Null if there was none.
    sa.Column("decision_id", sa.Text),
    sa.Index("labels_by_class", "namespace", "signal", "label", "known_time"),
)
# The columns by which a subject's labels are sorted, so that the last one stands.
RANK = ("precedence", "known_time", "revision")


@dataclass(frozen=True)
class Label:
    subject: str
    revision: int
    label: str
    source: str
    author: str
    note: str
    precedence: int
    known_time: int
    decision_id: str | None

    @property
    def rank(self) -> tuple[int, int, int]:
        return self.precedence, self.known_time, self.revision

    @property
    def content(self) -> tuple[str, str, str]:
        return self.label, self.source, self.note

    def as_message(self) -> common_pb2.Label:
        message = common_pb2.Label(label=self.label, source=self.source, author=self.author)
        message.known_time.FromMicroseconds(self.known_time)
        return message


@dataclass(frozen=True)
class NewLabel:
    subject: str
    label: str
    source: str = ""
    note: str = ""
    precedence: int = 0
    # None is now.
    known_time: int | None = None
    decision_id: str | None = None
    # How many labels the subject had when the sender read it.
    seen_labels: int | None = None


_LABEL_COLUMNS = labels.c[tuple(field.name for field in fields(Label))]


def standing(history: Sequence[Label], known_time: int | None = None) -> Label | None:
    """The label that stands, now or as of `known_time`."""
    known = [label for label in history if known_time is None or label.known_time <= known_time]
    return max(known, key=lambda label: label.rank, default=None)


def label_histories(
    connection: sa.Connection, signal_name: str, namespace: str, subjects: Collection[str]
) -> dict[str, list[Label]]:
    """Each subject's labels, sorted so that the last one stands. A subject without any gives an empty list."""
    query = sa.select(*_LABEL_COLUMNS).filter_by(namespace=namespace, signal=signal_name).order_by(*labels.c[RANK])
    histories = defaultdict(list)
    for some in in_chunks(list(set(subjects))):
        for row in connection.execute(query.where(labels.c.subject.in_(some))):
            histories[row.subject].append(Label(*row))
    return histories


def _standing_on_decisions(signal_name: str, namespace: str, label: str) -> sa.Select:
    """Selects the labels of one class that belong to a decision, and that no other label outranks."""
    other = labels.alias("other")
    outranked = sa.exists().where(
        *(other.c[name] == labels.c[name] for name in ("namespace", "signal", "subject")),
        sa.tuple_(*other.c[RANK]) > sa.tuple_(*labels.c[RANK]),
    )
    query = sa.select(*_LABEL_COLUMNS).filter_by(namespace=namespace, signal=signal_name, label=label)
    return query.where(labels.c.decision_id.is_not(None), ~outranked)


def latest_labels(connection: sa.Connection, signal_name: str, namespace: str, label: str, limit: int) -> list[Label]:
    """The standing labels of one class that belong to a decision, newest first."""
    query = _standing_on_decisions(signal_name, namespace, label)
    newest_first = query.order_by(labels.c.known_time.desc(), labels.c.subject)
    return [Label(*row) for row in connection.execute(newest_first.limit(limit))]


def count_labels(connection: sa.Connection, signal_name: str, namespace: str, label: str) -> int:
    """How many `latest_labels` could give."""
    query = _standing_on_decisions(signal_name, namespace, label)
    return connection.scalars(sa.select(sa.func.count()).select_from(query.subquery())).one()


def lock_labels(connection: sa.Connection, signal_name: str, namespace: str) -> None:
    lock(connection, f"labels {signal_name} {namespace}")


def _conflict_with_unseen_label(new: NewLabel, author: str, history: Sequence[Label]) -> Conflict | None:
    """Refuses a verdict whose sender had not seen another person's."""
    if not (current := standing(history)):
        return None
    if new.seen_labels is not None:
        is_stale = new.seen_labels < len(history)
    else:
        # Imported history, and outside facts such as chargebacks, are not verdicts and never conflict.
        is_verdict = new.known_time is None and new.precedence == 0
        is_stale = (
            is_verdict and current.source == new.source and current.author != author and current.label != new.label
        )
    if not is_stale:
        return None
    return Conflict(
        f"`{current.author}` has labelled this {current.label}; to revise that, send {len(history)} here",
        field="seen_labels",
    )


def _label_event(label: Label, *, stands: bool) -> FeedEvent:
    fields = to_json(label.as_message()) | {"subject": label.subject, "stands": stands}
    return FeedEvent(LABEL, fields, label.decision_id)


def add_labels(
    connection: sa.Connection, signal_name: str, caller: Caller, new_labels: Sequence[NewLabel]
) -> list[Receipt | Conflict]:
    """Stores the labels that say something new, in order, and takes their subjects off the review queue."""
    lock_labels(connection, signal_name, caller.namespace)
    subjects = {new.subject for new in new_labels}
    histories, now = label_histories(connection, signal_name, caller.namespace, subjects), now_micros()
    results: list[Receipt | Conflict] = []
    rows, events = [], []
    for new in new_labels:
        history = histories[new.subject]
        # Never before an earlier label, whatever the replicas' clocks say.
        known_time = max([now, *(each.known_time for each in history)]) if new.known_time is None else new.known_time
        label = Label(
            new.subject,
            len(history),
            new.label,
            mask(new.source),
            caller.key_name,
            mask(new.note),
            new.precedence,
            known_time,
            new.decision_id,
        )
        # A label is new unless it repeats the one that stood, among those of its own precedence.
        previous = standing([each for each in history if each.precedence == label.precedence], known_time)
        is_new = not previous or previous.content != label.content
        if is_new:
            if conflict := _conflict_with_unseen_label(new, caller.key_name, history):
                results.append(conflict)
                continue
            history.append(label)
            rows.append({"namespace": caller.namespace, "signal": signal_name} | asdict(label))
            events.append(_label_event(label, stands=standing(history) is label))
        current = standing(history) or label
        is_outranked = current.precedence > label.precedence and current.label != label.label
        results.append(Receipt(added=is_new, outranked=is_outranked or None))
    insert_rows(connection, labels, rows)
    publish(connection, caller.namespace, signal_name, events)
    close_reviews(connection, caller.namespace, signal_name, subjects)
    return results


def label_decisions(
    database: Database, signal: Signal, caller: Caller, new_labels: Sequence[NewLabel]
) -> list[Receipt | FourtellError]:
    """For a signal whose labels have a decision's id as their subject."""
    with database.writing() as connection:
        keys = [(caller.namespace, new.subject) for new in new_labels]
        stored = {decision.decision_id for decision in load_decisions(connection, signal, keys)}
        found = [replace(new, decision_id=new.subject) for new in new_labels if new.subject in stored]
        results = iter(add_labels(connection, signal.name, caller, found))
    missing = NotFound(f"no {signal.name} decision has that id")
    return [next(results) if new.subject in stored else missing for new in new_labels]


def delete_labels(connection: sa.Connection, signal_name: str, namespace: str, subjects: Sequence[str]) -> None:
    delete = labels.delete().filter_by(namespace=namespace, signal=signal_name)
    for some in in_chunks(subjects):
        connection.execute(delete.where(labels.c.subject.in_(some)))
