"""Quality metrics, with bootstrap intervals."""

from typing import Any

import numpy as np
from sklearn import metrics

from fourtell.errors import InvalidInput
from fourtell.offline.evaluation.predictions import Predictions
from fourtell.ranking import Ranking, with_intervals

_CALIBRATION_EDGES = (0, 0.001, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 1)


def threshold_metrics(true_labels: np.ndarray, flagged: np.ndarray) -> dict[str, float]:
    """Accuracy, and the precision, recall and F1 of the second of two classes."""
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        true_labels, flagged, average="binary", zero_division=0
    )
    return {"accuracy": float(np.mean(true_labels == flagged)), "precision": precision, "recall": recall, "f1": f1}


def _calibration(happened: np.ndarray, predicted: np.ndarray) -> dict[str, Any]:
    bins = np.digitize(predicted, _CALIBRATION_EDGES[1:-1])
    table: list[dict[str, Any]] = [
        {
            "probability": f"{_CALIBRATION_EDGES[index]} to {_CALIBRATION_EDGES[index + 1]}",
            "rows": int((bins == index).sum()),
            "predicted": float(predicted[bins == index].mean()),
            "observed": float(happened[bins == index].mean()),
        }
        for index in np.unique(bins)
    ]
    error = sum(row["rows"] * abs(row["predicted"] - row["observed"]) for row in table) / len(bins)
    return {"brier": float(np.mean((predicted - happened) ** 2)), "calibration_error": error, "calibration": table}


def compute_metrics(predictions: Predictions) -> dict[str, Any]:
    """Rows that were not assessed are counted, and left out of every measure."""
    assessed = predictions.is_assessed
    true_labels, probabilities = predictions.true_labels[assessed], predictions.probabilities[assessed]
    groups = predictions.row_groups[assessed]
    if not len(true_labels):
        raise InvalidInput("no labelled row could be assessed; `fourtell score` shows why")
    found: dict[str, Any] = {"evaluated_on": predictions.rows, "rows": len(assessed)}
    found["not_assessed"] = int((~assessed).sum())
    if len(predictions.labels) == 2:
        found |= _binary_metrics(true_labels, probabilities[:, 1], predictions.threshold, groups)
        return found | _recall_by_pattern(predictions)
    predicted_labels = probabilities.argmax(axis=1)
    is_right = predicted_labels == true_labels
    found |= with_intervals({"accuracy": lambda weights: np.average(is_right, weights=weights)}, groups)
    found["macro_f1"] = float(metrics.f1_score(true_labels, predicted_labels, average="macro"))
    return found | _calibration(is_right, probabilities.max(axis=1))


def _recall_by_pattern(predictions: Predictions) -> dict[str, Any]:
    if predictions.patterns is None:
        return {}
    positive = (predictions.true_labels == 1) & predictions.is_assessed
    patterns, caught = predictions.patterns[positive], predictions.probabilities[positive, 1] >= predictions.threshold
    table = [
        {"pattern": name, "positives": int((patterns == name).sum()), "recall": float(caught[patterns == name].mean())}
        for name in sorted(set(patterns) - {""})
    ]
    return {"patterns": table} if table else {}


def _binary_metrics(
    true_labels: np.ndarray, scores: np.ndarray, threshold: float, groups: np.ndarray
) -> dict[str, Any]:
    flagged = scores >= threshold
    found: dict[str, Any] = {"positives": int(true_labels.sum())}
    measures = {"accuracy": lambda weights: float(np.average(flagged == true_labels, weights=weights))}
    if 0 < true_labels.sum() < len(true_labels):
        ranking = Ranking(true_labels, scores)
        measures |= {"pr_auc": ranking.pr_auc, "roc_auc": ranking.roc_auc}
        if (true_labels == 0).sum() >= 1000:
            measures["recall_at_fpr_0.001"] = ranking.recall_at_low_fpr
    found |= with_intervals(measures, groups) | {"threshold": threshold, "flagged_share": float(flagged.mean())}
    if true_labels.any():
        found |= threshold_metrics(true_labels, flagged)
    return found | _calibration(true_labels, scores)
