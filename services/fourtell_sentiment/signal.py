"""What the sentiment signal gives the platform."""

from __future__ import annotations

from pathlib import Path
from typing import ClassVar

from fourtell import signal as api
from fourtell.errors import InvalidInput
from fourtell.scopes import READ, SCORE
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell_sentiment.constants import FEATURES_VERSIONS, LABELS
from fourtell_sentiment.methods import METHODS


class SentimentSignal(api.Signal):
    name = "sentiment"
    service = sentiment_pb2.DESCRIPTOR.services_by_name["SentimentService"]
    port = 50053
    classes = LABELS
    result_field = "label"
    features_versions = FEATURES_VERSIONS
    starter = Path(__file__).with_name("starter")
    explanations = ("words", "sentences")
    methods = METHODS
    migrations = Path(__file__).with_name("migrations")
    call_scopes: ClassVar = {
        **dict.fromkeys(("Ingest", "GetFeed"), (SCORE,)),
        **dict.fromkeys(
            ("GetIndex", "ExportIndex", "ListStories", "ListTickers", "GetWatchlist", "GetAdaptation"), (READ,)
        ),
    }
    depends_on = ("sarcasm",)
    shown_details = ("sarcasm_decision_id",)

    def core(self, context: api.SignalContext, model: api.Model) -> api.Core:
        from fourtell_sentiment.service import serving_core

        return serving_core(context, model)

    def servicer(self, context: api.ServiceContext) -> api.Servicer:
        from fourtell_sentiment.service import SentimentServicer

        return SentimentServicer(context)

    def rescoring(self, context: api.SignalContext) -> api.Rescoring:
        from fourtell_sentiment.rescoring import SentimentRescoring

        return SentimentRescoring()

    def retention(self, context: api.SignalContext) -> api.Retention:
        from fourtell_sentiment.retention import SentimentRetention

        return SentimentRetention(context.database)

    def feature_source(self, context: api.SignalContext) -> api.Source:
        from fourtell_sentiment.index.ticker_features import TICKERS

        return TICKERS

    def entity_filter(self, context: api.SignalContext, namespace: str, kind: str, value: str) -> api.EntityFilter:
        """Matches the entity that a request asked about, and the tickers that were found in its text."""
        if kind != "entity":
            raise InvalidInput("must be entity", field="entity.kind")

        def plain(name: str) -> str:
            return name.strip().removeprefix("$").casefold()

        def matches(decision: api.Decision) -> bool:
            names = (decision.request.entity, *(found.ticker for found in decision.response.entities))
            return plain(value) in map(plain, names)

        return api.EntityFilter(plain(value), matches)

    def file_input(self) -> api.FileInput:
        from fourtell_sentiment.offline import FILE_INPUT

        return FILE_INPUT

    def import_model(self, source: str, job: api.Job) -> api.Manifest:
        from fourtell_sentiment.importing import import_model

        return import_model(source, job)
