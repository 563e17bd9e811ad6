"""The sentiment of texts: as a whole or toward an entity, and by sentence where they are long."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np

from fourtell.inference.model import Model
from fourtell.text.classifier import TextClassifier
from fourtell.text.encoder import Encoder, Window
from fourtell.text.places import Span, places_of
from fourtell_sentiment.constants import LABELS
from fourtell_sentiment.features import SentimentHandling
from fourtell_sentiment.figures import without_comparisons
from fourtell_sentiment.passages import Passage

# Turns probabilities, in the order of LABELS, into a score.
POLARITY = np.array([-1.0, 0.0, 1.0])


@dataclass(frozen=True)
class EncodedText:
    """The windows that the model is to read of one text, each with its passage."""

    windows: list[Window]
    # A passage that is too long for one window is here once for each, with that window's words.
    passages: list[Passage]


@dataclass(frozen=True)
class Sentiment:
    """The prediction for one text, and for each passage of it that was read."""

    passages: list[Passage]
    # [passage, class], in the order of LABELS
    by_passage: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """Most of an article is neutral, and a plain mean would drown the sentences that are not."""
        return (1.01 - self.by_passage[:, 1]) ** 2 + [passage.weight for passage in self.passages]

    @cached_property
    def probabilities(self) -> np.ndarray:
        if len(self.passages) == 1:
            return self.by_passage[0]
        return np.average(self.by_passage, axis=0, weights=self.weights)

    @property
    def score(self) -> float:
        return float(self.probabilities @ POLARITY)


class SentimentClassifier(TextClassifier):
    """A sentiment bundle's model, given text in the form that the bundle states."""

    def __init__(self, model: Model) -> None:
        self.handling = SentimentHandling.model_validate(model.manifest.settings)
        order = [model.manifest.labels.index(label) for label in LABELS]
        encoder = Encoder(model.bundle.path, self.handling)
        super().__init__(encoder, lambda tensors: model.probabilities(tensors)[:, order])

    def windows(self, texts: Sequence[str], contexts: Sequence[str] = ()) -> list[Window]:
        return super().windows(list(map(self.handling.model_input, texts)), contexts)

    def encode(self, texts: Iterable[Sequence[Passage]]) -> Iterator[EncodedText]:
        """One for each list of passages. A passage that several have is tokenised once."""
        windows_of = cache(lambda text: self.windows([text]))
        for passages in texts:
            yield EncodedText(
                [window for passage in passages for window in windows_of(passage.text)],
                [part for passage in passages for part in self._parts(passage, windows_of(passage.text))],
            )

    def _parts(self, passage: Passage, windows: Sequence[Window]) -> list[Passage]:
        """The passage's windows in words that can be shown, and read again."""
        if not self.handling.rewrites:
            return [replace(passage, text=window.text) for window in windows]
        if len(windows) == 1:
            return [passage]
        return [replace(passage, text=without_comparisons(window.text)) for window in windows]

    def sentiments(self, texts: Sequence[EncodedText]) -> list[Sentiment]:
        """None of the texts may be empty."""
        found = self.probabilities([text.windows for text in texts])
        return [Sentiment(text.passages, by_passage) for text, by_passage in zip(texts, found, strict=True)]

    def explain(self, sentiment: Sentiment, text: str) -> list[tuple[str, float, Span]]:
        """The words that moved the weightiest passage's score most, each with its effect and its place in `text`."""
        passage = sentiment.passages[sentiment.weights.argmax()]
        words = passage.text.split()
        places = places_of(words, text, passage.span)
        return [(words[at], effect, places[at]) for at, effect in self.word_effects(words, POLARITY).items()]
