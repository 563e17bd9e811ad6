"""The sentiment of texts: as a whole or toward an entity, and by sentence where they are long."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fourtell.inference.model import Model
from fourtell.text.classifier import Prediction, TextClassifier
from fourtell.text.encoder import Encoder
from fourtell.text.places import Span, places_of
from fourtell_sentiment.constants import LABELS
from fourtell_sentiment.features import SentimentHandling
from fourtell_sentiment.figures import without_comparisons
from fourtell_sentiment.passages import Passage

# Turns probabilities, in the order of LABELS, into a score.
POLARITY = np.array([-1.0, 0.0, 1.0])


@dataclass(frozen=True)
class Sentiment:
    """The prediction for one text, and for each window of it that was read."""

    # A passage that is too long for one window is here once for each.
    windows: list[Passage]
    # [window, class], in the order of LABELS
    by_window: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """Most of an article is neutral, and a plain mean would drown the sentences that are not."""
        return (1.01 - self.by_window[:, 1]) ** 2 + [window.weight for window in self.windows]

    @property
    def probabilities(self) -> np.ndarray:
        if len(self.windows) == 1:
            return self.by_window[0]
        return np.average(self.by_window, axis=0, weights=self.weights)

    @property
    def score(self) -> float:
        return float(self.probabilities @ POLARITY)


class SentimentClassifier(TextClassifier):
    """A sentiment bundle's model, given text in the form that the bundle states."""

    def __init__(self, model: Model) -> None:
        self.handling = SentimentHandling.model_validate(model.manifest.settings)
        order = [model.manifest.labels.index(label) for label in LABELS]
        super().__init__(Encoder(model.bundle.path), lambda tensors: model.probabilities(tensors)[:, order])

    def predict(self, texts: Sequence[str], contexts: Sequence[str] = ()) -> list[Prediction]:
        return super().predict(list(map(self.handling.model_input, texts)), contexts)

    def sentiments(self, texts: Sequence[Sequence[Passage]]) -> list[Sentiment]:
        """One for each list of passages, none of which may be empty. A repeated passage is read once."""
        distinct = list(dict.fromkeys(passage.text for passages in texts for passage in passages))
        predictions = dict(zip(distinct, self.predict(distinct), strict=True))
        return [
            Sentiment(
                [window for passage in passages for window in self._windows(passage, predictions[passage.text])],
                np.concatenate([predictions[passage.text].probabilities for passage in passages]),
            )
            for passages in texts
        ]

    def _windows(self, passage: Passage, prediction: Prediction) -> list[Passage]:
        """The passage's windows in words that can be shown, and read again."""
        if not self.handling.rewrites:
            return [replace(passage, text=window) for window in prediction.windows]
        if len(prediction.windows) == 1:
            return [passage]
        return [replace(passage, text=without_comparisons(window)) for window in prediction.windows]

    def explain(self, sentiment: Sentiment, text: str) -> list[tuple[str, float, Span]]:
        """The words that moved the weightiest window's score most, each with its effect and its place in `text`."""
        window = sentiment.windows[sentiment.weights.argmax()]
        words = window.text.split()
        places = places_of(words, text, window.span)
        return [(words[at], effect, places[at]) for at, effect in self.word_effects(words, POLARITY).items()]
