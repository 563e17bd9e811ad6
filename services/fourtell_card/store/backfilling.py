"""Past payments and their labels from a file into the store. The file is checked whole before any of it is written."""

import math
from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.core import Caller, now_micros
from fourtell.decisions.labels import NewLabel, label_histories
from fourtell.errors import FourtellError, InvalidInput
from fourtell.messages import problem_with
from fourtell.offline.tables.table import Table
from fourtell.progress import note, progress
from fourtell.v1.common_pb2 import Receipt
from fourtell_card.constants import LABELS
from fourtell_card.features.columns import is_offset
from fourtell_card.files.columns import other_columns
from fourtell_card.files.reading import IN_DISPUTE_WINDOW, PaymentFile, read_payments
from fourtell_card.hashing import Hasher
from fourtell_card.inputs.attributes import text_of
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.payment import Payment, read_payment
from fourtell_card.repository import RepeatCheck, classify_repeats
from fourtell_card.store.labels import label_payments
from fourtell_card.store.repository import SqlPaymentRepository
from fourtell_card.store.unit_of_work import stored_payments
from fourtell_card.training.screening import why_unfit

# Small enough that live calls, which wait for the same locks, hardly notice.
_CHUNK = 1000
_SOURCE = "backfill"


def _payments(file: PaymentFile, hasher: Hasher) -> Iterator[Payment]:
    """A row with no transaction id gets one from its fields, attributes apart, so that a second run adds nothing."""
    alike: Counter[str] = Counter()
    for row, given in enumerate(file.given.iter_rows(named=True)):
        time, known_time = given.pop("time"), given.pop("known_time")
        # An offset is left out of a row's id, as it is out of a payment's fingerprint.
        offset = given.pop("time_zone") if is_offset(given["time_zone"] or "") else ""
        request = ScoreRequest(**given)
        request.time.FromMicroseconds(time)
        fields = hasher("content", request.SerializeToString(deterministic=True).hex())
        request.time_zone = offset or request.time_zone
        values = ((key, column.item(row)) for key, column in file.payments.attributes.items())
        if attributes := {key: value for key, value in values if text_of(value)}:
            request.attributes.update(attributes)
            if problem := problem_with(request):
                file.table.problems[row] = problem
        payment = read_payment(request, hasher)
        if not request.transaction_id:
            alike[fields] += 1
            payment.key = hasher("row", f"{fields} {alike[fields]}")
        payment.known_time = min(known_time, now_micros())
        yield payment


def _in_chunks(
    repository: SqlPaymentRepository, file: PaymentFile, hasher: Hasher, doing: str
) -> Iterator[tuple[int, list[Payment], RepeatCheck]]:
    """A stored payment with the same id, card and amount is the same one: exports seldom repeat a request exactly."""
    payments = _payments(file, hasher)
    for start in progress(range(0, len(file.table), _CHUNK), doing):
        chunk = list(islice(payments, _CHUNK))
        with repository.database.reading() as connection:
            stored = stored_payments(connection, chunk)
        for payment in chunk:
            if (
                (earlier := stored.get(payment.key))
                and earlier.card == payment.card
                and math.isclose(earlier.amount, payment.amount, rel_tol=1e-13)
            ):
                payment.fingerprint = earlier.fingerprint
        yield start, chunk, classify_repeats(chunk, stored)


def _file_labels(file: PaymentFile, delay_days: float) -> dict[int, tuple[bool, int]]:
    """By row, the label and its known time. A good payment past its dispute window needs no label."""
    true_labels, settled = file.known_labels(), ~file.inside_dispute_window()
    known = np.minimum(file.label_times(delay_days), now_micros())
    if unlabelled := int((np.isnan(true_labels) & settled).sum()):
        note(f"Without a label and past the dispute window, so good to `card train`: {unlabelled:,} payments")
    if undisputed := int((np.isnan(true_labels) & (file.true_labels() == 0)).sum()):
        note(f"Not labelled good, since they are {IN_DISPUTE_WINDOW}: {undisputed:,} payments")
    rows = np.flatnonzero((true_labels == 1) | ((true_labels == 0) & ~settled)).tolist()
    return {row: (bool(true_labels[row]), int(known[row])) for row in rows}


def _attach_new(repository: SqlPaymentRepository, namespace: str, labels: list[NewLabel]) -> int:
    """A file never overturns what was labelled since, or by anyone else."""
    with repository.database.writing() as connection:
        said = label_histories(connection, "card", namespace, [label.subject for label in labels])
        new = [
            label
            for label in labels
            if all(earlier.source == _SOURCE and earlier.label != label.label for earlier in said[label.subject])
        ]
        return sum(
            result == Receipt(added=True) for result in label_payments(connection, Caller(namespace, _SOURCE), new)
        )


def backfill(
    repository: SqlPaymentRepository, input_spec: InputSpec, table: Table, namespace: str, delay_days: float
) -> dict[str, int]:
    """Safe to run again after an interruption, and beside live traffic."""
    if "date" not in table:
        table.require("time")
    file, hasher = (
        read_payments(table, input_spec.currency, None, input_spec.uses_cards),
        repository.hasher_for(namespace),
    )
    verdicts = _file_labels(file, delay_days)
    table.require_clean()
    unfit = {
        key: reason for key, values in file.payments.attributes.items() if (reason := why_unfit(file, key, values))
    }
    for key in unfit:
        del file.payments.attributes[key]
    note("Attributes: " + (", ".join(file.payments.attributes) or "none"))
    note(
        "Left out: " + (", ".join(f"{other_columns(table)[key]} ({reason})" for key, reason in unfit.items()) or "none")
    )
    for start, _, found in _in_chunks(repository, file, hasher, "Checking"):
        table.problems |= {start + position: conflict for position, conflict in found.conflicts.items()}
    table.require_clean()

    added = labelled = 0
    for start, payments, _ in _in_chunks(repository, file, hasher, "Storing"):
        for row, result in enumerate(repository.record(payments), start):
            if isinstance(result, FourtellError):
                raise InvalidInput(f"{table.path}, row {table.lines[row]}, {result}; the rows before it are stored")
            added += result
        rows = ((payment.key, verdicts[row]) for row, payment in enumerate(payments, start) if row in verdicts)
        labelled += _attach_new(
            repository,
            namespace,
            [NewLabel(key, LABELS[fraud], _SOURCE, known_time=known) for key, (fraud, known) in rows],
        )
    return {"rows": len(table), "payments_added": added, "labels_added": labelled}
