"""A policy's CEL rules: checked when they are set, and tried on payments."""

import math
import re
from collections.abc import Iterator
from typing import Any

import cel
import numpy as np

from fourtell.card.v1.policy_pb2 import Rule
from fourtell.errors import InvalidInput
from fourtell_card.features.definitions import COLUMNS, FeatureBatch
from fourtell_card.inputs.attributes import attribute_key, text_of

NO, HOLDS, FAILED = range(3)
_TEXTS = {"merchant": "merchant_name", "category": "category", "currency": "currency"}
_LOOP = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)")
_ATTRIBUTE = re.compile(r"""attributes\s*(?:\.|\[\s*["'])\s*(\w+)""")
_FUNCTION = re.compile("size|contains|startsWith|endsWith|matches|has|min|max|double|int|uint|string|bool|type|dyn")
_NUMBERS = (*COLUMNS, "fraud_probability")
_SAMPLE: dict[str, Any] = dict.fromkeys(_NUMBERS, 1.0) | dict.fromkeys(_TEXTS, "") | {"attributes": {}}
# An attribute that a rule treats as text.
_AS_TEXT = re.compile(
    r"""attributes\s*(?:\.|\[\s*["'])\s*(\w+)["'\]\s]*"""
    r"""(?:(?:[=!]=|in\s*\[)\s*["']|\.\s*(?:startsWith|endsWith|contains|matches))"""
)


class Condition:
    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        try:
            self._program = cel.compile(rule.when)
        except ValueError as error:
            raise self._refusal(f"is not CEL: {str(error).split('ERROR:')[-1].splitlines()[0][:200]}") from None
        self._variables = [name for name in self._program.variables() if name in _SAMPLE]

    def check(self) -> None:
        """Refuses a rule that could never be judged, so that a misspelling does not let fraud through."""
        loops = _LOOP.findall(self.rule.when)
        if len(loops) > 1:
            raise self._refusal("may hold one loop at most")
        if spelled := [name for name in _ATTRIBUTE.findall(self.rule.when) if name != attribute_key(name)]:
            raise self._refusal(f"must write the attribute {spelled[0]} as {attribute_key(spelled[0])}")
        if unknown := sorted(set(self._program.variables()) - {*_SAMPLE, *loops}):
            raise self._refusal(f"names {unknown[0]}, which is not a feature")
        if unknown := sorted(
            name for name in self._program.functions() if name.isalpha() and not _FUNCTION.fullmatch(name)
        ):
            raise self._refusal(f"calls {unknown[0]}, which is not a function")
        # Low, middling and high values, to reach what stands behind an && or an ||.
        for number in (-1.0, 1.0, 1e12):
            try:
                if not isinstance(self._program.execute(_SAMPLE | dict.fromkeys(_NUMBERS, number)), bool):
                    raise self._refusal("must be true or false")
            except (KeyError, ArithmeticError):
                continue
            except (TypeError, RuntimeError, ValueError) as error:
                raise self._refusal(f"cannot be judged (features are doubles: write 2.0, not 2): {error}") from None

    def _refusal(self, problem: str) -> InvalidInput:
        return InvalidInput(f"the rule `{self.rule.name}` {problem}", field="policy.rules")

    def outcomes(self, feature_batch: FeatureBatch, probability: np.ndarray) -> np.ndarray:
        """NO, HOLDS or FAILED for each payment. Payments that look alike to the rule are judged once."""
        columns = [self._column(name, feature_batch, probability) for name in self._variables]
        evaluated: dict[tuple[Any, ...], int] = {}
        found = np.empty(len(feature_batch), np.int8)
        for row, values in enumerate(zip(*columns, strict=True) if columns else [()] * len(feature_batch)):
            if values not in evaluated:
                evaluated[values] = self._outcome(values)
            found[row] = evaluated[values]
        return found

    def _column(self, name: str, feature_batch: FeatureBatch, probability: np.ndarray) -> Iterator[Any]:
        payments = feature_batch.payments
        if name in _TEXTS:
            return iter(getattr(payments, _TEXTS[name]))
        if name == "attributes":
            given = {key: values.tolist() for key, values in payments.attributes.items() if key in self.rule.when}
            # A code such as a BIN is a number in a CSV file, and must still equal the rule's '411111'.
            for key in given.keys() & _AS_TEXT.findall(self.rule.when):
                given[key] = [text_of(value) or None if isinstance(value, float) else value for value in given[key]]
            return (
                tuple((key, values[row]) for key, values in given.items() if _known(values[row]))
                for row in range(len(payments))
            )
        # A rule's 19.99 must equal the amount, which float32 would round.
        exact = {"fraud_probability": probability, "amount": payments.amount}
        values = exact[name] if name in exact else feature_batch[name]
        return (value if _known(value) else None for value in values.tolist())

    def _outcome(self, values: tuple[Any, ...]) -> int:
        """A condition on something unknown does not hold. Any other failure is reported."""
        context = {name: value for name, value in zip(self._variables, values, strict=True) if value is not None}
        if "attributes" in context:
            context["attributes"] = dict(context["attributes"])
        try:
            holds = self._program.execute(context)
        except KeyError:
            return NO
        except (TypeError, RuntimeError, ValueError, ArithmeticError) as error:
            unknown = self._variables - context.keys()
            return NO if any(f"variable or function: '{name}'" in str(error) for name in unknown) else FAILED
        return int(holds) if isinstance(holds, bool) else FAILED


def _known(value: Any) -> bool:
    return value is not None and not (isinstance(value, float) and math.isnan(value))
