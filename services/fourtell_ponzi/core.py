"""Scores contracts: finds the code that runs, analyses it unless it is known, and asks the model."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol

from fourtell.core import DecisionRecord, Item, stamp
from fourtell.errors import FourtellError, InvalidInput, Unavailable
from fourtell.inference.model import Model
from fourtell.messages import optional_field
from fourtell.ponzi.v1.ponzi_pb2 import Evidence, ScoreRequest, ScoreResponse, Verdict
from fourtell.telemetry.stages import stage
from fourtell_ponzi.chain.activity import activity_of
from fourtell_ponzi.chain.node import Rpc
from fourtell_ponzi.chain.resolve import CannotAssess, Resolver
from fourtell_ponzi.chain.state import on_real_storage
from fourtell_ponzi.chain.view import ChainView
from fourtell_ponzi.classifier import Analysed, Classifier
from fourtell_ponzi.constants import FEATURES_VERSION
from fourtell_ponzi.contract import Contract, contract_in
from fourtell_ponzi.evidence import explain
from fourtell_ponzi.known_schemes import KnownSchemes
from fourtell_ponzi.near_copies import takes_money
from fourtell_ponzi.profile import Profile, profile_of
from fourtell_ponzi.repository import CodeKey, CodeRecord, CodeRepository, ScoredBatch
from fourtell_ponzi.sightings import Sighting


class Chains(Protocol):
    def name_of(self, chain: str) -> str: ...

    def find(self, chain: str) -> Rpc | None: ...


class PonziCore:
    def __init__(self, model: Model, repository: CodeRepository, chains: Chains) -> None:
        self.model = model
        self._repository = repository
        self._chains = chains
        self._schemes = KnownSchemes(model.bundle.path)
        self._classifier = Classifier(model)

    @staticmethod
    def cost(request: ScoreRequest) -> float:
        """The cost of a whole batch. Contracts gain nothing from sharing one, and a slow one would delay the rest."""
        return 1.0

    def score(self, items: Sequence[Item[ScoreRequest]]) -> list[ScoreResponse | FourtellError]:
        results: dict[int, ScoreResponse | FourtellError] = {}
        given: dict[int, Contract | None] = {}
        for place, item in enumerate(items):
            try:
                given[place] = contract_in(item.request)
            except InvalidInput as error:
                results[place] = error
        keys = {CodeKey(items[place].caller.namespace, code.hash) for place, code in given.items() if code}
        batch, analysed = ScoredBatch(self._repository.find(keys) if keys else {}), list[Analysed]()
        for place, contract in given.items():
            try:
                results[place] = self._examine(items[place], contract, batch, analysed)
            # One chain's node being down must not fail the batch's other callers.
            except (InvalidInput, Unavailable) as error:
                results[place] = error
        self._classifier.decide(analysed)
        if batch.decisions:
            self._repository.record(self.model, batch)
        return [results[place] for place in range(len(items))]

    def _view(self, request: ScoreRequest) -> ChainView | None:
        rpc = None
        if request.address:
            rpc = self._chains.find(request.chain)
        elif request.chain:
            # Code can be judged whatever chain it is from.
            with suppress(InvalidInput):
                rpc = self._chains.find(request.chain)
        if rpc is None:
            return None
        return ChainView(self._chains.name_of(request.chain), rpc, optional_field(request, "block_number"))

    def _examine(
        self, item: Item[ScoreRequest], given: Contract | None, batch: ScoredBatch, analysed: list[Analysed]
    ) -> ScoreResponse:
        """A response with its evidence. It joins the batch, and `analysed` if it awaits a probability."""
        request, namespace = item.request, item.caller.namespace
        view, account = self._view(request), int(request.address, 16) if request.address else None
        response = ScoreResponse(**stamp(self.model, item.caller))
        decision, evidence = DecisionRecord(item.caller, request, response), response.evidence
        chain, address, deployer = view.chain if view else "", request.address.lower(), request.deployer.lower()
        if address or deployer:
            evidence.MergeFrom(Evidence(deployer=self._repository.deployer(namespace, chain, address, deployer)))
        resolver = Resolver(partial(self._profile, batch, namespace), view, account)
        try:
            contract, of_code = resolver.resolve(given)
        except CannotAssess as reason:
            response.verdict, response.not_assessed = Verdict.VERDICT_CANNOT_ASSESS, str(reason)
        else:
            profile = on_real_storage(contract, of_code, view, account)
            response.code_hash = contract.hash
            explain(response, profile)
            self._add_precedents(response, namespace, of_code, batch)
            behaviour = profile.behaviour
            if view and account is not None and behaviour and behaviour.terms and behaviour.gap:
                evidence.MergeFrom(Evidence(activity=activity_of(view, account, behaviour.terms)))
            analysed.append(Analysed(response, profile.counts, profile.named_features(), lambda: contract.opcodes))
            decision.details["features_version"] = FEATURES_VERSION
            if response.inconclusive:
                # Kept for a replay, since the reply drops it if the contract is flagged.
                decision.details["inconclusive"] = response.inconclusive
            if behaviour and profile is not of_code:
                decision.details["behaviour"] = behaviour.features
        evidence.proxies.extend(resolver.hops)
        evidence.from_creation_code = bool(given and given.from_creation_code)
        if view and view.reads:
            evidence.block_number, seconds = view.head
            decision.details.update(chain=chain, chain_reads=view.reads)
            if address:
                sighting = Sighting(namespace, chain, address, seconds * 10**6, response, deployer, resolver.lookups)
                batch.sightings.append(sighting)
        batch.decisions.append(decision)
        return response

    def _record_of(self, batch: ScoredBatch, key: CodeKey) -> CodeRecord:
        if key not in batch.codes:
            batch.codes |= self._repository.find([key])
        return batch.codes[key]

    def _profile(self, batch: ScoredBatch, namespace: str, contract: Contract) -> Profile:
        record = self._record_of(batch, CodeKey(namespace, contract.hash))
        if record.profile is None:
            with stage("analysis"):
                record.profile, record.is_new = profile_of(contract), True
        return record.profile

    def _add_precedents(self, response: ScoreResponse, namespace: str, profile: Profile, batch: ScoredBatch) -> None:
        """The nearest known scheme, and an analyst's verdict on this code or else on a near copy."""
        if nearest := self._schemes.nearest(profile.sketch):
            response.evidence.nearest_scheme.CopyFrom(nearest)
        verdict = self._record_of(batch, CodeKey(namespace, response.code_hash)).verdict
        if not verdict and takes_money(profile):
            verdict = self._repository.nearest_verdict(namespace, profile)
        if verdict:
            response.evidence.analyst_verdict.CopyFrom(verdict)
