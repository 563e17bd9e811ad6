"""The sentiment of texts: as a whole or toward an entity, and by sentence where they are long."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fourtell.inference.model import Model
from fourtell.text.classifier import TextClassifier
from fourtell_sentiment.features import LABELS, READS_MARKS, has_mark, marked, unmarked

# Turns probabilities, in the order of LABELS, into a score.
POLARITY = np.array([-1.0, 0.0, 1.0])


@dataclass(frozen=True)
class Opinion:
    passages: list[str]
    # A row for each passage, in the order of LABELS.
    each: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """Most of an article is neutral, and a plain mean would drown the sentences that are not."""
        return (1.01 - self.each[:, 1]) ** 2

    @property
    def probabilities(self) -> np.ndarray:
        return self.each[0] if len(self.each) == 1 else np.average(self.each, axis=0, weights=self.weights)

    @property
    def score(self) -> float:
        return float(self.probabilities @ POLARITY)


def about(passages: Sequence[str], names: Sequence[str]) -> list[str]:
    """The passages that mention any of the names, marked. With no names, all of them."""
    return [each for passage in passages if has_mark(each := marked(passage, names)) or not names]


class Reader:
    def __init__(self, model: Model) -> None:
        self._classifier = TextClassifier(model)
        self._reads_marks = model.manifest.settings.get(READS_MARKS, False)
        self._order = [model.manifest.labels.index(label) for label in LABELS]

    def opinions(self, questions: Sequence[Sequence[str]]) -> list[Opinion]:
        """One for each list of passages, none of which may be empty. A repeated passage is read once."""
        distinct = list(dict.fromkeys(passage for passages in questions for passage in passages))
        texts = distinct if self._reads_marks else list(map(unmarked, distinct))
        readings = dict(zip(distinct, self._classifier.read_cleaned(texts, [""] * len(texts)), strict=True))
        return [
            Opinion(
                [window for passage in passages for window in readings[passage].passages],
                np.concatenate([readings[passage].windows for passage in passages])[:, self._order],
            )
            for passages in questions
        ]

    def word_effects(self, opinion: Opinion) -> list[tuple[str, float]]:
        telling = opinion.passages[opinion.weights.argmax()]
        return self._classifier.word_effects(telling, "", POLARITY[np.argsort(self._order)].tolist())
