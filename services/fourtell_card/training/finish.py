"""From an exported graph to a manifest: calibration, thresholds, and metrics on the test period."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve, roc_auc_score

from fourtell.inference.bundle import GRAPH, VALIDATION_LOSS, Manifest
from fourtell.inference.calibration import Calibration
from fourtell.inference.histograms import SCORE, profile_of
from fourtell.inference.local import LocalInference
from fourtell.inference.model import run_in_chunks
from fourtell.offline.evaluation.metrics import compute_metrics
from fourtell.offline.evaluation.predictions import Predictions
from fourtell.progress import note
from fourtell_card.constants import FEATURES_VERSION, LABELS
from fourtell_card.features.columns import card_groups
from fourtell_card.inputs.matrix import InputBuilder
from fourtell_card.inputs.spec import INPUT, InputSpec
from fourtell_card.inputs.target_encoding import TARGET_ENCODING_FILE, TargetEncoding
from fourtell_card.training.dataset import Dataset
from fourtell_card.training.inputs import build_matrix

_PROFILE_ROWS, _WATCHED_INPUTS = 50_000, 20
_HARDLY_BETTER_THAN_CHANCE = 0.65
_DECLINE_FROM = 0.9
_LOWEST_REVIEW, _HIGHEST_REVIEW = 0.02, 0.5
_KEPT_METRICS = ("rows", "positives", "pr_auc", "recall_at_fpr_0.001", "precision", "recall", "f1", "calibration_error")


def best_threshold(true_labels: np.ndarray, scores: np.ndarray) -> float:
    """The one with the best F1."""
    precision, recall, thresholds = precision_recall_curve(true_labels, scores)
    f1 = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
    return float(thresholds[f1[:-1].argmax()])


def _builder(input_spec: InputSpec, folder: Path) -> InputBuilder:
    return InputBuilder(input_spec, TargetEncoding.read(folder) if (folder / TARGET_ENCODING_FILE).exists() else None)


def raw_scores(dataset: Dataset, input_spec: InputSpec, folder: Path, rows: np.ndarray) -> np.ndarray:
    """From the files in `folder`, by the path that serving takes."""
    inputs = build_matrix(_builder(input_spec, folder), dataset.feature_batch, rows)
    return run_in_chunks(LocalInference(folder / GRAPH, threads=0), {INPUT: inputs}, 2048)


def finish(
    method: str, dataset: Dataset, input_spec: InputSpec, folder: Path, importance: Mapping[str, float] | None = None
) -> Manifest:
    """`importance` weighs the inputs. Omitted, they count the same."""
    true_labels, raw = dataset.labels(dataset.validation), raw_scores(dataset, input_spec, folder, dataset.validation)
    calibration = Calibration.fit(raw, true_labels)
    fraud = calibration.apply(raw)[:, 1]
    # A weak model's best F1 comes from flagging everything, so a review needs twice the usual risk.
    review = min(
        max(best_threshold(true_labels, fraud), _LOWEST_REVIEW, 2 * float(true_labels.mean())), _HIGHEST_REVIEW
    )
    if roc_auc_score(true_labels, fraud) < _HARDLY_BETTER_THAN_CHANCE:
        note("Warning: on the validation period this model is hardly better than chance.")
    shares = np.geomspace(1e-5, 1, 101)
    input_spec.score_shares = list(zip(shares.tolist(), np.quantile(fraud, 1 - shares).tolist(), strict=True))
    weights = importance or dict.fromkeys(input_spec.inputs, 1.0)
    relied_on = sorted(input_spec.reliance, key=lambda name: -weights.get(name, 0))
    input_spec.reliance = {name: weights.get(name, 0) / sum(weights.values()) for name in relied_on}

    sample = slice(None, None, 1 + len(fraud) // _PROFILE_ROWS)
    inputs = build_matrix(_builder(input_spec, folder), dataset.feature_batch, dataset.validation[sample])
    watched = sorted(input_spec.inputs, key=lambda name: -weights.get(name, 0))[:_WATCHED_INPUTS]
    profile = profile_of({SCORE: fraud} | {name: inputs[:, input_spec.inputs.index(name)] for name in watched})

    measured: dict[str, Any] = {}
    if dataset.true_labels[dataset.test].any():
        probabilities = calibration.apply(raw_scores(dataset, input_spec, folder, dataset.test))
        groups = card_groups(dataset.feature_batch.payments)[dataset.test]
        found = compute_metrics(
            Predictions(LABELS, dataset.labels(dataset.test), probabilities, "test", review, groups)
        )
        measured = {f"test_{name}": found[name] for name in _KEPT_METRICS if name in found}
        note(
            "Test period: "
            + ", ".join(f"{name[5:]} {value:,.{6 if value > 1 else 4}g}" for name, value in measured.items())
        )
    notes = [f"Amounts are in {input_spec.currency}. It reads: {', '.join(input_spec.inputs)}."]
    if input_spec.simulated:
        notes.append("It has only seen simulated payments. It says so in every reply, and never declines.")
    return Manifest(
        domain="card",
        method=method,
        features_version=FEATURES_VERSION,
        labels=LABELS,
        calibration=calibration,
        thresholds={"review": review, "decline": _DECLINE_FROM},
        settings=input_spec.model_dump(),
        training_data=dataset.sources,
        profile=profile,
        figures={VALIDATION_LOSS: calibration.log_loss(raw, true_labels)} | measured,
        notes=notes,
    )
