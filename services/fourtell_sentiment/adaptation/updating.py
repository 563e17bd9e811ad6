"""When to try an update, what it learns from, whether it is good enough, and when to give it up."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fourtell.errors import InvalidInput, SetupError
from fourtell.feature_store.features import HOUR
from fourtell.inference.bundle import Bundle
from fourtell.offline.tables.reader import read_table
from fourtell.offline.text.examples import Example
from fourtell_sentiment.adaptation.head import HeadLearner
from fourtell_sentiment.adaptation.learner import Learner, Weights
from fourtell_sentiment.constants import LABELS
from fourtell_sentiment.examples import ALIASES, read_examples

BUILT_IN_REFERENCE = Path(__file__).with_name("reference.csv")
MOST_LABELS = 4096
# In calm and in volatile markets. Where labels are sparse, the window reaches back to hold a number of them.
_WINDOW_HOURS, _WINDOW_LABELS, _RATE = (48, 24), (2048, 1024), (1.0, 2.0)
_BATCH, _BATCH_AFTER_ALARM = 256, 64
# An adapted model is checked against the original on the newest of the labels that have come since it was promoted.
FEWEST_TO_CHECK, MOST_TO_CHECK = 32, 128
# It may make this many more errors on them than the original.
_FALLBACK_MARGIN = 1
# A one-sided test at 5%.
_LEAD_IN_STANDARD_ERRORS = 1.64
_MOST_REFERENCE_LOSS, _FEWEST_IN_REFERENCE = 0.05, 30


def learner_for(bundle: Bundle) -> Learner | None:
    """None for a model that has no part to adapt, such as an imported one."""
    if bundle.manifest.method == "transformer":
        return HeadLearner(bundle)
    if bundle.manifest.method != "cnn-bilstm":
        return None
    try:
        from fourtell_sentiment.papers.cnn_bilstm.learner import AttentionLearner
    except ModuleNotFoundError as error:
        raise SetupError(f"adapting this model needs {error.name}: install Fourtell with its `train` extra") from error
    return AttentionLearner(bundle)


def is_due(fresh_labels: int, alarmed: bool) -> bool:
    return fresh_labels >= (_BATCH_AFTER_ALARM if alarmed else _BATCH)


def window_start(known_times: np.ndarray, volatile: bool) -> int:
    """Where the rolling window begins among labels that are in the order in which they came."""
    by_time = np.searchsorted(known_times, known_times[-1] - _WINDOW_HOURS[volatile] * HOUR)
    return max(0, len(known_times) - MOST_LABELS, min(int(by_time), len(known_times) - _WINDOW_LABELS[volatile]))


def read_reference(path: Path) -> list[Example]:
    examples = read_examples(read_table(path, ALIASES), keep_case=True)
    if len(examples) < _FEWEST_IN_REFERENCE:
        raise InvalidInput(f"{path} has {len(examples)} rows, and a reference set needs {_FEWEST_IN_REFERENCE}")
    return examples


class Reference:
    """Texts whose labels do not come from traffic, and so cannot be poisoned through it."""

    def __init__(self, examples: Sequence[Example], original: Learner) -> None:
        self.original_weights = original.stored
        self._learner, self._labels = original, np.array([example.label for example in examples])
        self._embeddings = original.embed(
            [original.passages(each.text, [each.target] if each.target else []) for each in examples]
        )
        # Of the model before any update, so that small losses cannot add up.
        self.original_accuracy = self.accuracy(original.stored)

    def accuracy(self, weights: Weights) -> float:
        return float(np.mean(self._learner.probabilities(weights, self._embeddings).argmax(axis=1) == self._labels))


@dataclass(frozen=True)
class Update:
    weights: Weights
    wins: bool
    summary: str
    figures: dict[str, float]


def _wrong(learner: Learner, weights: Weights, embeddings: Sequence[Any], labels: np.ndarray) -> np.ndarray:
    """Only the classes that occur compete, so labels that are all bullish or bearish judge the score's sign."""
    present = np.unique(labels) if len(set(labels)) > 1 else np.arange(len(LABELS))
    return present[learner.probabilities(weights, embeddings)[:, present].argmax(axis=1)] != labels


def why_fall_back(
    learner: Learner, weights: Weights, original: Weights, embeddings: Sequence[Any], labels: np.ndarray
) -> str | None:
    """The evidence that the original model is beating the adapted one on these fresh labels, if it is."""
    ours, theirs = (_wrong(learner, each, embeddings, labels).sum() for each in (weights, original))
    if ours <= theirs + _FALLBACK_MARGIN:
        return None
    return f"the adapted model got {ours} of the {len(labels)} newest labels wrong, and the original {theirs}"


def try_update(
    learner: Learner,
    weights: Weights,
    embeddings: Sequence[Any],
    labels: np.ndarray,
    fresh_labels: int,
    reference: Reference,
    volatile: bool,
) -> Update:
    """`rows` and `labels` are the window, oldest first. The newest are held out to compare the models on."""
    held = min(fresh_labels // 2, len(labels) // 2, _BATCH)
    if len(set(labels[:-held])) < 2:
        return Update(weights, False, "the labels are all alike", {})
    candidate, present = learner.fit(weights, embeddings[:-held], labels[:-held], _RATE[volatile]), np.unique(labels)

    def log_loss(compared: Weights) -> float:
        probabilities = learner.probabilities(compared, embeddings[-held:])
        return float(
            -np.log(probabilities[np.arange(held), labels[-held:]] / probabilities[:, present].sum(axis=1)).mean()
        )

    before, after, accuracy = log_loss(weights), log_loss(candidate), reference.accuracy(candidate)
    summary = (
        f"log loss on the {held} newest labels {after:.3f} against {before:.3f}; "
        f"accuracy on the reference set {accuracy:.2f} against the original's {reference.original_accuracy:.2f}"
    )
    ours, theirs = (
        _wrong(learner, each, embeddings[-held:], labels[-held:]) for each in (candidate, reference.original_weights)
    )
    summary += f"; {ours.sum()} of those labels wrong against the original's {theirs.sum()}"
    # McNemar's test: a lead within chance would soon be lost.
    is_ahead = theirs.sum() - ours.sum() > _LEAD_IN_STANDARD_ERRORS * np.sqrt(np.sum(ours != theirs))
    wins = bool(is_ahead and after < before and accuracy >= reference.original_accuracy - _MOST_REFERENCE_LOSS)
    return Update(candidate, wins, summary, {"newest_labels_log_loss": after, "reference_accuracy": accuracy})
