"""Cuts a text into the passages that are scored, and picks those that are about an entity."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import sentencex

from fourtell_sentiment import articles
from fourtell_sentiment.features import SentimentHandling, has_mark, marked

# Headlines and posts are read whole, as in training.
_WHOLE_UP_TO = 450
# A line break inside a sentence is followed by a small letter or a figure.
_LINE = re.compile(r"\S(?:[^\n]|\n(?=[ \t]*[a-z(]|[ \t]*\$?\d[\d,.]*[ %][ a-z]))*")
_HEADLINE_WEIGHT, _LEAD_WEIGHT = 4.0, 2.0


@dataclass(frozen=True)
class Passage:
    # Cleaned, and marked once an entity has been chosen.
    text: str
    # Where it is in the text as written.
    span: tuple[int, int]
    # What its place in an article makes it count for. Boilerplate has 0.
    weight: float = 1.0


def _sentences(text: str, start: int, end: int, handling: SentimentHandling) -> Iterator[Passage]:
    for sentence in sentencex.segment("en", text[start:end]):
        start = max(start, text.find(sentence, start))
        if cleaned := handling.clean(sentence):
            yield Passage(cleaned, (start, start + len(sentence)))
        start += len(sentence)


def _article(text: str, handling: SentimentHandling) -> list[Passage]:
    """Its sentences, each with its weight."""
    lines = [list(_sentences(text, *line.span(), handling)) for line in _LINE.finditer(text)]
    written = [[text[slice(*sentence.span)].strip() for sentence in line] for line in lines]
    sentences = [sentence for line in lines for sentence in line]
    weights = iter((_HEADLINE_WEIGHT, _LEAD_WEIGHT))
    return [
        replace(sentence, weight=0.0 if is_boilerplate else next(weights, 1.0))
        for sentence, is_boilerplate in zip(sentences, articles.boilerplate(written), strict=True)
    ]


# A text is often asked about several entities in a row.
@lru_cache(maxsize=1)
def _split(text: str, handling: SentimentHandling) -> Sequence[Passage]:
    """A short text whole, and a longer one by sentence."""
    whole = Passage(handling.clean(text), (0, len(text)))
    if not handling.follows_articles:
        return [whole] if len(whole.text) <= _WHOLE_UP_TO else list(_sentences(text, *whole.span, handling))
    sentences = _article(text, handling)
    is_post = len(whole.text) <= articles.LONGEST_POST and all(sentence.weight for sentence in sentences)
    return [whole] if is_post else sentences


def passages_about(text: str, names: Sequence[str], handling: SentimentHandling) -> list[Passage]:
    """The passages that are about the entity with these names, marked. With no names, those about anything.

    Empty if the entity is never mentioned. Boilerplate is read only where there is nothing else.
    """
    passages = [replace(passage, text=marked(passage.text, names)) for passage in _split(text, handling)]
    mentions = [passage for passage in passages if has_mark(passage.text) or not names]
    chosen = [passage for passage in mentions if passage.weight]
    if names and chosen and handling.follows_articles:
        story = [passage for passage in passages if passage.weight]
        on_subject = articles.on_subject([passage.text for passage in story])
        chosen = [passage for passage, is_about in zip(story, on_subject, strict=True) if is_about]
    return chosen or [replace(passage, weight=1.0) for passage in mentions]
