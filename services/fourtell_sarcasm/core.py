"""Scores texts for sarcasm."""

from collections.abc import Sequence

from fourtell.card_numbers import masked
from fourtell.core import DecisionLog, DecisionRecord, Item, stamp
from fourtell.inference.model import Model
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreRequest, ScoreResponse, Word
from fourtell.text.classifier import TextClassifier, explaining_cost, text_cost
from fourtell.text.reading import Reading
from fourtell_sarcasm.features import context_text


class SarcasmCore:
    def __init__(self, model: Model, decision_log: DecisionLog) -> None:
        self.model = model
        self._decision_log = decision_log
        self._classifier = TextClassifier(model)
        self._sarcastic = model.manifest.labels.index("sarcastic")

    def cost(self, request: ScoreRequest) -> float:
        variants = explaining_cost(request.text) if request.explain else 0
        return text_cost(request.text) + sum(map(text_cost, request.context)) / 20 + variants

    def score(self, items: Sequence[Item[ScoreRequest]]) -> list[ScoreResponse]:
        # The model reads what is stored, so that an answer can be had again from its record.
        requests = [masked(item.request) for item in items]
        readings = self._classifier.read(
            [request.text for request in requests], [context_text(request.context) for request in requests]
        )
        answers = []
        for item, request, reading in zip(items, requests, readings, strict=True):
            response = ScoreResponse(**stamp(self.model, item.caller))
            if isinstance(reading, str):
                response.not_assessed = reading
            else:
                response.sarcasm_probability = reading.windows[:, self._sarcastic].max()
                response.sarcastic = response.sarcasm_probability >= self.model.manifest.thresholds["sarcastic"]
                if request.explain:
                    response.words.extend(self._words(reading, context_text(request.context)))
            answers.append(DecisionRecord(item.caller, request, response))
        self._decision_log.record(self.model, answers)
        return [answer.response for answer in answers]

    def _words(self, reading: Reading, context: str) -> list[Word]:
        passage = reading.passages[reading.windows[:, self._sarcastic].argmax()]
        effects = self._classifier.word_effects(
            passage, context, [label == "sarcastic" for label in self.model.manifest.labels]
        )
        return [Word(text=word, effect=effect) for word, effect in effects]
