"""Past payments and their labels from a file into the store. The file is checked whole before any of it is written."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice

import numpy as np

from fourtell.card.v1.card_pb2 import ScoreRequest
from fourtell.conditions.values import ATTRIBUTE
from fourtell.core import Caller, now_micros
from fourtell.decisions.labels import NewLabel, label_histories
from fourtell.errors import FourtellError, InvalidInput
from fourtell.feature_store.event_rows import load_events
from fourtell.offline.tables.table import Table
from fourtell.progress import note, progress
from fourtell.v1.common_pb2 import Receipt
from fourtell.validation import problem_with
from fourtell_card.constants import LABELS
from fourtell_card.entities import LINKING_FIELDS, OWN_ENTITY
from fourtell_card.features.columns import is_offset
from fourtell_card.files.attributes import other_columns, spread_objects
from fourtell_card.files.rates import attach_rates
from fourtell_card.files.reading import IN_DISPUTE_WINDOW, PaymentFile, read_payments
from fourtell_card.hashing import Hasher, hex_of
from fourtell_card.inputs.attributes import word_of
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.payment import Payment, read_payment
from fourtell_card.repeats import RepeatCheck, classify_repeats, has_card_and_amount_of
from fourtell_card.store.labels import label_payments
from fourtell_card.store.outcomes import NewOutcome, report_outcomes
from fourtell_card.store.repository import SqlPaymentRepository
from fourtell_card.training.screening import why_unfit

# Small enough that live calls, which wait for the same locks, hardly notice.
_CHUNK = 1000
_SOURCE = "backfill"


def _payments(file: PaymentFile, hasher: Hasher) -> Iterator[Payment]:
    """A row with no transaction id gets one from its main fields, so that a second run adds nothing."""
    alike: Counter[str] = Counter()
    for row, given in enumerate(file.given.iter_rows(named=True)):
        time, known_time = given.pop("time"), given.pop("known_time")
        own = {name.removeprefix(OWN_ENTITY): given.pop(name) for name in list(given) if name.startswith(OWN_ENTITY)}
        others = {name: given.pop(name) for name in LINKING_FIELDS if name in given}
        if is_offset(given["time_zone"] or ""):
            others["time_zone"] = given.pop("time_zone")
        request = ScoreRequest(**given)
        request.time.FromMicroseconds(time)
        main_fields = hasher("content", request.SerializeToString(deterministic=True).hex())
        request.MergeFrom(ScoreRequest(**others, entities={kind: text for kind, text in own.items() if text}))
        values = ((key, column.item(row)) for key, column in file.payments.attributes.items())
        if attributes := {key: value for key, value in values if word_of(value)}:
            request.attributes.update(attributes)
        if (attributes or own) and (problem := problem_with(request)):
            file.table.problems[row] = problem
        payment = read_payment(request, hasher)
        if not request.transaction_id:
            alike[main_fields] += 1
            payment.key = hasher.key("row", f"{main_fields} {alike[main_fields]}")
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
            stored = load_events(connection, [payment.key for payment in chunk])
        for payment in chunk:
            if (earlier := stored.get(payment.key)) and has_card_and_amount_of(payment, earlier):
                payment.fingerprint = earlier.fields["fingerprint"]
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
            result == Receipt(added=True)
            for result in label_payments(repository.features, connection, Caller(namespace, _SOURCE), new)
        )


def _needed_fields(repository: SqlPaymentRepository, input_spec: InputSpec, namespace: str) -> set[str]:
    """What the active model, the policy and the declared features read."""
    with repository.database.reading() as connection:
        session = repository.features.reading(connection)
        return {
            *input_spec.inputs,
            *repository.store.policies.in_force(session, namespace).fields,
            *session.catalogue.fields,
        }


def _read(table: Table, input_spec: InputSpec, needed: set[str]) -> PaymentFile:
    """With every column that could be a model's input, and any other that is needed."""
    if "date" not in table:
        table.require("time")
    spread_objects(table)
    wanted = {ATTRIBUTE + key for key in other_columns(table)} | {name for name in needed if name.startswith(ATTRIBUTE)}
    file = read_payments(table, input_spec.currency, wanted, input_spec.uses_cards)
    attributes = file.payments.attributes
    reasons = {key: why_unfit(file, key, values) for key, values in attributes.items() if ATTRIBUTE + key not in needed}
    unfit = {key: reason for key, reason in reasons.items() if reason}
    for key in unfit:
        del attributes[key]
    note("Entities: " + ", ".join(file.payments.entities))
    note("Attributes: " + (", ".join(attributes) or "none"))
    left_out = (f"{other_columns(table)[key]} ({reason})" for key, reason in unfit.items())
    note("Left out: " + (", ".join(left_out) or "none"))
    return file


def backfill(
    repository: SqlPaymentRepository, input_spec: InputSpec, table: Table, namespace: str, delay_days: float
) -> dict[str, int]:
    """Safe to run again after an interruption, and beside live traffic."""
    attach_rates([table], repository.store.rates.of(namespace))
    file = _read(table, input_spec, _needed_fields(repository, input_spec, namespace))
    hasher, labels, outcomes = repository.store.hasher_for(namespace), _file_labels(file, delay_days), file.outcomes()
    table.require_clean()
    for start, _, found in _in_chunks(repository, file, hasher, "Checking"):
        table.problems |= {start + position: conflict for position, conflict in found.conflicts.items()}
    table.require_clean()
    if unpriced := int(np.isnan(file.payments.amount).sum()):
        note(f"Counted but not summed, since no rate (`card set-rates`) converts them: {unpriced:,} payments")

    added = labelled = 0
    for start, payments, _ in _in_chunks(repository, file, hasher, "Storing"):
        for row, result in enumerate(repository.record(payments), start):
            if isinstance(result, FourtellError):
                raise InvalidInput(f"{table.path}, row {table.lines[row]}, {result}; the rows before it are stored")
            added += result
        rows = list(enumerate(payments, start))
        new_labels = [
            NewLabel(hex_of(payment.key), LABELS[labels[row][0]], _SOURCE, known_time=labels[row][1])
            for row, payment in rows
            if row in labels
        ]
        labelled += _attach_new(repository, namespace, new_labels) if new_labels else 0
        if reported := [
            NewOutcome(each.key, int(outcomes[row]), each.known_time) for row, each in rows if outcomes[row]
        ]:
            with repository.database.writing() as connection:
                report_outcomes(repository.features, connection, reported)
    return {"rows": len(table), "payments_added": added, "labels_added": labelled}
