"""Labels on stored answers, for signals whose labels inform nothing else."""

from collections.abc import Sequence
from dataclasses import dataclass

import sqlalchemy as sa

from fourtell.card_numbers import mask
from fourtell.core import Caller, now_micros
from fourtell.db.bulk import insert_rows, look_up_each
from fourtell.db.database import Database, metadata
from fourtell.decisions.log import load_decisions
from fourtell.errors import NotFound

# Never changed, only added to. The one that was known last stands.
answer_labels = sa.Table(
    "answer_labels",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("decision_id", sa.Text, primary_key=True),
    sa.Column("known_time", sa.BigInteger, primary_key=True),
    sa.Column("domain", sa.Text, nullable=False),
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("source", sa.Text, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Index("answer_labels_by_time", "namespace", "domain", "known_time"),
)

_OF_DECISION = "WHERE namespace = :namespace AND decision_id = :decision_id"
_STANDING = f"SELECT label, source, known_time FROM answer_labels {_OF_DECISION} ORDER BY known_time DESC LIMIT 1"


@dataclass(frozen=True)
class AnswerLabel:
    decision_id: str
    label: str
    source: str


def standing_labels(connection: sa.Connection, decisions: Sequence[tuple[str, str]]) -> dict[int, Sequence]:
    """By position among the (namespace, decision id) pairs: the label, its source and its known time."""
    namespaces, ids = ([pair[part] for pair in decisions] for part in (0, 1))
    return {at: facts for at, *facts in look_up_each(connection, _STANDING, namespace=namespaces, decision_id=ids)}


def latest_labelled(connection: sa.Connection, domain: str, namespace: str, limit: int) -> Sequence[str]:
    query = sa.select(answer_labels.c.decision_id).filter_by(namespace=namespace, domain=domain)
    return connection.scalars(query.order_by(answer_labels.c.known_time.desc()).limit(limit)).all()


def attach_labels(
    database: Database, domain: str, caller: Caller, labels: Sequence[AnswerLabel]
) -> list[bool | NotFound]:
    """For each label, whether it told the store anything new."""
    decisions = [(caller.namespace, label.decision_id) for label in labels]
    asks = [{"namespace": namespace, "decision_id": decision_id} for namespace, decision_id in decisions]
    results: list[bool | NotFound] = []
    with database.writing() as connection:
        ours = {decision.decision_id for decision in load_decisions(connection, domain, decisions)}
        standing = {labels[at].decision_id: facts for at, facts in standing_labels(connection, decisions).items()}
        rows = []
        for position, label in enumerate(labels):
            *said, latest = standing.get(label.decision_id, ("", "", 0))
            if label.decision_id not in ours:
                results.append(NotFound(f"no {domain} decision has that id"))
                continue
            results.append(said != [label.label, source := mask(label.source)])
            if results[-1]:
                standing[label.decision_id] = (label.label, source, known_time := max(now_micros(), latest + 1))
                rows.append(
                    asks[position]
                    | {
                        "domain": domain,
                        "known_time": known_time,
                        "label": label.label,
                        "source": source,
                        "author": caller.key_name,
                    }
                )
        insert_rows(connection, answer_labels, rows, "ON CONFLICT DO NOTHING")
    return results
