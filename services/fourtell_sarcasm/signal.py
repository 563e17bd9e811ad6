"""What the sarcasm signal gives the platform."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from fourtell.sarcasm.v1 import sarcasm_pb2
from fourtell.signal import FileInput, Rescoring, Signal, SignalContext
from fourtell_sarcasm.constants import FEATURES_VERSIONS, LABELS
from fourtell_sarcasm.methods import METHODS

if TYPE_CHECKING:
    from fourtell.core import Core
    from fourtell.inference.bundle import Manifest
    from fourtell.inference.model import Model
    from fourtell.offline.training.job import Job
    from fourtell.serving.servicer import ServiceContext, Servicer


class SarcasmSignal(Signal):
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

    def core(self, context: SignalContext, model: Model) -> Core:
        from fourtell_sarcasm.service import serving_core

        return serving_core(context, model)

    def servicer(self, context: ServiceContext) -> Servicer:
        from fourtell_sarcasm.service import SarcasmServicer

        return SarcasmServicer(context)

    def rescoring(self, context: SignalContext) -> Rescoring:
        from fourtell_sarcasm.rescoring import SarcasmRescoring

        return SarcasmRescoring()

    def file_input(self) -> FileInput:
        from fourtell_sarcasm.offline import FILE_INPUT

        return FILE_INPUT

    def import_model(self, source: str, job: Job) -> Manifest:
        from fourtell_sarcasm.importing import import_model

        return import_model(source, job)
