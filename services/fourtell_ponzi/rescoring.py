"""Scores stored decisions again, and reads their predictions and drift values.

The analysis is not repeated. A decision's evidence and features are taken as they were stored, so it replays the same
however the analysis has changed since. Only a model that reads features which did not exist then needs a new one.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from fourtell.core import Caller, stamp
from fourtell.decisions.log import Decision
from fourtell.errors import FourtellError
from fourtell.inference.histograms import SCORE
from fourtell.inference.model import Model
from fourtell.messages import optional_field
from fourtell.ponzi.v1.ponzi_pb2 import ScoreResponse, Verdict
from fourtell.signal import Prediction, Rescorer, Rescoring, SignalContext
from fourtell_ponzi.chain.state import on_real_storage
from fourtell_ponzi.chain.view import ChainView, RecordedNode
from fourtell_ponzi.classifier import Analysed, Classifier
from fourtell_ponzi.constants import FIRST_FEATURES_VERSION, LABELS
from fourtell_ponzi.contract import Contract, contract_in
from fourtell_ponzi.evm.trailer import without_metadata
from fourtell_ponzi.profile import Profile, profile_of
from fourtell_ponzi.repository import CodeKey
from fourtell_ponzi.store.repository import PonziStore


class PonziRescoring(Rescoring):
    def __init__(self, context: SignalContext) -> None:
        self._store = PonziStore(context.database)

    def rescorer(self, model: Model) -> Rescorer:
        classifier = Classifier(model)

        def rescore(decisions: Sequence[Decision]) -> list[Any]:
            responses = [_restamped(decision, model) for decision in decisions]
            classifier.decide(
                [
                    _analysed(classifier, decision, response, profile)
                    for decision, response, profile in zip(decisions, responses, self._profiles(decisions), strict=True)
                    if response.code_hash
                ]
            )
            return responses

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
            {SCORE: decision.response.ponzi_probability} | (_features(decision, profile) if profile else {})
            for decision, profile in zip(decisions, self._profiles(decisions), strict=True)
        ]

    def _profiles(self, decisions: Sequence[Decision]) -> list[Profile | None]:
        """The profile that each decision was made from."""
        keys = [CodeKey(decision.namespace, decision.response.code_hash) for decision in decisions]
        found = self._store.profiles_of(set(keys))
        versions = (decision.details.get("features_version", FIRST_FEATURES_VERSION) for decision in decisions)
        return [found.get(pair) for pair in zip(keys, versions, strict=True)]


def _restamped(decision: Decision, model: Model) -> ScoreResponse:
    response = ScoreResponse()
    response.CopyFrom(decision.response)
    response.MergeFrom(
        ScoreResponse(**stamp(model, Caller(decision.namespace)), inconclusive=decision.details.get("inconclusive"))
    )
    return response


def _features(decision: Decision, profile: Profile) -> dict[str, float]:
    """The code's own features, with those that its real storage gave in place of its behaviour without."""
    return profile.named_features() | decision.details.get("behaviour", {})


def _analysed(classifier: Classifier, decision: Decision, response: ScoreResponse, profile: Profile | None) -> Analysed:
    if not (profile and classifier.vector.can_be_made_from(features := _features(decision, profile))):
        contract = _contract_of(decision)
        profile = on_real_storage(contract, profile_of(contract), None, None)
        features = profile.named_features()
    return Analysed(response, profile.counts, features, partial(_opcodes_of, decision))


def _opcodes_of(decision: Decision) -> bytes:
    return _contract_of(decision).opcodes


def _contract_of(decision: Decision) -> Contract:
    """The code that was judged: the request's, or what the node gave for the account or for its last proxy's target."""
    request, proxies = decision.request, decision.response.evidence.proxies
    if not proxies and (contract := contract_in(request)):
        return contract
    node = RecordedNode(decision.details["chain_reads"])
    view = ChainView(decision.details["chain"], node, optional_field(request, "block_number"))
    if facets := [int(hop.target, 16) for hop in proxies if hop.kind == "eip-2535"]:
        return Contract.of_facets(view.codes(facets))
    return Contract(without_metadata(view.codes([int(proxies[-1].target if proxies else request.address, 16)])[0]))
