"""Scores stored decisions again, and reads their predictions and drift values."""

from collections.abc import Sequence
from typing import Any

from fourtell.core import NoDecisionLog
from fourtell.decisions.log import Decision, as_items
from fourtell.inference.histograms import SCORE
from fourtell.inference.model import Model
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreResponse
from fourtell.signal import Prediction, Rescorer, Rescoring
from fourtell.text.clean import clean
from fourtell.text.measures import text_measures
from fourtell.text.places import copy_places
from fourtell_sarcasm.constants import LABELS
from fourtell_sarcasm.core import SarcasmCore


class SarcasmRescoring(Rescoring):
    def rescorer(self, model: Model) -> Rescorer:
        core = SarcasmCore(model, NoDecisionLog())

        def rescore(decisions: Sequence[Decision]) -> list[ScoreResponse]:
            responses: Any = core.score(as_items(decisions))
            for decision, response in zip(decisions, responses, strict=True):
                copy_places(decision.response.words, response.words)
            return responses

        return rescore

    def prediction(self, response: ScoreResponse) -> Prediction:
        if response.not_assessed:
            return Prediction()
        return Prediction.binary(LABELS, response.sarcastic, response.sarcasm_probability)

    def drift_values(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        return [
            {SCORE: each.response.sarcasm_probability} | text_measures(clean(each.request.text)) for each in decisions
        ]
