"""Wires the sentiment service."""

import asyncio
from functools import partial
from typing import Any

from fourtell.core import Caller
from fourtell.decisions.labels import NewLabel, label_decisions
from fourtell.decisions.log import SqlDecisionLog
from fourtell.errors import Forbidden, FourtellError
from fourtell.messages import error_message, optional_field, problem_with
from fourtell.registry.cache import BundleCache
from fourtell.scopes import ADMIN
from fourtell.sentiment.v1 import adaptation_pb2 as adaptation
from fourtell.sentiment.v1 import index_pb2 as index
from fourtell.sentiment.v1.sentiment_pb2 import SENTIMENT_NEGATIVE, LabelRequest, LabelResponse, ScoreRequest, TextLabel
from fourtell.serving.receipts import receipts
from fourtell.serving.servicer import ServiceContext, Servicer
from fourtell.v1.common_pb2 import Receipt
from fourtell_sentiment.adaptation.log import AdaptationLog
from fourtell_sentiment.constants import LABELS
from fourtell_sentiment.core import SentimentCore
from fourtell_sentiment.index.readings import list_tickers, read_index
from fourtell_sentiment.index.rebuilding import rebuild_some
from fourtell_sentiment.index.stories import Arrival, Stories
from fourtell_sentiment.index.watchlists import Watchlists
from fourtell_sentiment.sarcasm_client import SarcasmClient


def _read_label(item: TextLabel) -> NewLabel:
    label = LABELS[item.label - SENTIMENT_NEGATIVE]
    return NewLabel(item.decision_id, label, item.source, seen_labels=optional_field(item, "seen_labels"))


def _story_problem(story: index.Story, caller: Caller) -> FourtellError | None:
    if story.HasField("known_time") and ADMIN not in caller.scopes:
        return Forbidden("would change earlier readings, and needs an admin key", field="known_time")
    return problem_with(story)


class SentimentServicer(Servicer):
    def __init__(self, context: ServiceContext) -> None:
        self._database = context.database
        self._watchlists, self._stories = Watchlists(context.database), Stories(context.database)
        self._bundles = BundleCache(context)
        sarcasm = SarcasmClient(context.settings)
        super().__init__(
            SentimentCore(context.model, SqlDecisionLog(context.database), sarcasm.ask, self._watchlists.in_force),
            context,
        )

    def Label(self, request: LabelRequest, caller: Caller) -> LabelResponse:
        store = partial(label_decisions, self._database, self.context.signal, caller)
        return LabelResponse(results=receipts(request.items, _read_label, store))

    def SetWatchlist(self, request: index.SetWatchlistRequest, caller: Caller) -> index.SetWatchlistResponse:
        self._watchlists.replace(caller.namespace, request)
        return index.SetWatchlistResponse()

    def GetWatchlist(self, request: index.GetWatchlistRequest, caller: Caller) -> index.GetWatchlistResponse:
        return index.GetWatchlistResponse(companies=self._watchlists.companies(caller.namespace))

    async def Ingest(self, request: index.IngestRequest, caller: Caller) -> index.IngestResponse:
        problems = {at: problem for at, story in enumerate(request.items) if (problem := _story_problem(story, caller))}
        results = {at: Receipt(error=error_message(problem)) for at, problem in problems.items()}
        arrivals = {at: Arrival.of(story) for at, story in enumerate(request.items) if at not in problems}
        are_new = await asyncio.to_thread(self._stories.are_new, caller.namespace, list(arrivals.values()))
        fresh = [at for at, new in zip(arrivals, are_new, strict=True) if new]
        asked = [ScoreRequest(text=arrivals[at].text, find_entities=True) for at in fresh]
        answers: dict[int, Any] = dict(zip(fresh, await self.answer_each(asked, caller), strict=True))
        results |= {at: Receipt(error=answer.error) for at, answer in answers.items() if answer.HasField("error")}
        kept = [at for at in arrivals if at not in results]
        counted = await asyncio.to_thread(
            self._stories.store, caller.namespace, [arrivals[at] for at in kept], list(map(answers.get, kept)), request
        )
        results |= {at: Receipt(added=added) for at, added in zip(kept, counted, strict=True)}
        return index.IngestResponse(results=[results[at] for at in sorted(results)])

    def GetFeed(self, request: index.GetFeedRequest, caller: Caller) -> index.GetFeedResponse:
        found = index.GetFeedResponse()
        if (reached := self._stories.complete_time(caller.namespace, request.feed)) is not None:
            found.complete_time.FromMicroseconds(reached)
        return found

    def GetIndex(self, request: index.GetIndexRequest, caller: Caller) -> index.GetIndexResponse:
        return read_index(self._database, caller.namespace, request)

    def ListTickers(self, request: index.ListTickersRequest, caller: Caller) -> index.ListTickersResponse:
        return list_tickers(self._database, caller.namespace)

    def RebuildIndex(self, request: index.RebuildIndexRequest, caller: Caller) -> index.RebuildIndexResponse:
        is_active = request.model_version in ("", self.context.model.bundle.version)
        model = self.context.model if is_active else self._bundles.model(request.model_version)
        return rebuild_some(self._database, caller.namespace, model, request.cursor)

    def GetAdaptation(
        self, request: adaptation.GetAdaptationRequest, caller: Caller
    ) -> adaptation.GetAdaptationResponse:
        return AdaptationLog(self._database, caller.namespace).report()

    def SetAdaptation(
        self, request: adaptation.SetAdaptationRequest, caller: Caller
    ) -> adaptation.SetAdaptationResponse:
        AdaptationLog(self._database, caller.namespace).freeze(request.frozen, f"by {caller.key_name}")
        return adaptation.SetAdaptationResponse()
