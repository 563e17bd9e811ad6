"""Scores a file's payments a chunk at a time, and chooses the rows to evaluate a model on."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from fourtell.errors import InvalidInput
from fourtell.feature_store.declarations import Declaration
from fourtell.offline.evaluation.predictions import held_out_rows
from fourtell.offline.tables.table import Table
from fourtell.progress import progress
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.features.point_in_time import feature_set
from fourtell_card.files.columns import flag_non_numbers
from fourtell_card.files.reading import PaymentFile, read_payments
from fourtell_card.hashing import FILE_HASHER, Hasher
from fourtell_card.policy.compiled import CompiledPolicy, Listed
from fourtell_card.scorer import ScoredBatch, Scorer
from fourtell_card.training.periods import fingerprints, in_period

_CHUNK = 20_000


def read_for(
    scorer: Scorer,
    table: Table,
    policy: CompiledPolicy | None = None,
    declared: Sequence[Declaration] = (),
    hasher: Hasher = FILE_HASHER,
) -> PaymentFile:
    """`declared` are the user's features that the policy may read. The model brings its own."""
    input_spec = scorer.input_spec
    wanted = {*input_spec.inputs, *(policy.fields if policy else ())}
    wanted |= feature_set(_all_declared(scorer, declared)).fields
    file = read_payments(table, input_spec.currency, wanted, input_spec.uses_cards, hasher)
    for key in file.payments.attributes.keys() & scorer.inputs.number_attributes:
        flag_non_numbers(table, key, file.payments.attributes[key])
    return file


def _all_declared(scorer: Scorer, declared: Sequence[Declaration]) -> list[Declaration]:
    return list({each.name: each for each in (*declared, *scorer.input_spec.declared_features)}.values())


def score_in_chunks(
    scorer: Scorer,
    policy: CompiledPolicy,
    feature_batch: FeatureBatch,
    rows: np.ndarray,
    look_up_lists: Callable[[PaymentColumns], Listed] = lambda payments: {},
) -> Iterator[tuple[np.ndarray, ScoredBatch]]:
    for chunk in progress(np.split(rows, range(_CHUNK, len(rows), _CHUNK)), "Scoring"):
        features = feature_batch.take(chunk)
        yield chunk, scorer.score(features, policy, look_up_lists(features.payments))


@dataclass(frozen=True)
class HeldOutRows:
    """The rows of a labelled file that a model is evaluated on."""

    feature_batch: FeatureBatch
    rows: np.ndarray
    true_labels: np.ndarray
    inside_dispute_window: np.ndarray
    # Where each payment is in the file's table.
    in_table: np.ndarray
    which: str


def held_out(
    scorer: Scorer, file: PaymentFile, true_labels: np.ndarray, split: str | None, declared: Sequence[Declaration] = ()
) -> HeldOutRows:
    """Earlier rows still count as history. A model's own training file is evaluated from its test period on."""
    counted, feature_batch = file.feature_batch(scorer.input_spec.label_delay_days, _all_declared(scorer, declared))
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
    return HeldOutRows(feature_batch, np.flatnonzero(chosen), true_labels[counted], recent, counted, which)
