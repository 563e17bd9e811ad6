"""Builds a model's input matrix, for training and for serving."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fourtell.errors import InvalidInput
from fourtell_card.features import COLUMNS, Described
from fourtell_card.inputs.attributes import as_numbers, number_of, text_of
from fourtell_card.inputs.looks import LOOK_INPUTS, Looks
from fourtell_card.inputs.recipe import ATTRIBUTE, PAIR, Recipe
from fourtell_card.payments import Payments

_MOST_THAT_MAY_BE_MISSING = 0.5


def given_values(payments: Payments, name: str) -> np.ndarray:
    """The column behind an attribute's input."""
    found = payments.attributes.get(name.removeprefix(ATTRIBUTE))
    return np.full(len(payments), np.nan) if found is None else found


def given_texts(payments: Payments, name: str) -> list[str]:
    """The column behind an input that has a vocabulary."""
    if name == "category":
        return payments.category.tolist()
    if name == PAIR:
        return [pair.strip() for pair in payments.merchant_name + " " + payments.category]
    return [text_of(value) for value in given_values(payments, name)]


def _first_payments_without_category(described: Described) -> Described:
    """A simulator gives each category a narrow band of fraud amounts, and $10 of fuel lies in one.

    That is too little to hold up a card of which nothing else is known.
    """
    if not (is_first := np.isnan(described["seconds_since_1"])).any():
        return described
    category = np.where(is_first, "", described.payments.category)
    return replace(described, payments=replace(described.payments, category=category))


class InputBuilder:
    def __init__(self, recipe: Recipe, looks: Looks | None) -> None:
        self._recipe = recipe
        self._looks = looks
        self._places = {
            name: {value: place for place, value in enumerate(values)} for name, values in recipe.vocabularies.items()
        }
        computed = [*COLUMNS, *(LOOK_INPUTS if looks else ())]
        self._computed_columns = np.flatnonzero([name in computed for name in recipe.inputs])
        self._computed = np.array([computed.index(name) for name in recipe.inputs if name in computed], int)
        self._others = [(column, name) for column, name in enumerate(recipe.inputs) if name not in computed]
        self.number_attributes = [
            name.removeprefix(ATTRIBUTE)
            for name in recipe.inputs
            if name.startswith(ATTRIBUTE) and name not in self._places
        ]

    def problem_with(self, attributes: Mapping[str, Any]) -> InvalidInput | None:
        wrong = next((name for name in self.number_attributes if number_of(attributes.get(name)) is None), None)
        return InvalidInput("must be a number for this model", field=ATTRIBUTE + wrong) if wrong else None

    def build(self, described: Described) -> tuple[np.ndarray, dict[int, str]]:
        """The matrix, and why some rows cannot be assessed."""
        if self._recipe.simulated:
            described = _first_payments_without_category(described)
        computed = described.values
        if self._looks:
            computed = np.concatenate([computed, self._looks.inputs(described)], axis=1, dtype=np.float32)
        matrix = np.empty((len(described), len(self._recipe.inputs)), np.float32)
        lacking = np.zeros(len(described))
        matrix[:, self._computed_columns] = computed[:, self._computed]
        for column, name in self._others:
            if name in self._places:
                texts = given_texts(described.payments, name)
                matrix[:, column] = [self._places[name].get(text, np.nan) for text in texts]
                missing = np.array([not text for text in texts], bool)
            else:
                missing = np.isnan(numbers := as_numbers(given_values(described.payments, name)))
                matrix[:, column] = np.where(missing, self._recipe.stand_ins.get(name, np.nan), numbers)
            lacking += missing * self._recipe.reliance.get(name, 0)
        needed = ", ".join(name.removeprefix(ATTRIBUTE) for name in list(self._recipe.reliance)[:8])
        reason = f"most of what the model reads is missing from `attributes` (it relies most on {needed})"
        return matrix, dict.fromkeys(np.flatnonzero(lacking > _MOST_THAT_MAY_BE_MISSING).tolist(), reason)
