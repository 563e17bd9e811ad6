"""Rows of a reproduction's table."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import average_precision_score

from fourtell.errors import InvalidInput
from fourtell.offline.evaluation.metrics import threshold_metrics
from fourtell_card.inputs.spec import InputSpec
from fourtell_card.training import xgboost
from fourtell_card.training.dataset import Dataset
from fourtell_card.training.finish import best_threshold, raw_scores

Row = dict[str, Any]


def measured(name: str, true_labels: np.ndarray, scores: np.ndarray, threshold: float = 0.5) -> Row:
    return (
        {"model": name}
        | threshold_metrics(true_labels, scores >= threshold)
        | {"pr_auc": average_precision_score(true_labels, scores)}
    )


def measured_honestly(name: str, dataset: Dataset, on_validation: np.ndarray, on_test: np.ndarray) -> Row:
    """On the test period, at the threshold that was best on the validation period."""
    if not dataset.true_labels[dataset.test].any():
        raise InvalidInput("the test period has no fraud to measure on")
    threshold = best_threshold(dataset.labels(dataset.validation), on_validation)
    return measured(name, dataset.labels(dataset.test), on_test, threshold)


def default_on_same_rows(dataset: Dataset, seed: int) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        input_spec = InputSpec.model_validate(xgboost.fit(dataset, xgboost.Options(), Path(scratch), seed).settings)
        scores = (
            raw_scores(dataset, input_spec, Path(scratch), rows)[:, 1] for rows in (dataset.validation, dataset.test)
        )
        return measured_honestly("default (xgboost)", dataset, *scores)


def random_fifth(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The papers' split: a random 80% to train on, and 20% to test on."""
    order = rng.permutation(count)
    return order[count // 5 :], order[: count // 5]
