"""Scores stored decisions again, and reads their predictions and drift values."""

from collections.abc import Sequence

from fourtell.core import NoDecisionLog
from fourtell.decisions.log import Decision, as_items
from fourtell.inference.histograms import SCORE
from fourtell.inference.model import Model
from fourtell.sentiment.v1.sentiment_pb2 import SENTIMENT_NEGATIVE, ScoreResponse
from fourtell.signal import Prediction, Rescorer, Rescoring
from fourtell.text.clean import clean
from fourtell.text.measures import text_measures
from fourtell.text.places import copy_places
from fourtell_sentiment.constants import LABELS
from fourtell_sentiment.core import SentimentCore

_FROM_SARCASM = ("sarcasm_probability", "sarcasm_not_assessed")


class SentimentRescoring(Rescoring):
    def rescorer(self, model: Model) -> Rescorer:
        core = SentimentCore(model, NoDecisionLog())

        def rescore(decisions: Sequence[Decision]) -> list[ScoreResponse]:
            """The sarcasm service's answer is an input here. It has a decision of its own to replay."""
            responses = core.rescore(list(zip(as_items(decisions), (each.details for each in decisions), strict=True)))
            for decision, response in zip(decisions, responses, strict=True):
                copy_places(decision.response.words, response.words)
                for name in filter(decision.response.HasField, _FROM_SARCASM):
                    setattr(response, name, getattr(decision.response, name))
            return responses

        return rescore

    def prediction(self, response: ScoreResponse) -> Prediction:
        if response.not_assessed:
            return Prediction()
        return Prediction(
            LABELS[response.label - SENTIMENT_NEGATIVE], [getattr(response.probabilities, label) for label in LABELS]
        )

    def drift_values(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        return [{SCORE: each.response.score} | text_measures(clean(each.request.text)) for each in decisions]
