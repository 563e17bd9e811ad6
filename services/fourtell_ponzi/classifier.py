"""Turns analysed contracts into probabilities and verdicts, with one model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fourtell.inference.model import Model
from fourtell.ponzi.v1.ponzi_pb2 import ScoreResponse, Verdict
from fourtell_ponzi.features import FeatureVector, features_read_by
from fourtell_ponzi.inputs import FEATURES, TOKENS, token_rows


@dataclass(frozen=True)
class Analysed:
    """A response that has its evidence and awaits its probability, with what the model may read."""

    response: ScoreResponse
    counts: np.ndarray
    features: Mapping[str, float]
    # Only a model that reads the code itself calls this.
    opcodes: Callable[[], bytes]


class Classifier:
    def __init__(self, model: Model) -> None:
        self._model = model
        self.vector = FeatureVector(features_read_by(model.manifest))

    def decide(self, contracts: Sequence[Analysed]) -> None:
        """Sets each response's probability and verdict."""
        if not contracts:
            return
        manifest = self._model.manifest
        inputs = {FEATURES: np.array([self.vector.of(each.counts, each.features) for each in contracts])}
        for spec in manifest.inputs:
            if spec.name == TOKENS:
                inputs[TOKENS] = token_rows([each.opcodes() for each in contracts], spec.shape[0])
        for contract, probability in zip(contracts, self._model.probability_of("ponzi", inputs), strict=True):
            contract.response.ponzi_probability = probability
            _set_verdict(contract.response, probability >= manifest.thresholds["ponzi"])


def _set_verdict(response: ScoreResponse, reaches_threshold: bool) -> None:
    if response.evidence.HasField("analyst_verdict"):
        response.verdict = Verdict.VERDICT_PONZI if response.evidence.analyst_verdict.ponzi else Verdict.VERDICT_NO_SIGN
    elif reaches_threshold:
        response.verdict = Verdict.VERDICT_PONZI
    else:
        response.verdict = Verdict.VERDICT_INCONCLUSIVE if response.inconclusive else Verdict.VERDICT_NO_SIGN
    if response.verdict != Verdict.VERDICT_INCONCLUSIVE:
        response.ClearField("inconclusive")
