"""Sarcasm's stored decisions."""

from collections.abc import Sequence

from fourtell.core import NoDecisionLog
from fourtell.decisions.log import Decision
from fourtell.decisions.records import Prediction, Records, Rescorer, as_items
from fourtell.inference.histograms import SCORE
from fourtell.inference.model import Model
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreResponse
from fourtell.text.clean import clean
from fourtell.text.measures import text_measures
from fourtell_sarcasm.core import SarcasmCore
from fourtell_sarcasm.features import FEATURES_VERSION, LABELS


class SarcasmRecords(Records):
    domain, labels, features_version = "sarcasm", LABELS, FEATURES_VERSION
    # Sentiment asks about one of its batches in several calls, and has already applied the rate to it.
    burst = 256

    def rescorer(self, model: Model) -> Rescorer:
        core = SarcasmCore(model, NoDecisionLog())
        return lambda decisions: core.score(as_items(decisions))

    def outcome(self, response: ScoreResponse) -> Prediction:
        if response.not_assessed:
            return Prediction()
        return Prediction.of_two(LABELS, response.sarcastic, response.sarcasm_probability)

    def measures(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        return [
            {SCORE: each.response.sarcasm_probability} | text_measures(clean(each.request.text)) for each in decisions
        ]
