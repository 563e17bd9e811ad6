"""A text bundle at work: raw texts in, a reading or a reason for each out."""

from collections.abc import Sequence

import numpy as np

from fourtell.inference.model import Model
from fourtell.text.clean import clean
from fourtell.text.encoder import Encoder
from fourtell.text.reading import Reading, read_texts
from fourtell.text.screen import why_not_readable

# About a quarter of a second of one core.
_CHARACTERS_PER_BATCH = 8000
_WINDOW_CHARACTERS, _MOST_WORDS = 500, 8


def text_cost(text: str) -> float:
    return (len(text) + 40) / _CHARACTERS_PER_BATCH


def explaining_cost(text: str) -> float:
    window = text[:_WINDOW_CHARACTERS]
    return len(window.split()) * text_cost(window)


class TextClassifier:
    def __init__(self, model: Model) -> None:
        self._model = model
        self._encoder = Encoder(model.bundle.path)

    def read(self, texts: Sequence[str], sides: Sequence[str]) -> list[Reading | str]:
        """`sides` are already cleaned. A string in the result says why that text was not assessed."""
        cleaned = [clean(text) for text in texts]
        reasons = [why_not_readable(text) for text in cleaned]
        rows = [row for row, reason in enumerate(reasons) if not reason]
        readings = iter(self.read_cleaned([cleaned[row] for row in rows], [sides[row] for row in rows]))
        return [reason or next(readings) for reason in reasons]

    def read_cleaned(self, texts: Sequence[str], sides: Sequence[str]) -> list[Reading]:
        return read_texts(self._encoder, self._model.probabilities, texts, sides)

    def word_effects(self, passage: str, side: str, weights: Sequence[float]) -> list[tuple[str, float]]:
        """What a weighted sum of the probabilities loses when a word of one window is left out, largest first."""
        words = passage.split()
        places = [at for at, word in enumerate(words) if word not in ("{", "}")]
        variants = [passage, *(" ".join(words[:at] + words[at + 1 :]) for at in places)]
        whole, *without = (
            float(np.dot(each.mean(), weights)) for each in self.read_cleaned(variants, [side] * len(variants))
        )
        effects = [(words[at], whole - rest) for at, rest in zip(places, without, strict=True)]
        return sorted(effects, key=lambda entry: -abs(entry[1]))[:_MOST_WORDS]
