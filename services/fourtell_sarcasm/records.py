"""Sarcasm's stored decisions."""

from collections.abc import Sequence

from fourtell.core import NoJournal
from fourtell.lifecycle.records import Outcome, Records, Rescorer, as_items
from fourtell.models.model import Model
from fourtell.models.profile import SCORE
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreResponse
from fourtell.store.decisions import Decision
from fourtell.text.clean import clean
from fourtell.text.measures import text_measures
from fourtell_sarcasm.core import SarcasmCore
from fourtell_sarcasm.features import FEATURES_VERSION, LABELS


class SarcasmRecords(Records):
    domain, labels, features_version = "sarcasm", LABELS, FEATURES_VERSION
    # Sentiment asks about one of its batches in several calls, and has already applied the rate to it.
    overdraft = 256

    def rescorer(self, model: Model) -> Rescorer:
        core = SarcasmCore(model, NoJournal())
        return lambda decisions: core.score(as_items(decisions))

    def outcome(self, response: ScoreResponse) -> Outcome:
        if response.not_assessed:
            return Outcome()
        return Outcome.of_two(LABELS, response.sarcastic, response.sarcasm_probability)

    def measures(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        return [
            {SCORE: each.response.sarcasm_probability} | text_measures(clean(each.request.text)) for each in decisions
        ]
