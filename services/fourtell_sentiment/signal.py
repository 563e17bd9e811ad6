"""What the sentiment signal gives the platform."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from fourtell.errors import InvalidInput
from fourtell.scopes import READ, SCORE
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell.signal import EntityFilter, FileInput, Rescoring, Retention, Signal, SignalContext
from fourtell_sentiment.constants import FEATURES_VERSIONS, LABELS
from fourtell_sentiment.methods import METHODS

if TYPE_CHECKING:
    from fourtell.core import Core
    from fourtell.decisions.log import Decision
    from fourtell.feature_store.sources import Source
    from fourtell.inference.bundle import Manifest
    from fourtell.inference.model import Model
    from fourtell.offline.training.job import Job
    from fourtell.serving.servicer import ServiceContext, Servicer


class SentimentSignal(Signal):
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

    def core(self, context: SignalContext, model: Model) -> Core:
        from fourtell_sentiment.service import serving_core

        return serving_core(context, model)

    def servicer(self, context: ServiceContext) -> Servicer:
        from fourtell_sentiment.service import SentimentServicer

        return SentimentServicer(context)

    def rescoring(self, context: SignalContext) -> Rescoring:
        from fourtell_sentiment.rescoring import SentimentRescoring

        return SentimentRescoring()

    def retention(self, context: SignalContext) -> Retention:
        from fourtell_sentiment.retention import SentimentRetention

        return SentimentRetention(context.database)

    def feature_source(self, context: SignalContext) -> Source:
        from fourtell_sentiment.index.ticker_features import TICKERS

        return TICKERS

    def entity_filter(self, context: SignalContext, namespace: str, kind: str, value: str) -> EntityFilter:
        """Matches the entity that a request asked about, and the tickers that were found in its text."""
        if kind != "entity":
            raise InvalidInput("must be entity", field="entity.kind")

        def plain(name: str) -> str:
            return name.strip().removeprefix("$").casefold()

        def matches(decision: Decision) -> bool:
            names = (decision.request.entity, *(found.ticker for found in decision.response.entities))
            return plain(value) in map(plain, names)

        return EntityFilter(plain(value), matches)

    def file_input(self) -> FileInput:
        from fourtell_sentiment.offline import FILE_INPUT

        return FILE_INPUT

    def import_model(self, source: str, job: Job) -> Manifest:
        from fourtell_sentiment.importing import import_model

        return import_model(source, job)
