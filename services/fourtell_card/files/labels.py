"""Reads a file of labels."""

from fourtell.card.v1.card_pb2 import PaymentLabel
from fourtell.card_numbers import mask
from fourtell.core import now_micros
from fourtell.messages import problem_with
from fourtell.offline.tables.table import Table
from fourtell_card.files.columns import ALIASES, LABEL_WORDS

LABEL_ALIASES = {
    "transaction_id": ALIASES["transaction_id"],
    "decision_id": (),
    "fraud": ("label", *ALIASES["label"]),
    "source": (),
    "known_time": ("label_known_time", "label_time"),
}


def read_labels(table: Table) -> list[PaymentLabel]:
    """A label for each row. One bad row refuses the file, so that nothing is half loaded."""
    table.require("fraud", "decision_id" if "decision_id" in table else "transaction_id")
    verdicts, known_times = table.choices("fraud", LABEL_WORDS), table.times("known_time")
    table.flag(verdicts.is_null(), "fraud", "is empty")
    table.flag(known_times > now_micros(), "known_time", "must not be in the future")
    columns = (
        table.identifiers("transaction_id"),
        table.text("decision_id"),
        table.text("source"),
        verdicts,
        known_times,
    )
    labels = []
    for row, (transaction_id, decision_id, source, fraud, known_time) in enumerate(zip(*columns, strict=True)):
        # A request's source is printable ASCII.
        source = " ".join((source or "file").replace("\0", " ").split()).encode("ascii", "replace").decode()
        label = PaymentLabel(fraud=bool(fraud), source=mask(source)[:64])
        if transaction_id:
            label.transaction_id = transaction_id
        elif decision_id:
            label.decision_id = decision_id.lower()
        if known_time is not None:
            label.known_time.FromMicroseconds(known_time)
        if problem := problem_with(label):
            table.problems.setdefault(row, problem)
        labels.append(label)
    table.require_clean()
    return labels
