"""A dataset as the matrices that a method fits."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fourtell.conditions.values import ATTRIBUTE, as_numbers
from fourtell.feature_store.features import DAY
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.columns import PaymentColumns, card_groups
from fourtell_card.inputs.matrix import InputBuilder, given_texts
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.inputs.target_encoding import ENCODED_INPUTS, TargetEncoding
from fourtell_card.training.cold_start import cold_start_copies
from fourtell_card.training.dataset import Dataset, vocabulary
from fourtell_card.training.target_encoding import fit_target_encoding

# Missing less often than this, an attribute's absence is not something that a model can have learned.
_SELDOM = 0.05
_FOLDS, _CHUNK = 4, 100_000


@dataclass(frozen=True)
class Matrices:
    input_spec: InputSpec
    train: np.ndarray
    train_labels: np.ndarray
    validation: np.ndarray
    validation_labels: np.ndarray


def attribute_inputs(dataset: Dataset) -> list[str]:
    return [ATTRIBUTE + key for key in dataset.attributes.numbers + dataset.attributes.texts]


def build_matrix(builder: InputBuilder, feature_batch: FeatureBatch, rows: np.ndarray) -> np.ndarray:
    chunks = np.split(rows, range(_CHUNK, len(rows), _CHUNK))
    return np.concatenate([builder.build(feature_batch.take(chunk))[0] for chunk in chunks])


def input_spec_for(dataset: Dataset, inputs: Sequence[str]) -> InputSpec:
    """Everything in it is learned from the training rows alone."""
    payments, true_labels = dataset.feature_batch.payments.take(dataset.train), dataset.labels(dataset.train)
    texts = ["category", *(ATTRIBUTE + key for key in dataset.attributes.texts)]
    input_spec = dataset.input_spec.model_copy(update={"inputs": list(inputs)}, deep=True)
    for name in inputs:
        if name not in texts and not name.startswith(ATTRIBUTE):
            continue
        if name in texts:
            input_spec.vocabularies[name] = vocabulary(words := given_texts(payments, name), true_labels)
            missing = words.count("") / len(words)
        else:
            missing = np.isnan(numbers := as_numbers(payments.values(name))).mean()
        if name != "category" and missing < _SELDOM:
            input_spec.reliance[name] = 0
            if name not in texts:
                input_spec.stand_ins[name] = float(np.nanmedian(numbers))
    return input_spec


def _folds(payments: PaymentColumns) -> np.ndarray:
    """A training row is encoded with the labels of other folds, since a live payment's fellow frauds have none yet.

    A fold is a set of cards. A card that pays once goes by its day, as an attack repeats one amount over many cards.
    """
    cards = card_groups(payments)
    _, card, counts = np.unique(cards, return_inverse=True, return_counts=True)
    return np.where((counts[card] == 1) & (cards > 0), payments.time // DAY, cards) % _FOLDS


def matrices(dataset: Dataset, inputs: Sequence[str], folder: Path, rng: np.random.Generator) -> Matrices:
    """Adds the cold-start copies, writes the target encoding if `inputs` reads it, and drops constant inputs."""
    feature_batch, input_spec = dataset.feature_batch, input_spec_for(dataset, inputs)
    has_cards = "card" in feature_batch.payments.entities
    variants = [(dataset.train, feature_batch, dataset.train)]
    if has_cards or any(input_spec.vocabularies.values()):
        rows, augmented = cold_start_copies(dataset, rng)
        variants.append((rows, augmented, np.arange(len(rows))))

    def encoding_from(rows: np.ndarray) -> TargetEncoding | None:
        if not ENCODED_INPUTS.keys() & inputs:
            return None
        return fit_target_encoding(
            feature_batch.payments.take(rows), dataset.labels(rows), input_spec.vocabularies["category"]
        )

    fold_of = _folds(feature_batch.payments)
    train = np.empty((sum(len(rows) for rows, _, _ in variants), len(inputs)), np.float32)
    labels: list[np.ndarray] = []
    for fold in range(_FOLDS):
        others = dataset.train[fold_of[dataset.train] != fold]
        builder = InputBuilder(input_spec, encoding_from(others if len(others) else dataset.train))
        for rows, variant, positions in variants:
            start, inside = sum(map(len, labels)), fold_of[rows] == fold
            train[start : start + inside.sum()] = build_matrix(builder, variant, positions[inside])
            labels.append(dataset.labels(rows[inside]))

    if encoding := encoding_from(dataset.train):
        encoding.write(folder)
    varies = np.fmin.reduce(train) < np.fmax.reduce(train)
    varies[list(inputs).index("amount")] = True
    input_spec.inputs = [name for name, kept in zip(inputs, varies, strict=True) if kept]
    input_spec.declared_features = [each for each in input_spec.declared_features if each.name in input_spec.inputs]
    validation = build_matrix(InputBuilder(input_spec, encoding), feature_batch, dataset.validation)
    return Matrices(
        input_spec, train[:, varies], np.concatenate(labels), validation, dataset.labels(dataset.validation)
    )
