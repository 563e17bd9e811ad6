"""Runs a text model over whole texts, and finds the words that moved a prediction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fourtell.inference.base import Tensors
from fourtell.text.encoder import Encoder

# About a quarter of a second of one core.
_CHARACTERS_PER_BATCH = 8000
_WINDOW_CHARACTERS = 500
_MOST_WORDS = 8


def text_cost(text: str) -> float:
    """The share of a batch that reading this text takes."""
    # An emoji is read as its name, so each of its three further bytes counts for several letters.
    further_bytes = len(text.encode(errors="replace")) - len(text)
    return (len(text) + 6 * further_bytes + 40) / _CHARACTERS_PER_BATCH


def explaining_cost(text: str) -> float:
    """The share of a batch that explaining it takes: one more run for each word of one window."""
    window = text[:_WINDOW_CHARACTERS]
    return len(window.split()) * text_cost(window)


@dataclass(frozen=True)
class Prediction:
    """A model's class probabilities for each window of one text."""

    # The text of each window, as the model read it.
    windows: list[str]
    # [window, class]
    probabilities: np.ndarray

    def mean(self) -> np.ndarray:
        return self.probabilities.mean(axis=0)


class TextClassifier:
    """An encoder, and a function from its tensors to class probabilities, such as `Model.probabilities`."""

    def __init__(self, encoder: Encoder, run: Callable[[Tensors], np.ndarray]) -> None:
        self._encoder, self._run = encoder, run

    def predict(self, texts: Sequence[str], contexts: Sequence[str] = ()) -> list[Prediction]:
        """A prediction for each cleaned text."""
        windows = self._encoder.windows(texts, contexts)
        probabilities: dict[int, np.ndarray] = {}
        for positions, tensors in self._encoder.batches(windows):
            probabilities.update(zip(positions, self._run(tensors), strict=True))
        positions_of: list[list[int]] = [[] for _ in texts]
        for position, window in enumerate(windows):
            positions_of[window.text_index].append(position)
        return [
            Prediction([text[windows[at].span] for at in positions], np.array([probabilities[at] for at in positions]))
            for text, positions in zip(texts, positions_of, strict=True)
        ]

    def mean_probabilities(self, texts: Sequence[str], contexts: Sequence[str] = ()) -> np.ndarray:
        """[text, class], where a long text has the mean of its windows."""
        return np.array([prediction.mean() for prediction in self.predict(texts, contexts)])

    def word_effects(self, words: Sequence[str], weights: np.ndarray, context: str = "") -> dict[int, float]:
        """How much a weighted sum of the probabilities falls when a word is left out.

        Gives the largest few effects, largest first, by the word's position. Braces mark a target, and are not words.
        """
        positions = [at for at, word in enumerate(words) if word not in ("{", "}")]
        variants = [" ".join(words), *(" ".join([*words[:at], *words[at + 1 :]]) for at in positions)]
        whole, *without = (self.mean_probabilities(variants, [context] * len(variants)) @ weights).tolist()
        effects = [(at, whole - rest) for at, rest in zip(positions, without, strict=True)]
        return dict(sorted(effects, key=lambda entry: -abs(entry[1]))[:_MOST_WORDS])
