"""What the Ponzi signal gives the platform."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from fourtell.errors import InvalidInput
from fourtell.ponzi.v1 import ponzi_pb2
from fourtell.scopes import READ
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
from fourtell_ponzi.constants import FEATURES_VERSIONS, LABELS
from fourtell_ponzi.methods import METHODS

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from fourtell.core import Core
    from fourtell.decisions.log import Decision
    from fourtell.inference.model import Model
    from fourtell.serving.servicer import ServiceContext, Servicer


class PonziSignal(Signal):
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

    def core(self, context: SignalContext, model: Model) -> Core:
        from fourtell_ponzi.service import serving_core

        return serving_core(context, model)

    def servicer(self, context: ServiceContext) -> Servicer:
        from fourtell_ponzi.service import PonziServicer

        return PonziServicer(context)

    def rescoring(self, context: SignalContext) -> Rescoring:
        from fourtell_ponzi.rescoring import PonziRescoring

        return PonziRescoring(context)

    def labelling(self, context: SignalContext) -> Labelling:
        from fourtell_ponzi.labelling import PonziLabelling

        return PonziLabelling()

    def is_flagged(self, response: ponzi_pb2.ScoreResponse) -> bool:
        return response.verdict == ponzi_pb2.VERDICT_PONZI

    def review_priority(self, response: ponzi_pb2.ScoreResponse, details: Mapping[str, Any]) -> ReviewPriority:
        return ReviewPriority(response.ponzi_probability)

    def entity_filter(self, context: SignalContext, namespace: str, kind: str, value: str) -> EntityFilter:
        wanted = value.strip().lower()
        if kind == "address":
            return EntityFilter(wanted, lambda decision: decision.request.address.lower() == wanted)
        if kind == "code_hash":
            return EntityFilter(wanted, lambda decision: decision.response.code_hash == wanted)
        raise InvalidInput("must be address or code_hash", field="entity.kind")

    def retention(self, context: SignalContext) -> Retention:
        from fourtell_ponzi.store.retention import PonziRetention

        return PonziRetention(context.database)

    def restore_inputs(self, connection: Connection, decisions: list[Decision]) -> list[Decision]:
        from fourtell_ponzi.store.code import with_their_code

        return with_their_code(connection, decisions)

    def file_input(self) -> FileInput:
        from fourtell_ponzi.offline import FILE_INPUT

        return FILE_INPUT
