"""Wires the sentiment service."""

import asyncio
from functools import lru_cache, partial

from fourtell.core import Caller
from fourtell.decisions.labels import NewLabel, label_decisions
from fourtell.decisions.log import SqlDecisionLog
from fourtell.inference.model import Model
from fourtell.messages import optional_field
from fourtell.registry.cache import BundleCache
from fourtell.sentiment.v1 import adaptation_pb2 as adaptation
from fourtell.sentiment.v1 import index_pb2 as index
from fourtell.sentiment.v1.sentiment_pb2 import SENTIMENT_NEGATIVE, LabelRequest, LabelResponse, TextLabel
from fourtell.serving.receipts import receipts
from fourtell.serving.servicer import ServiceContext, Servicer
from fourtell.signal import SignalContext
from fourtell.text.cost import MOST_TOKENS
from fourtell_sentiment.adaptation.log import AdaptationLog
from fourtell_sentiment.constants import LABELS
from fourtell_sentiment.core import SentimentCore
from fourtell_sentiment.index.export import export_page
from fourtell_sentiment.index.ingestion import ingest
from fourtell_sentiment.index.listing import list_stories
from fourtell_sentiment.index.progress import progress_of
from fourtell_sentiment.index.readings import list_tickers, read_index
from fourtell_sentiment.index.rebuilding import Rebuild
from fourtell_sentiment.index.watchlists import Watchlists
from fourtell_sentiment.sarcasm_client import SarcasmClient


def _read_label(item: TextLabel) -> NewLabel:
    label = LABELS[item.label - SENTIMENT_NEGATIVE]
    return NewLabel(item.decision_id, label, item.source, seen_labels=optional_field(item, "seen_labels"))


def serving_core(context: SignalContext, model: Model) -> SentimentCore:
    database, sarcasm = context.database, SarcasmClient(context.settings)
    return SentimentCore(model, SqlDecisionLog(database), sarcasm.ask, Watchlists(database).in_force, MOST_TOKENS)


class SentimentServicer(Servicer):
    def __init__(self, context: ServiceContext) -> None:
        self._database = context.database
        self._watchlists = Watchlists(context.database)
        self._bundles = BundleCache(context)
        super().__init__(context, SentimentCore.cost)

    def Label(self, request: LabelRequest, caller: Caller) -> LabelResponse:
        store = partial(label_decisions, self._database, self.context.signal, caller)
        return LabelResponse(results=receipts(request.items, _read_label, store))

    def SetWatchlist(self, request: index.SetWatchlistRequest, caller: Caller) -> index.SetWatchlistResponse:
        self._watchlists.replace(caller.namespace, request)
        return index.SetWatchlistResponse()

    def UpdateWatchlist(self, request: index.UpdateWatchlistRequest, caller: Caller) -> index.UpdateWatchlistResponse:
        return self._watchlists.update(caller.namespace, request)

    def GetWatchlist(self, request: index.GetWatchlistRequest, caller: Caller) -> index.GetWatchlistResponse:
        return index.GetWatchlistResponse(companies=self._watchlists.companies(caller.namespace))

    async def Ingest(self, request: index.IngestRequest, caller: Caller) -> index.IngestResponse:
        watchlist = await asyncio.to_thread(self._watchlists.in_force, caller.namespace)
        return await ingest(self._database, watchlist, self.answer_each, request, caller)

    def GetFeed(self, request: index.GetFeedRequest, caller: Caller) -> index.GetFeedResponse:
        return progress_of(self._database, caller.namespace, request.feed)

    def GetIndex(self, request: index.GetIndexRequest, caller: Caller) -> index.GetIndexResponse:
        return read_index(self._database, caller.namespace, request)

    def ExportIndex(self, request: index.ExportIndexRequest, caller: Caller) -> index.ExportIndexResponse:
        return export_page(self._database, caller.namespace, request)

    def ListStories(self, request: index.ListStoriesRequest, caller: Caller) -> index.ListStoriesResponse:
        return list_stories(self._database, caller.namespace, request)

    def ListTickers(self, request: index.ListTickersRequest, caller: Caller) -> index.ListTickersResponse:
        return list_tickers(self._database, caller.namespace)

    def RebuildIndex(self, request: index.RebuildIndexRequest, caller: Caller) -> index.RebuildIndexResponse:
        active = self.context.model

        @lru_cache(2)
        def model_of(version: str) -> Model:
            return active if version == active.bundle.version else self._bundles.model(version)

        rebuild = Rebuild(self._database, caller.namespace, self._watchlists.in_force(caller.namespace), model_of)
        return rebuild.step(request.model_version or active.bundle.version, request.cursor)

    def GetAdaptation(
        self, request: adaptation.GetAdaptationRequest, caller: Caller
    ) -> adaptation.GetAdaptationResponse:
        return AdaptationLog(self._database, caller.namespace).report()

    def SetAdaptation(
        self, request: adaptation.SetAdaptationRequest, caller: Caller
    ) -> adaptation.SetAdaptationResponse:
        AdaptationLog(self._database, caller.namespace).freeze(request.frozen, f"by {caller.key_name}")
        return adaptation.SetAdaptationResponse()
