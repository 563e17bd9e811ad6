"""Scores stored decisions again, and reads their predictions and drift values."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from fourtell.decisions.log import Decision, as_items
from fourtell.errors import FourtellError
from fourtell.inference.histograms import SCORE
from fourtell.inference.model import Model
from fourtell.ponzi.v1.ponzi_pb2 import Verdict
from fourtell.signal import Prediction, Rescorer, SignalContext
from fourtell_ponzi.chain.node import Rpc
from fourtell_ponzi.chain.view import Recorded
from fourtell_ponzi.constants import LABELS
from fourtell_ponzi.core import PonziCore
from fourtell_ponzi.known import KnownSchemes
from fourtell_ponzi.memory import CodeKey, Known, NoMemory
from fourtell_ponzi.store import PonziStore


@dataclass
class _ThatMoment(NoMemory):
    """The chain and the analysts' verdict as one decision found them."""

    store: PonziStore
    decision: Decision

    def name_of(self, chain: str) -> str:
        return self.decision.details["chain"]

    def find(self, chain: str) -> Rpc | None:
        return Recorded(self.decision.details["chain_reads"]) if "chain_reads" in self.decision.details else None

    def recall(self, keys: Collection[CodeKey]) -> dict[CodeKey, Known]:
        evidence = self.decision.response.evidence
        verdict = evidence.analyst_verdict if evidence.HasField("analyst_verdict") else None
        return {key: Known(known.profile, verdict) for key, known in self.store.recall(keys).items()}


class PonziRescoring:
    def __init__(self, context: SignalContext) -> None:
        self._store = PonziStore(context.database)

    def rescorer(self, model: Model) -> Rescorer:
        schemes = KnownSchemes(model.bundle.path)

        def rescore(decisions: Sequence[Decision]) -> list[Any]:
            moments = [_ThatMoment(self._store, decision) for decision in decisions]
            return [
                PonziCore(model, moment, moment, schemes).score(as_items([moment.decision]))[0] for moment in moments
            ]

        return rescore

    def prediction(self, response: Any) -> Prediction:
        """Where an analyst's verdict decided, the reply says nothing of the model."""
        if (
            isinstance(response, FourtellError)
            or response.not_assessed
            or response.evidence.HasField("analyst_verdict")
        ):
            return Prediction()
        return Prediction.binary(LABELS, response.verdict == Verdict.VERDICT_PONZI, response.ponzi_probability)

    def drift_values(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        return [
            {SCORE: decision.response.ponzi_probability}
            | (known.profile.beyond_counts() if known.profile else {})
            | decision.details.get("behaviour", {})
            for decision, known in zip(decisions, self._known(decisions), strict=True)
        ]

    def _known(self, decisions: Sequence[Decision]) -> list[Known]:
        keys = [CodeKey(decision.namespace, decision.response.code_hash) for decision in decisions]
        found = self._store.recall(set(keys))
        return [found[key] for key in keys]
