"""Edits that turn a text into a near neighbour, often of another sentiment, for a teacher to label."""

import random
import re

from fourtell.offline.text.unlabelled import drop_words, splice
from fourtell_sentiment.features import has_mark, marked, unmarked

# In a sentence, capitalised words are mostly names.
_NAME = re.compile(r"\b[A-Z][\w&]+(?: [A-Z][\w&]+){0,2}")
_NUMBER = re.compile(r"(?<![\w.])\d[\d,]*(?:\.\d+)?")
_WORD = re.compile(r"[A-Za-z]+")
_JOINS = (" while ", " as ", ", but ", "; ", ". ", ", and ", " even as ", " after ", ", though ")

# Each line holds words that can take one another's place: those of one direction, a bar, and those of the other.
_OPPOSITES = """
rise climb jump surge soar increase grow gain|fall drop slide plunge sink decrease shrink slump decline
rises climbs jumps surges soars increases grows|falls drops slides plunges sinks decreases shrinks declines
rallies rebounds gains spikes|slumps tumbles eases dips
rose climbed jumped surged soared increased grew|fell dropped slid plunged sank decreased shrank declined
rallied rebounded doubled spiked|slumped tumbled halved eased
rising climbing surging soaring increasing growing mounting|falling dropping plunging shrinking declining easing
up|down
higher|lower
high peak|low
highs|lows
highest|lowest
above|below
more|less fewer
beat top exceed|miss trail
beats tops exceeds|misses trails lags
topped exceeded|missed lagged
raise boost lift hike|cut slash reduce trim suspend
raises boosts lifts hikes|cuts lowers slashes reduces trims suspends withdraws
raised boosted lifted hiked|lowered slashed reduced trimmed suspended
upgrade|downgrade
upgrades|downgrades
upgraded|downgraded
outperform overweight|underperform underweight
buy|sell
buying|selling
bought|sold
long|short
calls|puts
bullish|bearish
bulls|bears
green|red
profit|loss
profits|losses
surplus|deficit
inflows|outflows
widens deepens|narrows
widened deepened|narrowed
strong robust solid upbeat good|weak poor soft gloomy bad
stronger better|weaker worse
strongest best|weakest worst
positive|negative
improve|worsen
improves strengthens accelerates|worsens weakens slows deteriorates
improved strengthened accelerated|worsened weakened slowed deteriorated
wins secures|loses
won secured|lost
approves clears accepts|rejects blocks denies
approved cleared accepted|rejected blocked denied
passes meets|fails
opens resumes|closes halts
optimistic confident|pessimistic worried
"""
_SIDES = [[side.split() for side in line.split("|")] for line in _OPPOSITES.strip().splitlines()]
_SAME = {word: side for sides in _SIDES for side in sides for word in side}
_OPPOSITE = {word: other for sides in _SIDES for side, other in (sides, sides[::-1]) for word in side}
_AUXILIARY = re.compile(r"\b(?:is|are|was|were|will|would|has|have|had|does|did|do|should|could)\b( not\b)?")


def _replace_word(text: str, choices: dict[str, list[str]], rng: random.Random) -> str:
    if not (found := [word for word in _WORD.finditer(text) if word[0].lower() in choices]):
        return text
    old = rng.choice(found)
    new = rng.choice(choices[old[0].lower()])
    new = new.upper() if old[0].isupper() else new.capitalize() if old[0][0].isupper() else new
    return text[: old.start()] + new + text[old.end() :]


def opposite_word(text: str, _: str, rng: random.Random) -> str:
    return _replace_word(text, _OPPOSITE, rng)


def similar_word(text: str, _: str, rng: random.Random) -> str:
    return _replace_word(text, _SAME, rng)


def negate(text: str, _: str, rng: random.Random) -> str:
    """Adds "not" after an auxiliary verb, or takes it away."""
    if not (found := list(_AUXILIARY.finditer(text))):
        return text
    verb = rng.choice(found)
    return text[: verb.start(1)] + text[verb.end() :] if verb[1] else f"{text[: verb.end()]} not{text[verb.end() :]}"


def swap_numbers(text: str, _: str, rng: random.Random) -> str:
    if len(found := list(_NUMBER.finditer(text))) < 2:
        return text
    first, second = found[(at := rng.randrange(len(found) - 1)) : at + 2]
    return text[: first.start()] + second[0] + text[first.end() : second.start()] + first[0] + text[second.end() :]


def borrow_name(text: str, other: str, rng: random.Random) -> str:
    names, others = _NAME.findall(text), _NAME.findall(other)
    return text.replace(rng.choice(names), rng.choice(others)) if names and others else text


def mark_name(text: str, _: str, rng: random.Random) -> str:
    """Asks about one of the text's names, perhaps in place of the one that was marked."""
    names = _NAME.findall(text)
    return marked(unmarked(text), [rng.choice(names)]) if names and not text.istitle() else text


def join(text: str, other: str, rng: random.Random) -> str:
    """Two short texts as one, which teaches which clause a mark belongs to."""
    if len(text) + len(other) > 220:
        return text
    clauses = [text if has_mark(text) else mark_name(text, other, rng), unmarked(other)]
    first, second = rng.sample(clauses, 2)
    return first.rstrip(".") + rng.choice(_JOINS) + second


def splice_unmarked(text: str, other: str, rng: random.Random) -> str:
    return splice(unmarked(text), unmarked(other), rng)


EDITS = (
    *[opposite_word] * 4,
    *(similar_word, negate, swap_numbers, borrow_name, mark_name, join, splice_unmarked, drop_words),
)
