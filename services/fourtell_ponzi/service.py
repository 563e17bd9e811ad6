"""Wires the Ponzi service, and adds its own calls."""

from collections.abc import Sequence

from fourtell.core import Caller, now_micros
from fourtell.decisions.labels import NewLabel
from fourtell.errors import Conflict
from fourtell.inference.model import Model
from fourtell.messages import optional_field, optional_time
from fourtell.ponzi.v1.ponzi_pb2 import (
    ContractLabel,
    GetFeaturesRequest,
    GetFeaturesResponse,
    LabelRequest,
    LabelResponse,
)
from fourtell.serving.receipts import receipts
from fourtell.serving.servicer import ServiceContext, Servicer
from fourtell.settings import load
from fourtell.signal import SignalContext
from fourtell.v1.common_pb2 import Receipt
from fourtell_ponzi.chain.node import Nodes
from fourtell_ponzi.constants import LABELS
from fourtell_ponzi.core import PonziCore
from fourtell_ponzi.repository import CodeKey
from fourtell_ponzi.settings import PonziSettings
from fourtell_ponzi.store.repository import PonziStore

_MAX_MATCHES = 1000


def serving_core(context: SignalContext, model: Model) -> PonziCore:
    return PonziCore(model, PonziStore(context.database), Nodes(load(PonziSettings)))


class PonziServicer(Servicer):
    def __init__(self, context: ServiceContext) -> None:
        self._store = PonziStore(context.database)
        self._nodes = Nodes(load(PonziSettings))
        super().__init__(context, PonziCore.cost)

    def Label(self, request: LabelRequest, caller: Caller) -> LabelResponse:
        def read(item: ContractLabel) -> NewLabel:
            seen_labels = optional_field(item, "seen_labels")
            return NewLabel(item.code_hash, LABELS[item.ponzi], "analyst", item.note, seen_labels=seen_labels)

        response = LabelResponse()

        def store(labels: Sequence[NewLabel]) -> list[Receipt | Conflict]:
            results, accounts = self._store.label(caller, labels)
            response.matches.extend(accounts[:_MAX_MATCHES])
            return results

        response.results.extend(receipts(request.items, read, store))
        return response

    def GetFeatures(self, request: GetFeaturesRequest, caller: Caller) -> GetFeaturesResponse:
        if (known_time := optional_time(request, "known_time")) is None:
            known_time = now_micros()
        code_hash = request.code_hash or self._store.code_at(
            caller.namespace, self._nodes.name_of(request.chain), request.address, known_time
        )
        if code_hash is None:
            return GetFeaturesResponse()
        return self._store.features(CodeKey(caller.namespace, code_hash), known_time)
