"""Scores texts for sarcasm."""

from collections.abc import Sequence

import numpy as np

from fourtell.card_numbers import masked
from fourtell.core import DecisionLog, DecisionRecord, Item, stamp
from fourtell.inference.model import Model
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreRequest, ScoreResponse, Word
from fourtell.text.classifier import Prediction, TextClassifier, explaining_cost, text_cost
from fourtell.text.encoder import Encoder
from fourtell.text.handling import TextHandling
from fourtell.text.places import move_places, places_of
from fourtell.text.screen import why_not_readable
from fourtell_sarcasm.features import context_text


class SarcasmCore:
    def __init__(self, model: Model, decision_log: DecisionLog) -> None:
        self.model = model
        self._decision_log = decision_log
        self._handling = TextHandling.model_validate(model.manifest.settings)
        self._classifier = TextClassifier(Encoder(model.bundle.path, self._handling), model.probabilities)
        self._sarcastic = model.manifest.labels.index("sarcastic")

    @staticmethod
    def cost(request: ScoreRequest) -> float:
        variants = explaining_cost(request.text) if request.explain else 0
        return text_cost(request.text) + sum(map(text_cost, request.context)) / 20 + variants

    def score(self, items: Sequence[Item[ScoreRequest]]) -> list[ScoreResponse]:
        # The model reads what is stored, so that a decision can be replayed from its record.
        requests = [masked(item.request) for item in items]
        responses = [ScoreResponse(**stamp(self.model, item.caller)) for item in items]
        texts = [self._handling.clean(request.text) for request in requests]
        contexts = {}
        for row, text in enumerate(texts):
            if reason := why_not_readable(text):
                responses[row].not_assessed = reason
            else:
                contexts[row] = context_text(requests[row].context, self._handling)
        predictions = self._classifier.predict([texts[row] for row in contexts], list(contexts.values()))
        for (row, context), prediction in zip(contexts.items(), predictions, strict=True):
            response = responses[row]
            response.sarcasm_probability = prediction.probabilities[:, self._sarcastic].max()
            response.sarcastic = response.sarcasm_probability >= self.model.manifest.thresholds["sarcastic"]
            if requests[row].explain:
                response.words.extend(self._words(prediction, context, requests[row].text))
                move_places(response.words, requests[row].text, items[row].request.text)
        callers = (item.caller for item in items)
        self._decision_log.record(self.model, list(map(DecisionRecord, callers, requests, responses)))
        return responses

    def _words(self, prediction: Prediction, context: str, text: str) -> list[Word]:
        """The words that moved the most sarcastic window's probability most."""
        words = prediction.windows[prediction.probabilities[:, self._sarcastic].argmax()].split()
        effects = self._classifier.word_effects(words, np.eye(2)[self._sarcastic], context)
        places = places_of(words, text)
        return [
            Word(text=words[at].lower(), effect=effect, start=places[at][0], end=places[at][1])
            for at, effect in effects.items()
        ]
