"""Sentiment's stored decisions."""

from collections.abc import Sequence
from dataclasses import replace

from fourtell.core import Caller, NoDecisionLog, stamp
from fourtell.decisions.log import Decision
from fourtell.decisions.records import Prediction, Records, Rescorer
from fourtell.decisions.retention import delete_rows
from fourtell.inference.histograms import SCORE
from fourtell.inference.model import Model
from fourtell.sentiment.v1.sentiment_pb2 import SENTIMENT_NEGATIVE, ScoreResponse
from fourtell.text.clean import clean
from fourtell.text.measures import text_measures
from fourtell_sentiment.adaptation.log import events
from fourtell_sentiment.core import SentimentCore
from fourtell_sentiment.features import FEATURES_VERSION, LABELS
from fourtell_sentiment.index.tables import stories, story_scores

_INDEX_KEPT = 3650 * 86_400 * 10**6
_FROM_SARCASM = ("sarcasm_probability", "sarcasm_not_assessed")


class SentimentRecords(Records):
    domain, labels, features_version = "sentiment", LABELS, FEATURES_VERSION

    def rescorer(self, model: Model) -> Rescorer:
        core = SentimentCore(model, NoDecisionLog())

        def rescore(decisions: Sequence[Decision]) -> list[ScoreResponse]:
            """The sarcasm service's answer is an input here. It has a decision of its own to replay."""
            responses = [ScoreResponse(**stamp(model, Caller(each.namespace))) for each in decisions]
            core.fill([replace(each, response=response) for each, response in zip(decisions, responses, strict=True)])
            for decision, response in zip(decisions, responses, strict=True):
                for name in filter(decision.response.HasField, _FROM_SARCASM):
                    setattr(response, name, getattr(decision.response, name))
            return responses

        return rescore

    def outcome(self, response: ScoreResponse) -> Prediction:
        if response.not_assessed:
            return Prediction()
        return Prediction(
            LABELS[response.label - SENTIMENT_NEGATIVE], [getattr(response.probabilities, label) for label in LABELS]
        )

    def prune(self, before: int) -> int:
        """The index outlives its decisions."""
        old = [(table, table.c.known_time < before - _INDEX_KEPT) for table in (story_scores, stories)]
        return sum(delete_rows(self.database, *each) for each in [*old, (events, events.c.time < before - _INDEX_KEPT)])

    def measures(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        return [{SCORE: each.response.score} | text_measures(clean(each.request.text)) for each in decisions]
