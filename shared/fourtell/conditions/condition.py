"""One condition: checked when it is set, and evaluated on many rows at once."""

import re
from collections.abc import Callable
from enum import IntEnum
from functools import lru_cache
from typing import Any

import cel
import numpy as np

from fourtell.conditions.expression import Kind, Variable, Vocabulary, folded, translate
from fourtell.conditions.values import ATTRIBUTE, attribute_key

_FUNCTION = re.compile("size|contains|startsWith|endsWith|matches|has|min|max|double|int|uint|string|bool|type|dyn")
# What CEL raises for a value of the wrong type, a division by zero or an index out of range.
_FAILURES = (TypeError, RuntimeError, ValueError, ArithmeticError, IndexError)
# Low, middling and high values, to reach what stands behind an && or an ||.
_SAMPLE_NUMBERS = (-1.0, 0.0, 1.0, 1e12)
MOST_STEPS = 2000

# Gives a field's value for each row, with NaN or None where it is missing.
Values = Callable[[str], np.ndarray]


class InvalidCondition(Exception):
    """The message continues a sentence about the condition: "is not CEL"."""


class Result(IntEnum):
    DOES_NOT_HOLD = 0
    HOLDS = 1
    FAILED = 2


class Condition:
    def __init__(self, source: str, vocabulary: Vocabulary) -> None:
        try:
            cel.compile(source)
            self._expression = expression = translate(source, vocabulary)
            self._program = cel.compile(expression.source)
        except ValueError as error:
            raise InvalidCondition(f"is not CEL: {str(error).split('ERROR:')[-1].splitlines()[0][:200]}") from None
        self._variables = expression.variables
        self._looked_up = [Variable(ATTRIBUTE + name) for name in expression.looked_up]
        # Pairs of a field and the name of a list that it is tested against.
        self.list_tests = expression.list_tests
        # The fields whose values it reads. A list's test needs only a value's hash.
        self.compared_fields = {variable.source for variable in self._variables.values() if not variable.in_list}
        # The fields that it names, and with them the attributes that it may look up by a computed name.
        self.named_fields = self.compared_fields | {field for field, _ in self.list_tests}
        self.fields = self.named_fields | {variable.source for variable in self._looked_up}
        # An upper bound on the work for one row.
        self.steps = expression.steps
        # Most rows have the same few values, such as small counts, from one batch to the next.
        self._result_of = lru_cache(64, typed=True)(self._result)

    def check(self) -> None:
        """Refuses a condition that could never hold, or that would slow every call down."""
        expression = self._expression
        if len(expression.loop_variables) > 1:
            raise InvalidCondition("may hold one loop at most")
        attributes = (name.removeprefix(ATTRIBUTE) for name in self.named_fields if name.startswith(ATTRIBUTE))
        if misspelt := sorted(name for name in attributes if name != attribute_key(name)):
            raise InvalidCondition(f"must write the attribute {misspelt[0]} as {attribute_key(misspelt[0])}")
        if expression.problems:
            raise InvalidCondition(expression.problems[0])
        known = {*self._variables, *expression.loop_variables, "attributes"}
        if unknown := sorted(set(self._program.variables()) - known):
            raise InvalidCondition(f"names {unknown[0]}, which is not a feature")
        functions = (name for name in self._program.functions() if name.isalpha())
        if unknown := sorted(name for name in functions if not _FUNCTION.fullmatch(name)):
            raise InvalidCondition(f"calls {unknown[0]}, which is not a function")
        if self.steps > MOST_STEPS:
            raise InvalidCondition(
                f"takes {self.steps:,} steps, and the limit is {MOST_STEPS:,}: shorten its loop or its pattern"
            )
        self._try_on_samples()

    def _try_on_samples(self) -> None:
        out_of_range = 0
        for number in _SAMPLE_NUMBERS:
            samples = {Kind.NUMBER: number, Kind.TEXT: "1", Kind.FLAG: number > 0}
            context = {name: samples[each.kind] for name, each in self._variables.items() if each.kind in samples}
            try:
                if not isinstance(self._program.execute(context | {"attributes": {}}), bool):
                    raise InvalidCondition("must be true or false")
            except (KeyError, ArithmeticError):
                continue
            except IndexError:
                out_of_range += 1
            except _FAILURES as error:
                if not self._is_about_a_missing_value(error, context):
                    raise InvalidCondition(f"fails (features are doubles: write 2.0, not 2): {error}") from None
        if out_of_range == len(_SAMPLE_NUMBERS):
            raise InvalidCondition("has an index that is out of range")

    def evaluate(
        self, values: Values, count: int, in_list: Callable[[str, str], np.ndarray] | None = None
    ) -> np.ndarray:
        """A Result for each of `count` rows. Rows with the same values are evaluated once."""
        columns = [
            _column(
                variable,
                in_list(variable.source, variable.in_list) if variable.in_list and in_list else values(variable.source),
            )
            for variable in (*self._variables.values(), *self._looked_up)
        ]
        rows = list(zip(*columns, strict=True)) if columns else [()] * count
        results = {row: self._result_of(*row) for row in set(rows)}
        return np.array([results[row] for row in rows], np.int8) if any(results.values()) else np.zeros(count, np.int8)

    def _result(self, *row: Any) -> Result:
        """A condition on a missing value does not hold. Any other failure is reported."""
        context = {name: value for name, value in zip(self._variables, row, strict=False) if value is not None}
        looked_up = zip(self._expression.looked_up, row[len(self._variables) :], strict=True)
        context["attributes"] = {
            name: folded(value) if isinstance(value, str) else value for name, value in looked_up if value is not None
        }
        try:
            holds = self._program.execute(context)
        except KeyError:
            return Result.DOES_NOT_HOLD
        except _FAILURES as error:
            return Result.DOES_NOT_HOLD if self._is_about_a_missing_value(error, context) else Result.FAILED
        return Result(holds) if isinstance(holds, bool) else Result.FAILED

    def _is_about_a_missing_value(self, error: Exception, context: dict[str, Any]) -> bool:
        return any(f"variable or function: '{name}'" in str(error) for name in self._variables.keys() - context.keys())


def _column(variable: Variable, values: np.ndarray) -> list[Any]:
    """The variable's value for each row, or None where it is missing. Only NaN is unequal to itself."""
    found = values.tolist()
    if read := variable.read:
        found = [read(value) if value is not None and value == value else None for value in found]
    return [value if value is not None and value == value else variable.default for value in found]
