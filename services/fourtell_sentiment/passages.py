"""Cuts a text into the passages that are scored, and picks those that are about an entity."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import compress, groupby
from operator import attrgetter

import sentencex

from fourtell.text.places import Span
from fourtell_sentiment.boilerplate import boilerplate
from fourtell_sentiment.features import SentimentHandling, has_mark, marked
from fourtell_sentiment.subjects import on_subject

# A text of up to this many characters is a headline or a post, whose sentences only make sense together.
LONGEST_POST = 280
# The same, for a bundle that does not follow articles.
_WHOLE_UP_TO = 450
# A line break inside a sentence is followed by a small letter or a figure.
_LINE = re.compile(r"\S(?:[^\n]|\n(?=[ \t]*[a-z(]|[ \t]*\$?\d[\d,.]*[ %][ a-z]))*")
# What an article's sentences count for even if they are neutral: all of them together, and the headline and the lead
# besides. In sum it is less than one sentence of clear news, so such news is never lost, and a faint hint is.
_BODY_WEIGHT, _OPENING_WEIGHT = 0.3, 0.15


@dataclass(frozen=True)
class Passage:
    # Cleaned, and marked once an entity has been chosen.
    text: str
    # Where it is in the text as written.
    span: Span
    paragraph: int = 0
    is_boilerplate: bool = False
    # What it counts for in an article, whatever it says.
    weight: float = 0.0


def _sentences(text: str, start: int, end: int, handling: SentimentHandling) -> Iterator[Passage]:
    for sentence in sentencex.segment("en", text[start:end]):
        start = max(start, text.find(sentence, start))
        if cleaned := handling.clean(sentence):
            yield Passage(cleaned, (start, start + len(sentence)))
        start += len(sentence)


def _article(text: str, handling: SentimentHandling) -> list[Passage]:
    """Its sentences, of which the first two that are not boilerplate are the headline and the lead."""
    lines = [list(_sentences(text, *line.span(), handling)) for line in _LINE.finditer(text)]
    written = [[text[slice(*sentence.span)].strip() for sentence in line] for line in lines]
    sentences = [replace(sentence, paragraph=number) for number, line in enumerate(lines) for sentence in line]
    weights = iter([_OPENING_WEIGHT] * 2)
    return [
        replace(sentence, is_boilerplate=True) if is_boilerplate else replace(sentence, weight=next(weights, 0.0))
        for sentence, is_boilerplate in zip(sentences, boilerplate(written), strict=True)
    ]


# A text is often asked about several entities in a row.
@lru_cache(maxsize=1)
def _split(text: str, handling: SentimentHandling) -> Sequence[Passage]:
    """A short text whole, and a longer one by sentence."""
    whole = Passage(handling.clean(text), (0, len(text)))
    if not handling.follows_articles:
        return [whole] if len(whole.text) <= _WHOLE_UP_TO else list(_sentences(text, *whole.span, handling))
    sentences = _article(text, handling)
    is_post = len(whole.text) <= LONGEST_POST and not any(each.is_boilerplate for each in sentences)
    return [whole] if is_post else sentences


def passages_about(text: str, names: Sequence[str], handling: SentimentHandling) -> list[Passage]:
    """The passages that are about the entity with these names, marked. With no names, those about anything.

    Empty if the entity is never mentioned. Boilerplate is read only where there is nothing else.
    """
    passages = [replace(passage, text=marked(passage.text, names)) for passage in _split(text, handling)]
    mentions = [passage for passage in passages if has_mark(passage.text) or not names]
    if not handling.follows_articles:
        return mentions
    chosen = [passage for passage in mentions if not passage.is_boilerplate]
    if names and chosen:
        story = [passage for passage in passages if not passage.is_boilerplate]
        paragraphs = [[each.text for each in group] for _, group in groupby(story, attrgetter("paragraph"))]
        chosen = list(compress(story, on_subject(paragraphs)))
    chosen = chosen or mentions
    return [replace(passage, weight=passage.weight + _BODY_WEIGHT / len(chosen)) for passage in chosen]
