"""One self-contained HTML page about an evaluation."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from sklearn import metrics

from fourtell.card_numbers import mask
from fourtell.offline.evaluation.baseline import baseline
from fourtell.offline.evaluation.metrics import compute_metrics
from fourtell.offline.evaluation.predictions import Predictions

_MOST_POINTS, _MOST_SLICES, _WORST = 300, 20, 25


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
                row[predictions.labels[1]] = int(true_labels[inside].sum())
                row |= {
                    word: caught / of.sum() if of.any() else None
                    for word, of in (("precision", predicted_labels[inside]), ("recall", true_labels[inside]))
                }
            found[name].append(row)
    return found


def _shown(value: Any) -> Any:
    if isinstance(value, float):
        return f"{value:.3g}" if 0 < value < 0.01 else f"{value:.3f}"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else value


def write_html(predictions: Predictions, measured: dict[str, Any], path: Path) -> None:
    labels, rows = predictions.labels, np.flatnonzero(~np.isnan(predictions.probabilities).any(axis=1))
    true_labels, ours = predictions.true_labels[rows], predictions.probabilities[rows]
    predicted_labels = (ours[:, 1] >= predictions.threshold).astype(int) if len(labels) == 2 else ours.argmax(axis=1)
    baseline_name, plain = baseline(predictions)
    plain = np.where(np.isnan(predictions.probabilities), np.nan, plain)
    given_to_label = ours[np.arange(len(rows)), true_labels]
    worst = [at for at in np.argsort(given_to_label, kind="stable") if predicted_labels[at] != true_labels[at]][:_WORST]
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("fourtell.offline.evaluation", "."), autoescape=True, finalize=_shown
    )
    page = environment.get_template("report.html").render(
        measured=measured,
        baseline_name=baseline_name,
        baseline=compute_metrics(replace(predictions, probabilities=plain, threshold=0.5)),
        curves={
            label: [_curves(true_labels == number, scores[:, number]) for scores in (ours, plain[rows])]
            for number, label in enumerate(labels)
            if (number or len(labels) > 2) and (true_labels == number).any()
        },
        confusion=[
            {"label": label} | {f"predicted {name}": count for name, count in zip(labels, counts, strict=True)}
            for label, counts in zip(
                labels,
                metrics.confusion_matrix(true_labels, predicted_labels, labels=range(len(labels))).tolist(),
                strict=True,
            )
        ],
        slices=_slices(predictions, rows, predicted_labels),
        worst=[
            {
                "input": mask(predictions.describe(int(rows[at])))[:400],
                "label": labels[true_labels[at]],
                "predicted": labels[predicted_labels[at]],
                "probability of the label": given_to_label[at],
            }
            for at in worst
        ],
    )
    path.write_text(page, encoding="utf-8")
