"""Why a model gave its scores."""

from collections import defaultdict
from typing import Any

import numpy as np

from fourtell.inference.model import Model
from fourtell_card.features.batch import shortest
from fourtell_card.inputs.spec import BOOSTER, INPUT, InputSpec
from fourtell_card.reasons.sentences import NEEDED_FIELDS, code_of, sentence_writer

Reason = dict[str, Any]

_MOST_REASONS = 4
_SLIGHT = 0.05


class Explainer:
    """Exact TreeSHAP for trees. For a network, what the log-odds lose when a group of inputs is blanked."""

    def __init__(self, model: Model, input_spec: InputSpec, threads: int) -> None:
        self._model, self._input_spec = model, input_spec
        self._codes = [code_of(name) for name in input_spec.inputs]
        self._sentences = [sentence_writer(name, input_spec) for name in input_spec.inputs]
        groups = defaultdict(list)
        for column, code in enumerate(self._codes):
            groups[code, column if code in ("ATTRIBUTE", "DECLARED_FEATURE") else 0].append(column)
        # Their order breaks ties.
        self._groups = [groups[key] for key in sorted(groups, reverse=True)]
        # [group, member]: the columns of each group, padded with its first.
        width = max(map(len, self._groups))
        self._members = np.array([columns + columns[:1] * (width - len(columns)) for columns in self._groups])
        self._is_member = np.arange(width) < np.array([len(columns) for columns in self._groups])[:, None]
        self._tree_shap = None
        if BOOSTER in model.manifest.checksums:
            from fourtell_card.reasons.tree_shap import tree_shap

            self._tree_shap = tree_shap(model.bundle.path / BOOSTER, threads)

    def contributions(self, inputs: np.ndarray) -> np.ndarray:
        """[row, input], in calibrated log-odds."""
        if self._tree_shap:
            return self._tree_shap(inputs) * self._model.manifest.calibration.scale
        variants = np.repeat(inputs[None], len(self._groups) + 1, axis=0)
        for variant, columns in zip(variants[1:], self._groups, strict=True):
            variant[:, columns] = np.nan
        fraud = self._model.probability_of("fraud", {INPUT: variants.reshape(-1, inputs.shape[1])})
        fraud = np.clip(fraud, 1e-12, 1 - 1e-12)
        log_odds = np.log(fraud / (1 - fraud)).reshape(len(variants), -1)
        shares = np.zeros(inputs.shape)
        shares[:, self._members[:, 0]] = (log_odds[0] - log_odds[1:]).T
        return shares

    def reasons(self, inputs: np.ndarray) -> list[list[Reason]]:
        """For each row, the groups of inputs that raised its risk most. If none did, the nearest one."""
        shares, rows = self.contributions(inputs)[:, self._members], np.arange(len(inputs))[:, None]
        totals = (shares * self._is_member).sum(axis=2)
        groups = (-totals).argsort(axis=1, kind="stable")[:, :_MOST_REASONS]
        # A group is shown by the input that gives the most of its total.
        columns = self._members[groups, shares[rows, groups].argmax(axis=2)]
        ranked = zip(columns.tolist(), shortest(inputs[rows, columns]), totals[rows, groups].tolist(), strict=True)
        return [self._strongest(*row) for row in ranked]

    def _strongest(self, columns: list[int], values: list[float | None], totals: list[float]) -> list[Reason]:
        reasons: list[Reason] = []
        for column, value, total in zip(columns, values, totals, strict=True):
            if reasons and total <= _SLIGHT:
                break
            name, message = self._input_spec.inputs[column], self._sentences[column](value)
            if value is None and name in NEEDED_FIELDS and any(each["message"] == message for each in reasons):
                continue
            reason: Reason = {"code": self._codes[column], "message": message, "feature": name}
            if value is not None and name not in self._input_spec.vocabularies:
                reason["value"] = value
            reason["contribution"] = total
            reasons.append(reason)
        return reasons
