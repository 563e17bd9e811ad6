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
from fourtell.text.screen import why_not_readable
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.features import LABELS, passages_of
from fourtell_sentiment.reader import POLARITY, Opinion, Reader, about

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
        self._reader = Reader(model)

    def cost(self, request: ScoreRequest) -> float:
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
        if wait_for_sarcasm:
            for answer, sarcasm in zip(answers, wait_for_sarcasm(), strict=True):
                _add_sarcasm(answer, sarcasm)
        self._decision_log.record(self.model, answers)
        return [answer.response for answer in answers]

    def fill(self, answers: Sequence[Any]) -> None:
        """Write each response from its request and its details alone, so that a stored one can be had again."""
        questions: list[tuple[Any, str, list[str]]] = []
        for answer in answers:
            passages = passages_of(answer.request.text)
            main = about(passages, answer.details.get(SPELLINGS, ()))
            if reason := why_not_readable(" ".join(passages)) or (not main and NOT_MENTIONED):
                answer.response.not_assessed = reason
                continue
            questions.append((answer, "", main))
            for ticker, names in answer.details.get(MENTIONS, {}).items():
                if mentioning := about(passages, names):
                    questions.append((answer, ticker, mentioning))
        opinions = self._reader.opinions([passages for _, _, passages in questions])
        for (answer, ticker, _), opinion in zip(questions, opinions, strict=True):
            label: Any = SENTIMENT_NEGATIVE + int(opinion.probabilities.argmax())
            if ticker:
                answer.response.entities.add(ticker=ticker, label=label, score=opinion.score)
                continue
            answer.response.label, answer.response.score = label, opinion.score
            answer.response.probabilities.CopyFrom(
                Probabilities(**dict(zip(LABELS, opinion.probabilities, strict=True)))
            )
            if answer.request.explain:
                self._explain(answer.response, opinion)

    def _explain(self, response: ScoreResponse, opinion: Opinion) -> None:
        for word, effect in self._reader.word_effects(opinion):
            response.words.add(text=mask(word), effect=effect)
        if len(opinion.passages) > 1:
            for passage, score in zip(opinion.passages, opinion.each @ POLARITY, strict=True):
                response.sentences.add(text=mask(passage), effect=score)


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
