"""Scores texts for market sentiment."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

from fourtell.card_numbers import mask, masked
from fourtell.core import DecisionLog, DecisionRecord, Item, stamp
from fourtell.inference.model import Model
from fourtell.sarcasm.v1 import sarcasm_pb2
from fourtell.sentiment.v1.sentiment_pb2 import SENTIMENT_NEGATIVE, Probabilities, ScoreRequest, ScoreResponse
from fourtell.text.classifier import explaining_cost, text_cost
from fourtell.text.clean import clean
from fourtell.text.places import move_places
from fourtell.text.screen import why_not_readable
from fourtell_sentiment.classifier import POLARITY, Sentiment, SentimentClassifier
from fourtell_sentiment.constants import LABELS
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.passages import Passage, passages_about

SarcasmAnswers = Sequence[sarcasm_pb2.ScoreResponse]
# Starts asking, and gives back a function that waits for the answers. It never raises.
AskSarcasm = Callable[[Sequence[Item[sarcasm_pb2.ScoreRequest]]], Callable[[], SarcasmAnswers]]

NOT_MENTIONED = "the text does not mention the entity; put its other names on the watchlist, or leave `entity` out"
# The keys in a decision's details that hold what the watchlist contributed.
SPELLINGS, MENTIONS = "spellings", "mentions"


class SentimentCore:
    def __init__(
        self,
        model: Model,
        decision_log: DecisionLog,
        ask_sarcasm: AskSarcasm | None = None,
        watchlist_of: Callable[[str], Watchlist] = lambda namespace: Watchlist(),
    ) -> None:
        self.model = model
        self._decision_log, self._ask_sarcasm, self._watchlist_of = decision_log, ask_sarcasm, watchlist_of
        self._classifier = SentimentClassifier(model)

    @staticmethod
    def cost(request: ScoreRequest) -> float:
        reads = 2 + min(request.text.count("$"), 20) if request.find_entities else 1
        return reads * text_cost(request.text) + (explaining_cost(request.text) if request.explain else 0)

    def score(self, items: Sequence[Item[ScoreRequest]]) -> list[ScoreResponse]:
        answers, watchlist_of = [], cache(self._watchlist_of)
        for item in items:
            request, response = masked(item.request), ScoreResponse(**stamp(self.model, item.caller))
            answers.append(
                DecisionRecord(
                    item.caller, request, response, _entities(request, partial(watchlist_of, item.caller.namespace))
                )
            )
        asked = [
            Item(sarcasm_pb2.ScoreRequest(text=answer.request.text), answer.caller)  # type: ignore[attr-defined]
            for answer in answers
        ]
        wait_for_sarcasm = self._ask_sarcasm(asked) if self._ask_sarcasm and asked else None
        self.fill(answers)
        for item, answer in zip(items, answers, strict=True):
            move_places(answer.response.words, answer.request.text, item.request.text)  # type: ignore[attr-defined]
        if wait_for_sarcasm:
            for answer, sarcasm in zip(answers, wait_for_sarcasm(), strict=True):
                _add_sarcasm(answer, sarcasm)
        self._decision_log.record(self.model, answers)
        return [answer.response for answer in answers]

    def fill(self, answers: Sequence[Any]) -> None:
        """Writes each response from its request and its details alone, so that a stored decision can be replayed."""
        handling = self._classifier.handling
        # For each thing to predict: its answer, its ticker or "" for the main one, and its passages.
        wanted: list[tuple[Any, str, list[Passage]]] = []
        for answer in answers:
            text = answer.request.text
            main = passages_about(text, answer.details.get(SPELLINGS, ()), handling)
            if reason := why_not_readable(clean(text)) or (not main and NOT_MENTIONED):
                answer.response.not_assessed = reason
                continue
            wanted.append((answer, "", main))
            for ticker, names in answer.details.get(MENTIONS, {}).items():
                if passages := passages_about(text, names, handling):
                    wanted.append((answer, ticker, passages))
        sentiments = self._classifier.sentiments([passages for _, _, passages in wanted])
        for (answer, ticker, _), sentiment in zip(wanted, sentiments, strict=True):
            label: Any = SENTIMENT_NEGATIVE + int(sentiment.probabilities.argmax())
            if ticker:
                answer.response.entities.add(ticker=ticker, label=label, score=sentiment.score)
                continue
            answer.response.label, answer.response.score = label, sentiment.score
            answer.response.probabilities.CopyFrom(
                Probabilities(**dict(zip(LABELS, sentiment.probabilities, strict=True)))
            )
            if answer.request.explain:
                self._explain(answer.response, sentiment, answer.request.text)

    def _explain(self, response: ScoreResponse, sentiment: Sentiment, text: str) -> None:
        for word, effect, (start, end) in self._classifier.explain(sentiment, text):
            response.words.add(text=mask(word.lower()), effect=effect, start=start, end=end)
        if len(sentiment.windows) > 1:
            for window, score in zip(sentiment.windows, sentiment.by_window @ POLARITY, strict=True):
                response.sentences.add(text=mask(window.text.lower()), effect=score)


def _entities(request: ScoreRequest, watchlist: Callable[[], Watchlist]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if request.entity.strip():
        found[SPELLINGS] = watchlist().spellings(request.entity, request.text)
    if request.find_entities:
        found[MENTIONS] = watchlist().find(request.text)
    return found


def _add_sarcasm(answer: DecisionRecord, sarcasm: sarcasm_pb2.ScoreResponse) -> None:
    if sarcasm.HasField("sarcasm_probability"):
        answer.response.sarcasm_probability = sarcasm.sarcasm_probability
        answer.details["sarcasm_decision_id"] = sarcasm.decision_id
    else:
        answer.response.sarcasm_not_assessed = sarcasm.not_assessed or sarcasm.error.message
