"""Chooses the rows of a labelled file that a model is evaluated on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fourtell.errors import InvalidInput
from fourtell.feature_store.declarations import Declaration
from fourtell.offline.evaluation.predictions import held_out_rows
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.files.reading import PaymentFile
from fourtell_card.files.scoring import all_declared
from fourtell_card.scorer import Scorer
from fourtell_card.training.periods import fingerprints, in_period


@dataclass(frozen=True)
class HeldOutRows:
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
    counted, feature_batch = file.feature_batch(scorer.input_spec.label_delay_days, all_declared(scorer, declared))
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
