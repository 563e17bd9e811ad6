"""Whether two stories say the same thing, in the same words or in others.

Counting a copy twice is a small error, and dropping a different story is a large one. So a rewording may reorder,
inflect, add, drop and use synonyms, but any sign of another subject, figure or direction makes two stories different.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from fourtell_sentiment.entities import lexicon
from fourtell_sentiment.entities.lexicon import word_set
from fourtell_sentiment.entities.tokens import normalised

# Each word, in its base form, stands for the first of its line.
_SYNONYMS = """
rise up gain jump climb surge soar rally increase grow high raise lift boost hike
fall down drop slump plunge tumble slide sink decline dip slip low cut slash reduce trim
beat top exceed surpass
miss lag disappoint
approve approval clear allow win
reject block deny refuse lose
buy acquire acquisition purchase takeover
sell sale divest revenue
estimate expectation consensus
forecast outlook guidance
profit earnings earning income
appoint name hire tap
resign quit
probe investigate investigation
launch unveil
billion bn bln
million mn mln m
percent pct
"""
_CANONICAL = {word: line.split()[0] for line in _SYNONYMS.strip().splitlines() for word in line.split()}
_DIRECTIONS = word_set("rise fall beat miss approve reject buy loss upgrade downgrade")
# One of these in only one of two stories turns a fact into its denial, its end or a mere prospect.
_QUALIFIERS = word_set(
    "not no never fail halt end cancel scrap abandon delay suspend complete near poise consider may could"
)
_FILLERS = (lexicon.FUNCTION_WORDS - _QUALIFIERS - {"up"}) | word_set(
    "say report source exclusive share stock inc corp co ltd plc s usd"
)
_TERM = re.compile(r"(?:(?<![\w.])[+-])?\d+(?:\.\d+)?|[^\W\d_]+")
_THOUSANDS_MARK = re.compile(r"(?<=\d),(?=\d{3})")

# Of the terms that either of two texts has, the share that both must have.
_REWORDED_OVERLAP = 0.6
# Of the shorter body's terms, the share that the longer one must have. Feeds cut a body at different lengths.
_BODY_OVERLAP = 0.7


@dataclass(frozen=True)
class Wording:
    """A text reduced to the terms that carry its meaning, in order."""

    terms: tuple[str, ...]
    # The terms that are proper nouns, as far as the text and the dictionary show.
    names: frozenset[str]

    @classmethod
    def of(cls, text: str, without: Collection[str] = ()) -> "Wording":
        """`without` holds lower-case words to leave out."""
        terms, names = [], set()
        for word in _TERM.findall(_THOUSANDS_MARK.sub("", normalised(text).replace("n't", " not"))):
            lower = word.lower()
            term = _CANONICAL.get(lower) or _CANONICAL.get(base := lexicon.lemma(lower), base)
            if lower not in without and term not in _FILLERS:
                terms.append(term)
                if word != lower and (lexicon.is_proper_noun(lower) or not lexicon.is_common_word(lower)):
                    names.add(term)
        return cls(tuple(terms), frozenset(names))

    @cached_property
    def term_set(self) -> frozenset[str]:
        return frozenset(self.terms)

    @cached_property
    def figures(self) -> list[str]:
        return [term for term in self.terms if term[-1].isdigit()]

    @cached_property
    def directions(self) -> list[str]:
        return list(dict.fromkeys(term for term in self.terms if term in _DIRECTIONS))


def _agree(first: Sequence[str], second: Sequence[str]) -> bool:
    """Whether the longer list holds all of the shorter one, in the same order."""
    shorter, longer = sorted((first, second), key=len)
    rest = iter(longer)
    return all(term in rest for term in shorter)


def contradict(first: Wording, second: Wording) -> bool:
    """Whether two texts give different figures or directions."""
    return not (_agree(first.figures, second.figures) and _agree(first.directions, second.directions))


def _name_different_things(first: Wording, second: Wording) -> bool:
    return bool(first.names - second.term_set and second.names - first.term_set)


def _differ_in_one_place(first: Wording, second: Wording) -> bool:
    """Whether only one term is swapped, as when a template is filled in twice: "new lung drug", "new breast drug"."""
    return len(first.terms) == len(second.terms) and sum(map(str.__ne__, first.terms, second.terms)) == 1


def same_headline(first: Wording, second: Wording) -> bool:
    ours, theirs = first.term_set, second.term_set
    shared = ours & theirs
    return (
        len(shared) >= max(2, _REWORDED_OVERLAP * len(ours | theirs))
        and first.directions == second.directions
        and not (ours ^ theirs) & _QUALIFIERS
        and not (contradict(first, second) or _name_different_things(first, second))
        and not _differ_in_one_place(first, second)
    )


def same_body(first: Wording, second: Wording) -> bool:
    ours, theirs = first.term_set, second.term_set
    return (
        len(ours & theirs) >= _BODY_OVERLAP * min(len(ours), len(theirs))
        and not (contradict(first, second) or _name_different_things(first, second))
        and not _differ_in_one_place(first, second)
    )
