"""One self-contained HTML page about an evaluation."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from sklearn import metrics

from fourtell.card_numbers import mask
from fourtell.files import staged_file
from fourtell.offline.evaluation.baseline import baseline
from fourtell.offline.evaluation.metrics import compute_metrics
from fourtell.offline.evaluation.predictions import Predictions

_MOST_POINTS, _MOST_SLICES, _MOST_ERRORS = 300, 20, 25


def _line(across: np.ndarray, up: np.ndarray) -> str:
    """Points for an SVG polyline in a square of 100."""
    kept = np.unique(np.linspace(0, len(across) - 1, _MOST_POINTS).astype(int))
    return " ".join(f"{100 * x:.1f},{100 * (1 - y):.1f}" for x, y in zip(across[kept], up[kept], strict=True))


def _curves(happened: np.ndarray, scores: np.ndarray) -> dict[str, str]:
    precision, recall, _ = metrics.precision_recall_curve(happened, scores)
    corners = np.append(np.diff(recall) != 0, True)
    bins = np.minimum((scores * 10).astype(int), 9)
    predicted, observed = (
        np.array([values[bins == each].mean() for each in np.unique(bins)]) for values in (scores, happened)
    )
    return {
        "Precision and recall": _line(recall[corners], precision[corners]),
        "Calibration": _line(predicted, observed),
    }


def _slices(
    predictions: Predictions, rows: np.ndarray, predicted_labels: np.ndarray
) -> dict[str, list[dict[str, Any]]]:
    true_labels = predictions.true_labels[rows]
    found: dict[str, list[dict[str, Any]]] = {}
    for name, every in predictions.slices.items():
        values, numbers, counts = np.unique(np.asarray(every, str)[rows], return_inverse=True, return_counts=True)
        found[name] = []
        for number in sorted(np.argsort(-counts)[:_MOST_SLICES]):
            inside = numbers == number
            row: dict[str, Any] = {name: mask(values[number]) or "none", "rows": int(counts[number])}
            row["accuracy"] = np.mean(true_labels[inside] == predicted_labels[inside])
            if len(predictions.labels) == 2:
                caught = (true_labels[inside] & predicted_labels[inside]).sum()
                flagged, positives = predicted_labels[inside].sum(), int(true_labels[inside].sum())
                row[predictions.labels[1]] = positives
                row["precision"] = caught / flagged if flagged else None
                row["recall"] = caught / positives if positives else None
            found[name].append(row)
    return found


def _confusion(labels: Sequence[str], true_labels: np.ndarray, predicted_labels: np.ndarray) -> list[dict[str, Any]]:
    matrix = metrics.confusion_matrix(true_labels, predicted_labels, labels=range(len(labels))).tolist()
    titles = [f"predicted {label}" for label in labels]
    return [{"label": label, **dict(zip(titles, row, strict=True))} for label, row in zip(labels, matrix, strict=True)]


def _worst_errors(predictions: Predictions, rows: np.ndarray, predicted_labels: np.ndarray) -> list[dict[str, Any]]:
    """The mistakes in which the true label got the lowest probability."""
    true_labels = predictions.true_labels[rows]
    label_probability = predictions.probabilities[rows, true_labels]
    errors = [at for at in np.argsort(label_probability, kind="stable") if predicted_labels[at] != true_labels[at]]
    return [
        {
            "input": mask(predictions.describe(int(rows[at])))[:400],
            "label": predictions.labels[true_labels[at]],
            "predicted": predictions.labels[predicted_labels[at]],
            "probability of the label": label_probability[at],
        }
        for at in errors[:_MOST_ERRORS]
    ]


def _formatted(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.3g}" if 0 < value < 0.01 else f"{value:.3f}"
    if isinstance(value, int):
        return f"{value:,}"
    return "" if value is None else value


def write_html(predictions: Predictions, measured: dict[str, Any], path: Path) -> None:
    labels, rows = predictions.labels, np.flatnonzero(predictions.is_assessed)
    true_labels, ours = predictions.true_labels[rows], predictions.probabilities[rows]
    predicted_labels = (ours[:, 1] >= predictions.threshold).astype(int) if len(labels) == 2 else ours.argmax(axis=1)
    baseline_name, theirs = baseline(predictions)
    theirs[~predictions.is_assessed] = np.nan
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fourtell.offline.evaluation", "."), autoescape=True, finalize=_formatted
    )
    page = environment.get_template("report.html").render(
        measured=measured,
        baseline_name=baseline_name,
        baseline=compute_metrics(replace(predictions, probabilities=theirs, threshold=0.5)),
        # Of two labels, only the second gets curves.
        curves={
            label: [_curves(true_labels == number, scores[:, number]) for scores in (ours, theirs[rows])]
            for number, label in enumerate(labels)
            if (number or len(labels) > 2) and (true_labels == number).any()
        },
        confusion=_confusion(labels, true_labels, predicted_labels),
        slices=_slices(predictions, rows, predicted_labels),
        worst=_worst_errors(predictions, rows, predicted_labels),
    )
    with staged_file(path) as file:
        file.write(page.encode())
