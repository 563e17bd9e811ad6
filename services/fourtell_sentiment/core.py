"""Scores texts for market sentiment."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from fourtell.card_numbers import mask, masked
from fourtell.core import DecisionLog, DecisionRecord, Item, stamp
from fourtell.errors import FourtellError, InvalidInput
from fourtell.inference.model import Model
from fourtell.sarcasm.v1 import sarcasm_pb2
from fourtell.sentiment.v1.sentiment_pb2 import SENTIMENT_NEGATIVE, Probabilities, ScoreRequest, ScoreResponse
from fourtell.text.clean import clean
from fourtell.text.cost import (
    LONGEST_TEXT,
    MOST_TOKENS,
    TOKENS_PER_BATCH,
    TokenBudget,
    estimated_tokens,
    explaining_tokens,
)
from fourtell.text.places import move_places
from fourtell.text.screen import why_not_readable
from fourtell_sentiment.classifier import POLARITY, EncodedText, Sentiment, SentimentClassifier
from fourtell_sentiment.constants import LABELS
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.entities.mentions import MOST_COMPANIES
from fourtell_sentiment.passages import LONGEST_POST, passages_about

# Starts asking, and gives back a function that waits for the answers. It never raises.
AskSarcasm = Callable[[Sequence[Item[sarcasm_pb2.ScoreRequest]]], Callable[[], Sequence[sarcasm_pb2.ScoreResponse]]]

_NOT_MENTIONED = "the text does not mention the entity; put its other names on the watchlist, or leave `entity` out"
# The keys in a decision's details that hold what the watchlist contributed.
SPELLINGS, MENTIONS = "spellings", "mentions"
# In place of a ticker, for the answer to the request itself.
_MAIN = ""
_CASHTAG_START = re.compile(r"\$[A-Za-z]")


@dataclass(frozen=True)
class _Prepared:
    """A request that is ready for the model."""

    # As it is stored, which is what the model reads, so that a decision can be replayed.
    request: ScoreRequest
    response: ScoreResponse
    details: dict[str, Any]
    # By ticker. It is empty for a text that cannot be assessed.
    texts: dict[str, EncodedText]


class SentimentCore:
    def __init__(
        self,
        model: Model,
        decision_log: DecisionLog,
        ask_sarcasm: AskSarcasm | None = None,
        watchlist_of: Callable[[str], Watchlist] = lambda namespace: Watchlist(),
        most_tokens: float = math.inf,
    ) -> None:
        self.model = model
        self._decision_log, self._ask_sarcasm, self._watchlist_of = decision_log, ask_sarcasm, watchlist_of
        self._classifier, self._most_tokens = SentimentClassifier(model), most_tokens

    @staticmethod
    def cost(request: ScoreRequest) -> float:
        text = request.text[:LONGEST_TEXT]
        tokens = estimated_tokens(text)
        sentence = tokens if len(text) <= LONGEST_POST else tokens / (text.count(". ") + text.count("\n") + 1)
        explaining = explaining_tokens(sentence) if request.explain else 0
        if request.find_entities:
            # A sentence is read again for each cashtag in it. Companies that are found by name can only be guessed at.
            tokens += min(sentence * len(_CASHTAG_START.findall(text)), MOST_COMPANIES * tokens) or tokens / 2
        return (min(tokens, MOST_TOKENS) + explaining) / TOKENS_PER_BATCH

    def score(self, items: Sequence[Item[ScoreRequest]]) -> list[ScoreResponse | FourtellError]:
        results: list[ScoreResponse | FourtellError] = []
        accepted, watchlist_of = [], cache(self._watchlist_of)
        for item in items:
            request, response = masked(item.request), ScoreResponse(**stamp(self.model, item.caller))
            details = _entities(request, partial(watchlist_of, item.caller.namespace))
            try:
                accepted.append((item, self._prepare(request, response, details)))
                results.append(response)
            except InvalidInput as error:
                results.append(error)
        asked = [Item(sarcasm_pb2.ScoreRequest(text=each.request.text), item.caller) for item, each in accepted]
        wait_for_sarcasm = self._ask_sarcasm(asked) if self._ask_sarcasm and asked else None
        self._answer([each for _, each in accepted])
        for item, each in accepted:
            move_places(each.response.words, each.request.text, item.request.text)
        if wait_for_sarcasm:
            for (_, each), sarcasm in zip(accepted, wait_for_sarcasm(), strict=True):
                _add_sarcasm(each, sarcasm)
        records = [DecisionRecord(item.caller, each.request, each.response, each.details) for item, each in accepted]
        self._decision_log.record(self.model, records)
        return results

    def rescore(self, stored: Sequence[tuple[Item[ScoreRequest], dict[str, Any]]]) -> list[ScoreResponse]:
        """Answers stored requests with their details, in place of today's watchlist, and without sarcasm."""
        prepared = [
            self._prepare(item.request, ScoreResponse(**stamp(self.model, item.caller)), details)
            for item, details in stored
        ]
        self._answer(prepared)
        return [each.response for each in prepared]

    def _prepare(self, request: ScoreRequest, response: ScoreResponse, details: dict[str, Any]) -> _Prepared:
        prepared = _Prepared(request, response, details, {})
        if reason := why_not_readable(clean(request.text)):
            response.not_assessed = reason
            return prepared
        names = {_MAIN: details.get(SPELLINGS, ()), **details.get(MENTIONS, {})}
        passages = (passages_about(request.text, each, self._classifier.handling) for each in names.values())
        budget = TokenBudget(self._most_tokens)
        for ticker, encoded in zip(names, self._classifier.encode(passages), strict=True):
            if encoded.windows:
                budget.spend(encoded.windows)
                prepared.texts[ticker] = encoded
            elif ticker == _MAIN:
                response.not_assessed = _NOT_MENTIONED
                break
        return prepared

    def _answer(self, prepared: Sequence[_Prepared]) -> None:
        """Runs the model once for all of them, and fills in their responses."""
        sentiments = iter(self._classifier.sentiments([text for each in prepared for text in each.texts.values()]))
        for each in prepared:
            for ticker, sentiment in zip(each.texts, sentiments, strict=False):
                label: Any = SENTIMENT_NEGATIVE + int(sentiment.probabilities.argmax())
                if ticker != _MAIN:
                    each.response.entities.add(ticker=ticker, label=label, score=sentiment.score)
                    continue
                probabilities = Probabilities(**dict(zip(LABELS, sentiment.probabilities, strict=True)))
                each.response.MergeFrom(ScoreResponse(label=label, score=sentiment.score, probabilities=probabilities))
                if each.request.explain:
                    self._explain(each.response, sentiment, each.request.text)

    def _explain(self, response: ScoreResponse, sentiment: Sentiment, text: str) -> None:
        for word, effect, (start, end) in self._classifier.explain(sentiment, text):
            response.words.add(text=mask(word.lower()), effect=effect, start=start, end=end)
        if len(sentiment.passages) > 1:
            for passage, score in zip(sentiment.passages, sentiment.by_passage @ POLARITY, strict=True):
                response.sentences.add(text=mask(passage.text.lower()), effect=score)


def _entities(request: ScoreRequest, watchlist: Callable[[], Watchlist]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if request.entity.strip():
        found[SPELLINGS] = watchlist().spellings(request.entity, request.text)
    if request.find_entities:
        found[MENTIONS] = watchlist().find(request.text)
    return found


def _add_sarcasm(prepared: _Prepared, sarcasm: sarcasm_pb2.ScoreResponse) -> None:
    if sarcasm.HasField("sarcasm_probability"):
        prepared.response.sarcasm_probability = sarcasm.sarcasm_probability
        prepared.details["sarcasm_decision_id"] = sarcasm.decision_id
    else:
        prepared.response.sarcasm_not_assessed = sarcasm.not_assessed or sarcasm.error.message
