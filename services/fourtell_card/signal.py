"""What the card signal gives the platform."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from fourtell.card.v1 import card_pb2, policy_pb2
from fourtell.scopes import READ, SCORE
from fourtell.signal import (
    EntityFilter,
    FileInput,
    Labelling,
    Rescoring,
    Retention,
    ReviewPriority,
    Signal,
    SignalContext,
)
from fourtell_card.constants import FEATURES_VERSIONS, LABELS
from fourtell_card.methods import METHODS

if TYPE_CHECKING:
    from fourtell.core import Core
    from fourtell.feature_store.sources import Source
    from fourtell.inference.bundle import Manifest
    from fourtell.inference.model import Model
    from fourtell.offline.training.job import Job
    from fourtell.serving.servicer import ServiceContext, Servicer


class CardSignal(Signal):
    name = "card"
    service = card_pb2.DESCRIPTOR.services_by_name["CardService"]
    port = 50051
    classes = LABELS
    result_field = "action"
    features_versions = FEATURES_VERSIONS
    starter = Path(__file__).with_name("starter")
    methods = METHODS
    migrations = Path(__file__).with_name("migrations")
    call_scopes: ClassVar = {
        "Record": [SCORE],
        "GetDecision": [READ],
        "GetFeatures": [READ],
        "GetPolicy": [READ, "policy"],
        "ListPolicies": [READ, "policy"],
        "CheckPolicy": [READ, "policy"],
        "BacktestPolicy": [READ],
        "SetPolicy": ["policy"],
        "GetRates": [READ, "policy"],
        "SetRates": ["policy"],
        "ReportOutcome": [SCORE],
        "AddListItems": ["policy"],
        "RemoveListItems": ["policy"],
        "ListLists": [READ, "policy"],
        "GetListItems": [READ, "policy"],
    }
    shown_details = ("policy_version",)
    is_ordered = True
    # A payment cannot wait for Triton to come back.
    falls_back = True

    def core(self, context: SignalContext, model: Model) -> Core:
        from fourtell_card.service import serving_core

        return serving_core(context, model)

    def servicer(self, context: ServiceContext) -> Servicer:
        from fourtell_card.service import CardServicer

        return CardServicer(context)

    def rescoring(self, context: SignalContext) -> Rescoring:
        from fourtell_card.rescoring import CardRescoring

        return CardRescoring(context)

    def labelling(self, context: SignalContext) -> Labelling:
        from fourtell_card.labelling import CardLabelling

        return CardLabelling(context)

    def retention(self, context: SignalContext) -> Retention:
        from fourtell_card.store.retention import CardRetention

        return CardRetention(context)

    def feature_source(self, context: SignalContext) -> Source:
        from fourtell_card.store.context import CardStore
        from fourtell_card.store.declared import serving_source

        return serving_source(CardStore(context))

    def decision_id_of(self, context: SignalContext, namespace: str, transaction_id: str) -> str | None:
        from fourtell_card.store.context import CardStore

        return CardStore(context).decision_id_of(namespace, transaction_id)

    def is_flagged(self, response: card_pb2.ScoreResponse) -> bool:
        return response.action > policy_pb2.ACTION_APPROVE

    def review_priority(self, response: card_pb2.ScoreResponse, details: Mapping[str, Any]) -> ReviewPriority:
        # An amount that could not be converted is NaN, or null once it has been stored.
        amount = details.get("amount") or 0.0
        return ReviewPriority(1.0 if response.not_assessed else response.fraud_probability, max(0.0, amount))

    def entity_filter(self, context: SignalContext, namespace: str, kind: str, value: str) -> EntityFilter:
        from fourtell_card.entity_filter import entity_filter
        from fourtell_card.store.context import CardStore

        return entity_filter(CardStore(context).hasher_for(namespace), kind, value)

    def file_input(self) -> FileInput:
        from fourtell_card.offline import FILE_INPUT

        return FILE_INPUT

    def import_model(self, source: str, job: Job) -> Manifest:
        from fourtell_card.importing import import_model

        return import_model(source, job)
