"""Builds a model's input matrix, for training and for serving."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fourtell.conditions.values import ATTRIBUTE, as_numbers, number_of
from fourtell.errors import InvalidInput
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.columns import PaymentColumns
from fourtell_card.features.definitions import FEATURE_NAMES
from fourtell_card.inputs.attributes import word_of
from fourtell_card.inputs.spec import PAIR, InputSpec
from fourtell_card.inputs.target_encoding import ENCODED_INPUTS, TargetEncoding

_MOST_THAT_MAY_BE_MISSING = 0.5


def given_texts(payments: PaymentColumns, name: str) -> list[str]:
    """The column behind an input that has a vocabulary."""
    if name == "category":
        return payments.category.tolist()
    if name == PAIR:
        return [pair.strip() for pair in payments.merchant_name + " " + payments.category]
    return [word_of(value) for value in payments.values(name)]


def _first_payments_without_category(feature_batch: FeatureBatch) -> FeatureBatch:
    """A simulator gives each category a narrow band of fraud amounts, and $10 of fuel lies in one.

    That is too little to hold up a card of which nothing else is known.
    """
    if not (is_first := np.isnan(feature_batch["seconds_since_1"])).any():
        return feature_batch
    category = np.where(is_first, "", feature_batch.payments.category)
    return replace(feature_batch, payments=replace(feature_batch.payments, category=category))


class InputBuilder:
    def __init__(self, input_spec: InputSpec, encoding: TargetEncoding | None) -> None:
        self._input_spec = input_spec
        self._encoding = encoding
        self._places = {
            name: {value: place for place, value in enumerate(values)}
            for name, values in input_spec.vocabularies.items()
        }
        encoded = list(ENCODED_INPUTS) if encoding else []
        self._inputs = tuple(input_spec.inputs)
        # Where each encoded input goes in the matrix, and where it is in the encoding's output.
        self._encoded_to = [column for column, name in enumerate(self._inputs) if name in encoded]
        self._encoded_from = [encoded.index(name) for name in self._inputs if name in encoded]
        self._given = [
            (column, name)
            for column, name in enumerate(self._inputs)
            if name in self._places or name.startswith(ATTRIBUTE)
        ]
        declared = (declaration.name for declaration in input_spec.declared_features)
        if unknown := {*self._inputs} - {*FEATURE_NAMES, *declared, *encoded, *(name for _, name in self._given)}:
            raise InvalidInput(f"the model reads the feature {min(unknown)}, which this release does not compute")
        self.number_attributes = [
            name.removeprefix(ATTRIBUTE)
            for name in input_spec.inputs
            if name.startswith(ATTRIBUTE) and name not in self._places
        ]

    def problem_with(self, attributes: Mapping[str, Any]) -> InvalidInput | None:
        for name in self.number_attributes:
            if number_of(attributes.get(name)) is None:
                return InvalidInput("must be a number for this model", field=ATTRIBUTE + name)
        return None

    def build(self, feature_batch: FeatureBatch) -> tuple[np.ndarray, dict[int, str]]:
        """The matrix, and why some rows cannot be assessed."""
        if self._input_spec.simulated and "category" in self._places:
            feature_batch = _first_payments_without_category(feature_batch)
        matrix, lacking = feature_batch.select(self._inputs), np.zeros(len(feature_batch))
        if self._encoding:
            matrix[:, self._encoded_to] = self._encoding.inputs(feature_batch)[:, self._encoded_from]
        for column, name in self._given:
            if name in self._places:
                texts = given_texts(feature_batch.payments, name)
                matrix[:, column] = [self._places[name].get(text, np.nan) for text in texts]
                missing = np.array([not text for text in texts], bool)
            else:
                missing = np.isnan(numbers := as_numbers(feature_batch.payments.values(name)))
                matrix[:, column] = np.where(missing, self._input_spec.stand_ins.get(name, np.nan), numbers)
            lacking += missing * self._input_spec.reliance.get(name, 0)
        needed = ", ".join(name.removeprefix(ATTRIBUTE) for name in list(self._input_spec.reliance)[:8])
        reason = f"most of what the model reads is missing from `attributes` (it relies most on {needed})"
        return np.ascontiguousarray(matrix), dict.fromkeys(
            np.flatnonzero(lacking > _MOST_THAT_MAY_BE_MISSING).tolist(), reason
        )
