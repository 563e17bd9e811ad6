"""What the card signal gives the platform."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from fourtell import signal as api
from fourtell.card.v1 import card_pb2, policy_pb2
from fourtell.scopes import READ, SCORE
from fourtell_card.constants import FEATURES_VERSIONS, LABELS
from fourtell_card.methods import METHODS


class CardSignal(api.Signal):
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
    shared_fields = ("model", "notice")
    shared_details = ("currency", "policy_version", "schema")
    is_ordered = True
    request_id_field = "transaction_id"
    # A payment cannot wait for Triton to come back.
    falls_back = True

    def core(self, context: api.SignalContext, model: api.Model) -> api.Core:
        from fourtell_card.service import serving_core

        return serving_core(context, model)

    def servicer(self, context: api.ServiceContext) -> api.Servicer:
        from fourtell_card.service import CardServicer

        return CardServicer(context)

    def rescoring(self, context: api.SignalContext) -> api.Rescoring:
        from fourtell_card.rescoring import CardRescoring

        return CardRescoring(context)

    def labelling(self, context: api.SignalContext) -> api.Labelling:
        from fourtell_card.labelling import CardLabelling

        return CardLabelling(context)

    def retention(self, context: api.SignalContext) -> api.Retention:
        from fourtell_card.store.retention import CardRetention

        return CardRetention(context)

    def feature_source(self, context: api.SignalContext) -> api.Source:
        from fourtell_card.store.context import CardStore
        from fourtell_card.store.declared import serving_source

        return serving_source(CardStore(context))

    def decision_id_of(self, context: api.SignalContext, namespace: str, transaction_id: str) -> str | None:
        from fourtell_card.store.context import CardStore

        return CardStore(context).decision_id_of(namespace, transaction_id)

    def is_repeatable(self, request: Any) -> bool:
        return bool(request.transaction_id)

    def is_flagged(self, response: card_pb2.ScoreResponse) -> bool:
        return response.action > policy_pb2.ACTION_APPROVE

    def subject_of(self, decision: api.Decision | api.DecisionRecord) -> str:
        """The payment's key. Release 0.1.0 stored more digits of it."""
        return decision.details["payment"][:16]

    def review_priority(
        self, response: card_pb2.ScoreResponse, details: Mapping[str, Any]
    ) -> api.ReviewPriority | None:
        if response.action != policy_pb2.ACTION_REVIEW:
            return None
        # An amount that could not be converted is NaN, or null once it has been stored.
        amount = details.get("amount") or 0.0
        return api.ReviewPriority(1.0 if response.not_assessed else response.fraud_probability, max(0.0, amount))

    def entity_filter(self, context: api.SignalContext, namespace: str, kind: str, value: str) -> api.EntityFilter:
        from fourtell_card.entity_filter import entity_filter
        from fourtell_card.store.context import CardStore

        return entity_filter(CardStore(context).hasher_for(namespace), kind, value)

    def file_input(self) -> api.FileInput:
        from fourtell_card.offline import FILE_INPUT

        return FILE_INPUT

    def import_model(self, source: str, job: api.Job) -> api.Manifest:
        from fourtell_card.importing import import_model

        return import_model(source, job)
