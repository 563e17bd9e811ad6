"""Why a model gave its scores."""

import math
from collections import defaultdict
from typing import Any

import numpy as np

from fourtell.inference.model import Model
from fourtell_card.inputs.spec import BOOSTER, INPUT, InputSpec
from fourtell_card.reasons.sentences import code_of, sentence

Reason = dict[str, Any]

_MOST_REASONS = 4
_SLIGHT = 0.05


class Explainer:
    """Exact TreeSHAP for trees. For a network, what the log-odds lose when a group of inputs is blanked."""

    def __init__(self, model: Model, input_spec: InputSpec, threads: int) -> None:
        self._model, self._input_spec = model, input_spec
        groups = defaultdict(list)
        for column, name in enumerate(input_spec.inputs):
            code = code_of(name)
            groups[code, name if code in ("ATTRIBUTE", "DECLARED_FEATURE") else ""].append(column)
        self._groups = [(code, np.array(columns)) for (code, _), columns in groups.items()]
        self._booster = None
        if BOOSTER in model.manifest.checksums:
            import xgboost

            self._booster = xgboost.Booster({"nthread": threads}, model_file=model.bundle.path / BOOSTER)
            self._matrix = lambda inputs: xgboost.DMatrix(inputs, nthread=threads)

    def contributions(self, inputs: np.ndarray) -> np.ndarray:
        """[row, input], in calibrated log-odds."""
        if self._booster:
            shares = self._booster.predict(self._matrix(inputs), pred_contribs=True)[:, :-1]
            return shares * self._model.manifest.calibration.scale
        variants = np.repeat(inputs[None], len(self._groups) + 1, axis=0)
        for variant, (_, columns) in zip(variants[1:], self._groups, strict=True):
            variant[:, columns] = np.nan
        fraud = self._model.probability_of("fraud", {INPUT: variants.reshape(-1, inputs.shape[1])})
        fraud = np.clip(fraud, 1e-12, 1 - 1e-12)
        whole, *without = np.log(fraud / (1 - fraud)).reshape(len(variants), -1)
        shares = np.zeros(inputs.shape)
        for (_, columns), blanked in zip(self._groups, without, strict=True):
            shares[:, columns[0]] = whole - blanked
        return shares

    def reasons(self, inputs: np.ndarray) -> list[list[Reason]]:
        """For each row, the groups of inputs that raised its risk most. If none did, the nearest one."""
        if not len(inputs):
            return []
        shares = self.contributions(inputs)
        # [row, group]: each group's total, and the input that gives the most of it.
        totals = np.stack([shares[:, columns].sum(axis=1) for _, columns in self._groups], axis=1)
        leaders = np.stack([columns[shares[:, columns].argmax(axis=1)] for _, columns in self._groups], axis=1)
        return [self._strongest(*row) for row in zip(inputs, totals.tolist(), leaders.tolist(), strict=True)]

    def _strongest(self, values: np.ndarray, totals: list[float], leaders: list[int]) -> list[Reason]:
        ranked = sorted(zip(totals, (code for code, _ in self._groups), leaders, strict=True), reverse=True)
        reasons = []
        for total, code, column in [entry for entry in ranked[:_MOST_REASONS] if entry[0] > _SLIGHT] or ranked[:1]:
            name, value = self._input_spec.inputs[column], float(str(values[column]))
            reason = {"code": code, "message": sentence(name, value, self._input_spec), "feature": name}
            shown = {} if math.isnan(value) or name in self._input_spec.vocabularies else {"value": value}
            reasons.append(reason | shown | {"contribution": total})
        return reasons
