"""The reason code of each model input, and the sentence that gives its value."""

import math
import re
from collections.abc import Callable

from fourtell.conditions.values import ATTRIBUTE
from fourtell.feature_store.features import MOST_DISTINCT
from fourtell_card.entities import field_of
from fourtell_card.features.definitions import FEATURES
from fourtell_card.inputs.spec import PAIR, InputSpec
from fourtell_card.inputs.target_encoding import ENCODED_INPUTS

_SENTENCES = {feature.name: (feature.code, feature.sentence) for feature in FEATURES if feature.code} | ENCODED_INPUTS
# The request's field without which each of these features is unknown.
NEEDED_FIELDS = {feature.name: field_of(feature.needs) for feature in FEATURES if feature.needs}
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


def _duration(seconds: float) -> str:
    return next(_counted(seconds // size, noun) for least, size, noun in _UNITS if seconds >= least)


def _in_words(form: str, currency: str) -> Callable[[float], str]:
    """`form` is one of these names, or one of Python's format specifications."""
    writers: dict[str, Callable[[float], str]] = {
        "money": lambda value: f"{value:,.2f} {currency}",
        "payments": lambda value: _counted(value, "payment"),
        "days": lambda value: _counted(value, "day"),
        "other cards": lambda value: _counted(value, "or more other card" if value == MOST_DISTINCT else "other card"),
        "duration": _duration,
        "lift": lambda value: "over 1,000" if value > math.log(1000) else f"{math.exp(value):.3g}",
    }
    return writers.get(form, lambda value: format(value, form))


def code_of(name: str) -> str:
    if name in _SENTENCES or name in _TEXTS:
        return (_SENTENCES.get(name) or _TEXTS[name])[0]
    return "ATTRIBUTE" if name.startswith(ATTRIBUTE) else "DECLARED_FEATURE"


def _if_unknown(name: str) -> str:
    if name in NEEDED_FIELDS:
        return f"no {NEEDED_FIELDS[name]} was given"
    if name in _SENTENCES:
        return _UNKNOWN.get(code_of(name), "the card has few recent payments to compare with")
    return f"{_subject(name)} is missing, or new to the model"


def _subject(name: str) -> str:
    return _TEXTS[name][1] if name in _TEXTS else name.removeprefix(ATTRIBUTE)


def _if_known(name: str, input_spec: InputSpec) -> Callable[[float], str]:
    if name in input_spec.vocabularies:
        return lambda value: f"{_subject(name)} is {input_spec.vocabularies[name][int(value)]}"
    if name not in _SENTENCES:
        return lambda value: f"{_subject(name)} is {value:.6g}"
    if "|" in (template := _SENTENCES[name][1]):
        return lambda value: template.split("|")[int(value)]
    before, form, after = re.split(r"\{:?|\}", template)
    in_words = _in_words(form, input_spec.currency)
    return lambda value: before + in_words(value) + after


def sentence_writer(name: str, input_spec: InputSpec) -> Callable[[float | None], str]:
    """Puts a value of one input into words. None is an unknown value."""
    if_unknown, if_known = _if_unknown(name), _if_known(name, input_spec)
    return lambda value: if_unknown if value is None else if_known(value)
