"""Runs a text model over whole texts, and finds the words that moved a prediction."""

from collections.abc import Callable, Sequence

import numpy as np

from fourtell.inference.base import Tensors
from fourtell.text.encoder import Encoder, Window

_MOST_WORDS = 8


class TextClassifier:
    """An encoder, and a function from its tensors to class probabilities, such as `Model.probabilities`."""

    def __init__(self, encoder: Encoder, run: Callable[[Tensors], np.ndarray]) -> None:
        self._encoder, self._run = encoder, run

    def windows(self, texts: Sequence[str], contexts: Sequence[str] = ()) -> list[Window]:
        """One window or more for each cleaned text."""
        return self._encoder.windows(texts, contexts)

    def probabilities(self, texts: Sequence[Sequence[Window]]) -> list[np.ndarray]:
        """For each text's windows, an array of [window, class]. Windows with the same tokens are run once."""
        distinct = list({window.tokens: window for windows in texts for window in windows}.values())
        found: dict[tuple[int, ...], np.ndarray] = {}
        for positions, tensors in self._encoder.batches(distinct):
            found.update(zip((distinct[at].tokens for at in positions), self._run(tensors), strict=True))
        return [np.array([found[window.tokens] for window in windows]) for windows in texts]

    def mean_probabilities(self, texts: Sequence[str], contexts: Sequence[str] = ()) -> np.ndarray:
        """[text, class], where a long text has the mean of its windows."""
        by_text: list[list[Window]] = [[] for _ in texts]
        for window in self.windows(texts, contexts):
            by_text[window.text_index].append(window)
        return np.array([each.mean(axis=0) for each in self.probabilities(by_text)])

    def word_effects(self, words: Sequence[str], weights: np.ndarray, context: str = "") -> dict[int, float]:
        """How much a weighted sum of the probabilities falls when a word is left out.

        Gives the largest few effects, largest first, by the word's position. Braces mark a target, and are not words.
        Where trying every word would take too long, phrases are left out first, and then the words of the strongest.
        """

        def effects_of(phrases: Sequence[Sequence[int]]) -> list[tuple[Sequence[int], float]]:
            left_out = (set(phrase) for phrase in ((), *phrases))
            variants = [" ".join(word for at, word in enumerate(words) if at not in gone) for gone in left_out]
            whole, *without = (self.mean_probabilities(variants, [context] * len(variants)) @ weights).tolist()
            effects = [(phrase, whole - rest) for phrase, rest in zip(phrases, without, strict=True)]
            return sorted(effects, key=lambda entry: -abs(entry[1]))

        positions = [at for at, word in enumerate(words) if word not in ("{", "}")]
        size = max(len(words), len(self.windows([" ".join(words)], [context])[0].ids))
        runs = max(self._encoder.handling.explaining_tokens // size, 2 * _MOST_WORDS)
        if len(positions) > runs:
            phrases = [phrase.tolist() for phrase in np.array_split(positions, runs // 2)]
            positions = [at for phrase, _ in effects_of(phrases) for at in phrase][: runs // 2]
        return {at: effect for (at,), effect in effects_of([[at] for at in positions])[:_MOST_WORDS]}
