"""What English says of a word: whether a dictionary has it, and how often it is used."""

from collections.abc import Mapping
from functools import cache
from math import log10

from simplemma.strategies.dictionaries import DefaultDictionaryFactory
from wordfreq import get_frequency_dict


def word_set(written: str) -> frozenset[str]:
    return frozenset(written.split())


# Thresholds on the Zipf scale: "chevron" is rare, "target" is familiar, and "news" is everyday.
RARE, FAMILIAR, EVERYDAY = 3.5, 4.2, 4.9
FUNCTION_WORDS = word_set(
    "a about after against ahead all also amid among an and any are as at be because been before being between but by "
    "can could did do does during for from had has have he her here his how if in inside into is it its just like may "
    "might more must my near new no nor not now of off on onto or our out over per she should since so still than that "
    "the their them there these they this those through to too under until up upon us v versus via vs was we were "
    "what when where which while who why will with within without would you your"
)
_IRREGULAR_VERBS = word_set(
    "is are has have was were had will would could may might must should can does did won said says fell rose sold "
    "bought took made got hit cut set beat lost sank paid"
)


@cache
def _lemmas() -> Mapping[str, str]:
    """Each dictionary word's base form. Proper nouns have their capital."""
    return DefaultDictionaryFactory().get_dictionary("en")


@cache
def _frequencies() -> Mapping[str, float]:
    return get_frequency_dict("en", "small")


def zipf(word: str) -> float:
    """The logarithm of a lower-case word's uses in a billion: 7 for "the", 4 for "visa", and 0 for any below 3."""
    frequency = _frequencies().get(word)
    return log10(frequency) + 9 if frequency else 0.0


def is_common_word(word: str) -> bool:
    """Whether a lower-case word is in the dictionary as such."""
    return word in _lemmas()


def is_proper_noun(word: str) -> bool:
    """Whether a lower-case word is in the dictionary with a capital, as places and people are."""
    return word.capitalize() in _lemmas()


def lemma(word: str) -> str:
    """The base form of a lower-case word: "fall" for "fell"."""
    return _lemmas().get(word, word).lower()


def is_verb(word: str) -> bool:
    """Whether a lower-case word could be the verb of a singular subject, as "cuts" and "raised" could."""
    if word in _IRREGULAR_VERBS:
        return True
    base = lemma(word)
    if base == word or not word.endswith(("s", "ed")):
        return False
    # The dictionary has no parts of speech, but only a verb has a form in -ing.
    return word.endswith("ed") or any(
        is_common_word(stem + "ing") for stem in (base, base.removesuffix("e"), base + base[-1])
    )
