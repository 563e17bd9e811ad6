"""One rule of a policy: checked when it is set, and evaluated on a batch of payments."""

import math
import re
from enum import IntEnum
from typing import Any

import cel
import numpy as np

from fourtell.card.v1.policy_pb2 import Rule
from fourtell.errors import InvalidInput
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.definitions import FEATURE_NAMES
from fourtell_card.inputs.attributes import attribute_key
from fourtell_card.policy.expression import Kind, Variable, folded, translate

PROBABILITY = "fraud_probability"
_FUNCTION = re.compile("size|contains|startsWith|endsWith|matches|has|min|max|double|int|uint|string|bool|type|dyn")
# What CEL raises for a value of the wrong type, a division by zero or an index out of range.
_FAILURES = (TypeError, RuntimeError, ValueError, ArithmeticError, IndexError)
# Low, middling and high values, to reach what stands behind an && or an ||.
_SAMPLE_NUMBERS = (-1.0, 0.0, 1.0, 1e12)


class RuleResult(IntEnum):
    DOES_NOT_HOLD = 0
    HOLDS = 1
    FAILED = 2


class CompiledRule:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        try:
            cel.compile(rule.when)
            self._expression = translate(rule.when, {*FEATURE_NAMES, PROBABILITY})
            self._program = cel.compile(self._expression.source)
        except ValueError as error:
            raise self._refusal(f"is not CEL: {str(error).split('ERROR:')[-1].splitlines()[0][:200]}") from None
        self._variables = self._expression.variables
        self.reads_probability = PROBABILITY in self._variables
        # The attributes that it names, and with them those that it may look up by a computed name.
        self.attributes = {variable.source for variable in self._variables.values() if variable.is_attribute}
        self.possible_attributes = self.attributes | {*self._expression.looked_up}

    def check(self) -> None:
        """Refuses a rule that could never hold, so that a slip does not let fraud through."""
        expression = self._expression
        if len(expression.loop_variables) > 1:
            raise self._refusal("may hold one loop at most")
        if misspelt := sorted(name for name in self.attributes if name != attribute_key(name)):
            raise self._refusal(f"must write the attribute {misspelt[0]} as {attribute_key(misspelt[0])}")
        known = {*self._variables, *expression.loop_variables, "attributes"}
        if unknown := sorted(set(self._program.variables()) - known):
            raise self._refusal(f"names {unknown[0]}, which is not a feature")
        functions = (name for name in self._program.functions() if name.isalpha())
        if unknown := sorted(name for name in functions if not _FUNCTION.fullmatch(name)):
            raise self._refusal(f"calls {unknown[0]}, which is not a function")
        if expression.problems:
            raise self._refusal(expression.problems[0])
        self._try_on_samples()

    def _try_on_samples(self) -> None:
        out_of_range = 0
        for number in _SAMPLE_NUMBERS:
            samples = {Kind.NUMBER: number, Kind.TEXT: "1", Kind.FLAG: number > 0}
            context = {name: samples[each.kind] for name, each in self._variables.items() if each.kind in samples}
            try:
                if not isinstance(self._program.execute(context | {"attributes": {}}), bool):
                    raise self._refusal("must be true or false")
            except (KeyError, ArithmeticError):
                continue
            except IndexError:
                out_of_range += 1
            except _FAILURES as error:
                if not self._is_about_a_missing_value(error, context):
                    raise self._refusal(f"fails (features are doubles: write 2.0, not 2): {error}") from None
        if out_of_range == len(_SAMPLE_NUMBERS):
            raise self._refusal("has an index that is out of range")

    def _refusal(self, problem: str) -> InvalidInput:
        return InvalidInput(f"the rule `{self.rule.name}` {problem}", field="policy.rules")

    def evaluate(self, features: FeatureBatch, probability: np.ndarray) -> np.ndarray:
        """A RuleResult for each payment. Payments with the same values for the rule are evaluated once."""
        columns = [_column(variable, features, probability) for variable in self._variables.values()]
        columns += [_column(Variable(name, True), features, probability) for name in self._expression.looked_up]
        rows = list(zip(*columns, strict=True)) if columns else [()] * len(features)
        results = {values: self._result(values) for values in set(rows)}
        return np.array([results[values] for values in rows], np.int8)

    def _result(self, values: tuple[Any, ...]) -> RuleResult:
        """A condition on a missing value does not hold. Any other failure is reported."""
        context = {name: value for name, value in zip(self._variables, values, strict=False) if value is not None}
        looked_up = zip(self._expression.looked_up, values[len(self._variables) :], strict=True)
        context["attributes"] = {
            name: folded(value) if isinstance(value, str) else value for name, value in looked_up if value is not None
        }
        try:
            holds = self._program.execute(context)
        except KeyError:
            return RuleResult.DOES_NOT_HOLD
        except _FAILURES as error:
            return RuleResult.DOES_NOT_HOLD if self._is_about_a_missing_value(error, context) else RuleResult.FAILED
        return RuleResult(holds) if isinstance(holds, bool) else RuleResult.FAILED

    def _is_about_a_missing_value(self, error: Exception, context: dict[str, Any]) -> bool:
        return any(f"variable or function: '{name}'" in str(error) for name in self._variables.keys() - context.keys())


def _column(variable: Variable, features: FeatureBatch, probability: np.ndarray) -> list[Any]:
    """The variable's value for each payment, or None where it is missing."""
    payments = features.payments
    # A rule's 19.99 must equal the amount, which the features' float32 would round.
    exact = {PROBABILITY: probability, "amount": payments.amount, "merchant": payments.merchant_name}
    exact |= {"category": payments.category, "currency": payments.currency}
    if variable.is_attribute:
        values = payments.attributes.get(variable.source, np.full(len(features), np.nan))
    else:
        values = exact[variable.source] if variable.source in exact else features[variable.source]
    found = values.tolist()
    if variable.read:
        found = [variable.read(value) if _is_known(value) else None for value in found]
    return [value if _is_known(value) else variable.default for value in found]


def _is_known(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))
