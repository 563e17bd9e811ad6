"""Card payments in files: scoring and evaluation, with the service's own features and scorer."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from fourtell.card.v1.policy_pb2 import Policy
from fourtell.errors import InvalidInput
from fourtell.inference.model import Model
from fourtell.offline.evaluation.predictions import Predictions, banded
from fourtell.offline.tables.cells import YES_OR_NO
from fourtell.offline.tables.moments import join_date_parts
from fourtell.offline.tables.scoring import error_row
from fourtell.offline.tables.table import Table
from fourtell.signal import FileInput
from fourtell_card.constants import LABELS
from fourtell_card.features.columns import card_groups
from fourtell_card.files.columns import ALIASES
from fourtell_card.files.disputes import label_from_file, label_from_own_columns
from fourtell_card.files.held_out import held_out
from fourtell_card.files.layouts import PAYMENT_LAYOUTS
from fourtell_card.files.rates import rates_from_file
from fourtell_card.files.reading import IN_DISPUTE_WINDOW, PaymentFile
from fourtell_card.files.scoring import read_for, score_in_chunks
from fourtell_card.files.unread import refuse_unread_fields
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.scorer import Scorer


def score(table: Table, model: Model) -> Iterator[dict[str, Any]]:
    scorer = Scorer(model, threads=0)
    file = read_for(scorer, table)
    explain = table.choices("explain", YES_OR_NO).fill_null(0).to_numpy() == 1
    counted, feature_batch = file.feature_batch(scorer.input_spec.label_delay_days, scorer.input_spec.declared_features)

    def replies() -> Iterator[list[dict[str, Any]]]:
        for chunk, scored in score_in_chunks(scorer, CompiledPolicy(Policy()), feature_batch, np.arange(len(counted))):
            answered = scorer.replies(scored, explain[counted[chunk]])
            for index in np.flatnonzero(explain[counted[chunk]]):
                answered[index]["features"] = feature_batch.named(chunk[index])
            yield answered

    heading = {"model": {"name": model.manifest.method, "version": model.bundle.version}}
    return (
        reply if "error" in reply else heading | reply
        for reply in _in_file_order(file, chain.from_iterable(replies()), scorer)
    )


def _in_file_order(file: PaymentFile, replies: Iterator[dict[str, Any]], scorer: Scorer) -> Iterator[dict[str, Any]]:
    """Puts the bad rows, refunds and repeats back among the counted rows' replies."""
    repeated: dict[int, Any] = dict.fromkeys(file.first[file.first != np.arange(len(file.first))].tolist())
    for row, (first, amount) in enumerate(zip(file.first.tolist(), file.given["amount"], strict=True)):
        if row in file.table.problems:
            reply = error_row(file.table.problems[row])
        elif first != row:
            reply = repeated[first]
        else:
            reply = scorer.refund_reply if amount < 0 else next(replies)
        if row in repeated:
            repeated[row] = reply
        yield reply


def predict(table: Table, model: Model, split: str | None) -> Predictions:
    table.require("label")
    scorer = Scorer(model, threads=0)
    file = read_for(scorer, table)
    evaluated = held_out(scorer, file, file.settled_labels(), split)
    rows = evaluated.rows[~np.isnan(evaluated.true_labels[evaluated.rows])]
    if not len(rows):
        raise InvalidInput(f"{table.path} has no labelled payment to evaluate on, other than any {IN_DISPUTE_WINDOW}")
    chunks = score_in_chunks(scorer, CompiledPolicy(Policy()), evaluated.feature_batch, rows)
    fraud = np.concatenate([scored.probability for _, scored in chunks])
    payments = evaluated.feature_batch.payments.take(rows)

    def describe(row: int) -> str:
        when = np.datetime64(payments.time.item(row), "us").astype("datetime64[s]")
        return f"{when}: {payments.amount[row]:,.2f} {scorer.input_spec.currency} {payments.category[row]}"

    return Predictions(
        LABELS,
        evaluated.true_labels[rows].astype(int),
        np.column_stack([1 - fraud, fraud]),
        evaluated.which,
        model.manifest.thresholds["review"],
        card_groups(payments),
        slices={
            "amount": banded(payments.amount, (10, 50, 200, 1000)),
            "category": payments.category,
            "earlier payments in 30 days": banded(evaluated.feature_batch["card_count_30d"][rows], (1, 10, 50)),
        },
        plain_inputs=np.column_stack([np.log1p(payments.amount), payments.hour]),
        describe=describe,
        patterns=np.array(table.text("fraud_pattern").fill_null(""), object)[evaluated.in_table[rows]],
    )


def _complete(table: Table) -> None:
    join_date_parts(table)
    refuse_unread_fields(table)
    label_from_own_columns(table)


FILE_INPUT = FileInput(
    ALIASES,
    score,
    predict,
    secret_field="card_id",
    layouts=PAYMENT_LAYOUTS,
    complete=_complete,
    side_files={"disputes": label_from_file, "rates": rates_from_file},
)
