"""Wires the sarcasm service."""

from functools import partial

from fourtell.core import Caller
from fourtell.decisions.labels import NewLabel, label_decisions
from fourtell.decisions.log import SqlDecisionLog
from fourtell.inference.model import Model
from fourtell.messages import optional_field
from fourtell.sarcasm.v1.sarcasm_pb2 import LabelRequest, LabelResponse, TextLabel
from fourtell.serving.receipts import receipts
from fourtell.serving.servicer import ServiceContext, Servicer
from fourtell.signal import SignalContext
from fourtell.text.cost import MOST_TOKENS
from fourtell_sarcasm.constants import LABELS
from fourtell_sarcasm.core import SarcasmCore


def _read_label(item: TextLabel) -> NewLabel:
    return NewLabel(
        item.decision_id, LABELS[item.sarcastic], item.source, seen_labels=optional_field(item, "seen_labels")
    )


def serving_core(context: SignalContext, model: Model) -> SarcasmCore:
    return SarcasmCore(model, SqlDecisionLog(context.database), MOST_TOKENS)


class SarcasmServicer(Servicer):
    def __init__(self, context: ServiceContext) -> None:
        super().__init__(context, SarcasmCore.cost)

    def Label(self, request: LabelRequest, caller: Caller) -> LabelResponse:
        store = partial(label_decisions, self.context.database, self.context.signal, caller)
        return LabelResponse(results=receipts(request.items, _read_label, store))
