"""The paper's experiments and measures, over several seeds."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import PositiveInt
from sklearn import metrics

from fourtell.offline.text.examples import Example, split_examples
from fourtell.offline.training.job import Job
from fourtell.progress import progress
from fourtell.text.handling import TextHandling
from fourtell_sarcasm.constants import LABELS
from fourtell_sarcasm.examples import read_examples
from fourtell_sarcasm.papers.cu_gwo_ensemble import pipeline

_WHOLE, _IMBALANCED = "whole method", "imbalanced"
# Each run's change to the options, and its rows' names with and without weight tuning.
_RUNS: list[tuple[dict[str, Any], str, str | None]] = [
    ({}, _WHOLE, "no weight tuning"),
    ({"feature_selection": False}, "no feature selection", "neither"),
    ({"padding": "end"}, "end padding", None),
    ({"embedding": "glove"}, "GloVe", None),
    ({"embedding": "bert"}, "BERT", None),
    ({}, _IMBALANCED, None),
]
_PAPER_ACCURACY = {_WHOLE: 0.9275, "no weight tuning": 0.879, "no feature selection": 0.853, "neither": 0.826}
_PAPER_ACCURACY |= {"GloVe": 0.90, "BERT": 0.89, _IMBALANCED: 0.898}


class Options(pipeline.Options):
    seeds: PositiveInt = 3


def _measures(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    predicted = (scores >= 0.5).astype(int)
    true_negatives, false_positives, false_negatives, true_positives = metrics.confusion_matrix(
        labels, predicted, labels=[0, 1]
    ).ravel()
    return {
        "accuracy": np.mean(labels == predicted),
        "f1": metrics.f1_score(labels, predicted, zero_division=0),
        "roc_auc": metrics.roc_auc_score(labels, scores),
        "mcc": metrics.matthews_corrcoef(labels, predicted),
        "npv": true_negatives / max(true_negatives + false_negatives, 1),
        "fdr": false_positives / max(false_positives + true_positives, 1),
        "fpr": false_positives / max(false_positives + true_negatives, 1),
        "fnr": false_negatives / max(false_negatives + true_positives, 1),
        "rand": metrics.rand_score(labels, predicted),
    }


def _two_to_three(examples: Sequence[Example], rng: random.Random) -> list[Example]:
    """The paper's 200 sarcastic and 300 sincere of 690, as shares."""
    sincere, sarcastic = ([example for example in examples if example.label == label] for label in (0, 1))
    fifth = min(len(sincere) // 3, len(sarcastic) // 2, len(examples) * 100 // 690)
    return rng.sample(sincere, 3 * fifth) + rng.sample(sarcastic, 2 * fifth)


def _split(examples: list[Example], protocol: str, rng: random.Random) -> tuple[list[Example], list[Example]]:
    if protocol == "honest":
        splits = split_examples(examples, LABELS)
        return splits.train + splits.validation, splits.test
    shuffled = rng.sample(examples, len(examples))
    return shuffled[: round(0.7 * len(examples))], shuffled[round(0.7 * len(examples)) :]


def reproduce(job: Job, protocol: str) -> dict[str, Any]:
    """Published: a random 70/30, and embeddings from every text. Honest: the file's own split, and training texts."""
    options, examples = job.options(Options), read_examples(job.tables[0], TextHandling())
    found = defaultdict(list)
    for seed in range(job.seed, job.seed + options.seeds):
        for change, name, untuned_name in progress(_RUNS, f"Seed {seed}"):
            rng = random.Random(seed)
            train, test = _split(_two_to_three(examples, rng) if name == _IMBALANCED else examples, protocol, rng)
            corpus = train if protocol == "honest" else train + test
            fitted = pipeline.fit(train, corpus, options.model_copy(update=change), job.folder, seed)
            tensors, labels = (
                pipeline.first_windows(fitted.encoder, test),
                np.array([example.label for example in test]),
            )
            for row, network in ((name, fitted.tuned), (untuned_name, fitted.untuned)):
                if row:
                    found[row].append(_measures(labels, pipeline.run(network, tensors)[:, 1]))
    results = [
        {"variant": name, "paper_accuracy": _PAPER_ACCURACY.get(name)}
        | {measure: float(np.mean([run[measure] for run in runs])) for measure in runs[0]}
        | {"accuracy_sd": float(np.std([run["accuracy"] for run in runs]))}
        for name, runs in found.items()
    ]
    return {"seeds": options.seeds, "results": results}
