"""Scores texts for sarcasm."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fourtell.card_numbers import masked
from fourtell.core import DecisionLog, DecisionRecord, Item, stamp
from fourtell.errors import InvalidInput
from fourtell.inference.model import Model
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreRequest, ScoreResponse
from fourtell.text.classifier import TextClassifier
from fourtell.text.cost import MOST_TOKENS, TOKENS_PER_BATCH, TokenBudget, estimated_tokens, explaining_tokens
from fourtell.text.encoder import WINDOW_TOKENS, Encoder, Window
from fourtell.text.handling import TextHandling
from fourtell.text.places import move_places, places_of
from fourtell.text.screen import why_not_readable
from fourtell_sarcasm.features import context_text

# A context's end is read beside every window, and all of it is searched for card numbers.
_CONTEXT_TOKENS, _CONTEXT_CHARACTERS_PER_TOKEN, _MOST_TURNS = 64, 500, 50


@dataclass(frozen=True)
class _Prepared:
    """A request that is ready for the model. One that cannot be assessed has no windows."""

    item: Item[ScoreRequest]
    # As it is stored, which is what the model reads, so that a decision can be replayed.
    request: ScoreRequest
    response: ScoreResponse
    context: str = ""
    windows: Sequence[Window] = ()


class SarcasmCore:
    def __init__(self, model: Model, decision_log: DecisionLog, most_tokens: float = math.inf) -> None:
        self.model = model
        self._decision_log, self._most_tokens = decision_log, most_tokens
        self._handling = TextHandling.model_validate(model.manifest.settings)
        self._classifier = TextClassifier(Encoder(model.bundle.path, self._handling), model.probabilities)
        self._sarcastic = model.manifest.labels.index("sarcastic")

    @staticmethod
    def cost(request: ScoreRequest) -> float:
        tokens = estimated_tokens(request.text)
        turns = request.context[-_MOST_TURNS:]
        context = min(estimated_tokens(turns[-1]), _CONTEXT_TOKENS) if turns else 0
        reading = min(tokens + context * max(1, tokens / WINDOW_TOKENS), MOST_TOKENS)
        explaining = explaining_tokens(tokens, context) if request.explain else 0
        return (reading + explaining + sum(map(len, turns)) / _CONTEXT_CHARACTERS_PER_TOKEN) / TOKENS_PER_BATCH

    def score(self, items: Sequence[Item[ScoreRequest]]) -> list[ScoreResponse | InvalidInput]:
        results: list[ScoreResponse | InvalidInput] = []
        accepted = []
        for item in items:
            try:
                accepted.append(self._prepare(item))
                results.append(accepted[-1].response)
            except InvalidInput as error:
                results.append(error)
        readable = [each for each in accepted if each.windows]
        predictions = self._classifier.probabilities([each.windows for each in readable])
        for prepared, probabilities in zip(readable, predictions, strict=True):
            self._answer(prepared, probabilities[:, self._sarcastic])
        records = [DecisionRecord(each.item.caller, each.request, each.response) for each in accepted]
        self._decision_log.record(self.model, records)
        return results

    def _prepare(self, item: Item[ScoreRequest]) -> _Prepared:
        request, response = masked(item.request), ScoreResponse(**stamp(self.model, item.caller))
        text = self._handling.clean(request.text)
        if reason := why_not_readable(text):
            response.not_assessed = reason
            return _Prepared(item, request, response)
        context = context_text(request.context, self._handling)
        windows = self._classifier.windows([text], [context])
        TokenBudget(self._most_tokens).spend(windows)
        return _Prepared(item, request, response, context, windows)

    def _answer(self, prepared: _Prepared, by_window: np.ndarray) -> None:
        """A text is as sarcastic as its most sarcastic window, whose words explain it."""
        response, text = prepared.response, prepared.request.text
        response.sarcasm_probability = by_window.max()
        response.sarcastic = response.sarcasm_probability >= self.model.manifest.thresholds["sarcastic"]
        if prepared.request.explain:
            words = prepared.windows[int(by_window.argmax())].text.split()
            places = places_of(words, text)
            effects = self._classifier.word_effects(words, np.eye(2)[self._sarcastic], prepared.context)
            for at, effect in effects.items():
                response.words.add(text=words[at].lower(), effect=effect, start=places[at][0], end=places[at][1])
            move_places(response.words, text, prepared.item.request.text)
