"""What the Ponzi signal gives the platform."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from fourtell import signal as api
from fourtell.errors import InvalidInput
from fourtell.ponzi.v1 import ponzi_pb2
from fourtell.scopes import READ
from fourtell_ponzi.constants import FEATURES_VERSIONS, LABELS
from fourtell_ponzi.methods import METHODS


class PonziSignal(api.Signal):
    name = "ponzi"
    service = ponzi_pb2.DESCRIPTOR.services_by_name["PonziService"]
    port = 50052
    classes = LABELS
    result_field = "verdict"
    features_versions = FEATURES_VERSIONS
    starter = Path(__file__).with_name("starter")
    methods = METHODS
    migrations = Path(__file__).with_name("migrations")
    call_scopes: ClassVar = {"GetFeatures": [READ]}

    def core(self, context: api.SignalContext, model: api.Model) -> api.Core:
        from fourtell_ponzi.service import serving_core

        return serving_core(context, model)

    def servicer(self, context: api.ServiceContext) -> api.Servicer:
        from fourtell_ponzi.service import PonziServicer

        return PonziServicer(context)

    def rescoring(self, context: api.SignalContext) -> api.Rescoring:
        from fourtell_ponzi.rescoring import PonziRescoring

        return PonziRescoring(context)

    def is_flagged(self, response: ponzi_pb2.ScoreResponse) -> bool:
        return response.verdict == ponzi_pb2.VERDICT_PONZI

    def subject_of(self, decision: api.Decision | api.DecisionRecord) -> str:
        """A label is about code, so one analyst's verdict covers every exact clone."""
        return decision.response.code_hash

    def review_priority(
        self, response: ponzi_pb2.ScoreResponse, details: Mapping[str, Any]
    ) -> api.ReviewPriority | None:
        """A person confirms each accusation that the model makes."""
        is_accused = response.verdict == ponzi_pb2.VERDICT_PONZI and not response.evidence.HasField("analyst_verdict")
        return api.ReviewPriority(response.ponzi_probability) if is_accused else None

    def entity_filter(self, context: api.SignalContext, namespace: str, kind: str, value: str) -> api.EntityFilter:
        wanted = value.strip().lower()
        if kind == "address":
            return api.EntityFilter(wanted, lambda decision: decision.request.address.lower() == wanted)
        if kind == "code_hash":
            return api.EntityFilter(wanted, lambda decision: decision.response.code_hash == wanted)
        raise InvalidInput("must be address or code_hash", field="entity.kind")

    def retention(self, context: api.SignalContext) -> api.Retention:
        from fourtell_ponzi.store.retention import PonziRetention

        return PonziRetention(context.database)

    def labelling(self, context: api.SignalContext) -> api.Labelling:
        from fourtell_ponzi.labelling import PonziLabelling

        return PonziLabelling()

    def feature_source(self, context: api.SignalContext) -> api.Source:
        from fourtell_ponzi.store.contract_features import CONTRACTS

        return CONTRACTS

    def restore_inputs(self, connection: api.Connection, decisions: list[api.Decision]) -> list[api.Decision]:
        from fourtell_ponzi.store.code import with_their_code

        return with_their_code(connection, decisions)

    def file_input(self) -> api.FileInput:
        from fourtell_ponzi.offline import FILE_INPUT

        return FILE_INPUT
