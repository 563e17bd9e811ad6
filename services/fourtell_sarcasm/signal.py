"""What the sarcasm signal gives the platform."""

from __future__ import annotations

from pathlib import Path

from fourtell import signal as api
from fourtell.sarcasm.v1 import sarcasm_pb2
from fourtell_sarcasm.constants import FEATURES_VERSIONS, LABELS
from fourtell_sarcasm.methods import METHODS


class SarcasmSignal(api.Signal):
    name = "sarcasm"
    service = sarcasm_pb2.DESCRIPTOR.services_by_name["SarcasmService"]
    port = 50054
    classes = LABELS
    features_versions = FEATURES_VERSIONS
    starter = Path(__file__).with_name("starter")
    explanations = ("words",)
    methods = METHODS
    # Sentiment asks about one of its batches in several calls, and has already applied the rate to it.
    burst = 256

    def core(self, context: api.SignalContext, model: api.Model) -> api.Core:
        from fourtell_sarcasm.service import serving_core

        return serving_core(context, model)

    def servicer(self, context: api.ServiceContext) -> api.Servicer:
        from fourtell_sarcasm.service import SarcasmServicer

        return SarcasmServicer(context)

    def rescoring(self, context: api.SignalContext) -> api.Rescoring:
        from fourtell_sarcasm.rescoring import SarcasmRescoring

        return SarcasmRescoring()

    def file_input(self) -> api.FileInput:
        from fourtell_sarcasm.offline import FILE_INPUT

        return FILE_INPUT

    def import_model(self, source: str, job: api.Job) -> api.Manifest:
        from fourtell_sarcasm.importing import import_model

        return import_model(source, job)
