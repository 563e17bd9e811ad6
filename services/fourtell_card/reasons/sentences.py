"""The reason code of each model input, and the sentence that gives its value."""

import math
from string import Formatter
from typing import Any

from fourtell.conditions.values import ATTRIBUTE
from fourtell.feature_store.features import MOST_DISTINCT
from fourtell_card.entities import field_of
from fourtell_card.features.definitions import FEATURES
from fourtell_card.inputs.spec import PAIR, InputSpec
from fourtell_card.inputs.target_encoding import ENCODED_INPUTS

_SENTENCES = {feature.name: (feature.code, feature.sentence) for feature in FEATURES if feature.code} | ENCODED_INPUTS
_NEEDED = {feature.name: field_of(feature.needs) for feature in FEATURES if feature.needs}
_TEXTS = {"category": ("CATEGORY", "the category"), PAIR: ("MERCHANT", "the merchant and category")}
_UNKNOWN = {
    "TIME_OF_DAY": "the hour is not known",
    "TRAVEL": "no earlier place is known",
    "MERCHANT_FRAUD": "little is known of this merchant",
    "NEW_MERCHANT": "no merchant was given",
    "NEW_CATEGORY": "no category was given",
}
_UNITS = ((2 * 86_400, 86_400, "day"), (2 * 3600, 3600, "hour"), (120, 60, "minute"), (0, 1, "second"))


def _counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if round(count) == 1 else 's'}"


class _Words(Formatter):
    def __init__(self, currency: str) -> None:
        self._currency = currency

    def format_field(self, value: Any, format_spec: str) -> str:
        match format_spec:
            case "money":
                return f"{value:,.2f} {self._currency}"
            case "payments" | "days":
                return _counted(value, format_spec[:-1])
            case "other cards":
                return _counted(value, "other card").replace(f"{MOST_DISTINCT} ", f"{MOST_DISTINCT} or more ")
            case "duration":
                return next(_counted(value // size, noun) for least, size, noun in _UNITS if value >= least)
            case "lift":
                return "over 1,000" if value > math.log(1000) else f"{math.exp(value):.3g}"
        return format(value, format_spec)


def code_of(name: str) -> str:
    if name in _SENTENCES or name in _TEXTS:
        return (_SENTENCES.get(name) or _TEXTS[name])[0]
    return "ATTRIBUTE" if name.startswith(ATTRIBUTE) else "DECLARED_FEATURE"


def sentence(name: str, value: float, input_spec: InputSpec) -> str:
    if name in _SENTENCES:
        code, template = _SENTENCES[name]
        if math.isnan(value):
            if name in _NEEDED:
                return f"no {_NEEDED[name]} was given"
            return _UNKNOWN.get(code, "the card has few recent payments to compare with")
        if "|" in template:
            return template.split("|")[int(value)]
        return _Words(input_spec.currency).format(template, value)
    subject = _TEXTS[name][1] if name in _TEXTS else name.removeprefix(ATTRIBUTE)
    if math.isnan(value):
        return f"{subject} is missing, or new to the model"
    shown = input_spec.vocabularies[name][int(value)] if name in input_spec.vocabularies else f"{value:.6g}"
    return f"{subject} is {shown}"
