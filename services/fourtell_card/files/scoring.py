"""Scores a file's payments a chunk at a time, and chooses the rows to evaluate a model on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from fourtell.errors import InvalidInput
from fourtell.offline.evaluation.predictions import held_out_rows
from fourtell.offline.tables.table import Table
from fourtell.progress import progress
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.files.columns import flag_non_numbers
from fourtell_card.files.reading import PaymentFile, read_payments
from fourtell_card.inputs.spec import ATTRIBUTE
from fourtell_card.policy.compiled import CompiledPolicy
from fourtell_card.scorer import ScoredBatch, Scorer
from fourtell_card.training.periods import fingerprints, in_period

_CHUNK = 20_000


def read_for(scorer: Scorer, table: Table, more_attributes: Iterable[str] = ()) -> PaymentFile:
    input_spec = scorer.input_spec
    keys = {name.removeprefix(ATTRIBUTE) for name in input_spec.inputs if name.startswith(ATTRIBUTE)} | {
        *more_attributes
    }
    file = read_payments(table, input_spec.currency, keys, input_spec.uses_cards)
    for key in file.payments.attributes.keys() & scorer.inputs.number_attributes:
        flag_non_numbers(table, key, file.payments.attributes[key])
    return file


def score_in_chunks(
    scorer: Scorer, compiled_policy: CompiledPolicy, feature_batch: FeatureBatch, rows: np.ndarray
) -> Iterator[tuple[np.ndarray, ScoredBatch]]:
    for chunk in progress(np.split(rows, range(_CHUNK, len(rows), _CHUNK)), "Scoring"):
        yield chunk, scorer.score(feature_batch.take(chunk), compiled_policy)


@dataclass(frozen=True)
class HeldOutRows:
    """The rows of a labelled file that a model is evaluated on."""

    feature_batch: FeatureBatch
    rows: np.ndarray
    true_labels: np.ndarray
    inside_dispute_window: np.ndarray
    which: str


def held_out(scorer: Scorer, file: PaymentFile, true_labels: np.ndarray, split: str | None) -> HeldOutRows:
    """Earlier rows still count as history. A model's own training file is evaluated from its test period on."""
    counted, feature_batch = file.feature_batch(scorer.input_spec.label_delay_days)
    keep, which = held_out_rows(file.table, split) if "split" in file.table else (None, "")
    file.table.require_clean()
    if keep is not None:
        chosen = keep.to_numpy()[counted]
    else:
        learned_from = np.isin(scorer.input_spec.training_marks, fingerprints(feature_batch.payments)).sum() > 1
        split = split or ("test" if learned_from else "all")
        chosen = in_period(scorer.input_spec.periods, feature_batch.payments.time, split)
        which = "all" if split == "all" else f"the model's {split} period"
    if not chosen.any():
        raise InvalidInput(f"{file.table.path} has no payment in {which}; --split all takes every row")
    recent = file.inside_dispute_window()[counted]
    return HeldOutRows(feature_batch, np.flatnonzero(chosen), true_labels[counted], recent, which)
