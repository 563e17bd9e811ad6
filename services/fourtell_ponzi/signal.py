"""What the Ponzi signal gives the platform."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from fourtell.ponzi.v1 import ponzi_pb2
from fourtell.scopes import READ
from fourtell.signal import FileInput, Labelling, Rescoring, Signal, SignalContext
from fourtell_ponzi.constants import FEATURES_VERSIONS, LABELS
from fourtell_ponzi.methods import METHODS

if TYPE_CHECKING:
    from fourtell.serving.servicer import ServiceContext, Servicer


class PonziSignal(Signal):
    name = "ponzi"
    service = ponzi_pb2.DESCRIPTOR.services_by_name["PonziService"]
    port = 50052
    classes = LABELS
    features_versions = FEATURES_VERSIONS
    starter = Path(__file__).with_name("starter")
    methods = METHODS
    migrations = Path(__file__).with_name("migrations")
    call_scopes: ClassVar = {"GetFeatures": [READ]}

    def servicer(self, context: ServiceContext) -> Servicer:
        from fourtell_ponzi.service import PonziServicer

        return PonziServicer(context)

    def rescoring(self, context: SignalContext) -> Rescoring:
        from fourtell_ponzi.rescoring import PonziRescoring

        return PonziRescoring(context)

    def labelling(self, context: SignalContext) -> Labelling:
        from fourtell_ponzi.labelling import PonziLabelling

        return PonziLabelling()

    def file_input(self) -> FileInput:
        from fourtell_ponzi.offline import FILE_INPUT

        return FILE_INPUT
