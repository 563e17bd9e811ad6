"""Reads a file of labels, or of disputes, as the labels to store."""

from pathlib import Path

from fourtell.card.v1.card_pb2 import PaymentLabel
from fourtell.card_numbers import mask
from fourtell.core import now_micros
from fourtell.errors import InvalidInput
from fourtell.offline.tables.headers import column_key
from fourtell.offline.tables.reader import Columns, headers_of, read_table
from fourtell.offline.tables.table import Table
from fourtell.validation import problem_with
from fourtell_card.files.columns import ALIASES, LABEL_WORDS
from fourtell_card.files.disputes import DISPUTE_ALIASES, fraud_disputes
from fourtell_card.files.layouts import DISPUTE_LAYOUTS

_ALIASES = {
    "transaction_id": DISPUTE_ALIASES["transaction_id"],
    "decision_id": (),
    "fraud": ("label", *ALIASES["label"]),
    "source": (),
    "known_time": ("label_known_time", "label_time"),
}


def read_labels(path: Path, columns: Columns) -> list[tuple[int, PaymentLabel]]:
    """Each label, with its row's number. One bad row refuses the file, so that nothing is half loaded."""
    headers = headers_of(path, _ALIASES | DISPUTE_ALIASES, columns, DISPUTE_LAYOUTS)
    label_keys = set(map(column_key, ("fraud", *_ALIASES["fraud"])))
    has_labels = "fraud" in columns.mapped or not label_keys.isdisjoint(map(column_key, headers))
    if columns.conventions.layout or (not has_labels and any(layout.fits(headers) for layout in DISPUTE_LAYOUTS)):
        return _of_disputes(read_table(path, DISPUTE_ALIASES, columns, DISPUTE_LAYOUTS))
    table = read_table(path, _ALIASES, columns)
    if "fraud" not in table:
        raise InvalidInput(
            f"{path} has no column for fraud. Name one with --map fraud=COLUMN, "
            "or give --read layout=disputes if each row is a dispute"
        )
    return list(zip(table.lines, _of_verdicts(table), strict=True))


def _of_disputes(table: Table) -> list[tuple[int, PaymentLabel]]:
    labels = []
    for transaction_id, row, known_time, is_won in fraud_disputes(table).iter_rows():
        # An export does not say when a dispute was won, so that is known from now.
        source = "chargeback reversal" if is_won else "chargeback"
        label = PaymentLabel(transaction_id=transaction_id, fraud=not is_won, source=source)
        if known_time is not None and not is_won:
            label.known_time.FromMicroseconds(known_time)
        if problem := problem_with(label):
            table.problems.setdefault(row, problem)
        labels.append((table.lines[row], label))
    table.require_clean()
    return labels


def _of_verdicts(table: Table) -> list[PaymentLabel]:
    table.require("decision_id" if "decision_id" in table else "transaction_id")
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
