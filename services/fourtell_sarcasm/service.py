"""Wires the sarcasm service."""

from functools import partial

from fourtell.core import Caller
from fourtell.decisions.labels import AnswerLabel, attach_labels
from fourtell.decisions.log import SqlDecisionLog
from fourtell.sarcasm.v1.sarcasm_pb2 import LabelRequest, LabelResponse, TextLabel
from fourtell.serving.receipts import receipts
from fourtell.serving.servicer import ServiceContext, Servicer
from fourtell_sarcasm.core import SarcasmCore
from fourtell_sarcasm.features import LABELS


def _read_label(item: TextLabel) -> AnswerLabel:
    return AnswerLabel(item.decision_id, LABELS[item.sarcastic], item.source)


class SarcasmServicer(Servicer):
    def Label(self, request: LabelRequest, caller: Caller) -> LabelResponse:
        attach = partial(attach_labels, self.parts.database, "sarcasm", caller)
        return LabelResponse(results=receipts(request.items, _read_label, attach))


def build(parts: ServiceContext) -> Servicer:
    return SarcasmServicer(SarcasmCore(parts.model, SqlDecisionLog(parts.database)), parts)
