"""Scores contracts: finds the code that runs, analyses it unless it is known, and asks the model."""

from collections.abc import Iterable, Sequence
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
from fourtell_ponzi.repository import CodeKey, CodeRecord, CodeRepository


class Chains(Protocol):
    def name_of(self, chain: str) -> str: ...

    def find(self, chain: str) -> Rpc | None: ...


class _BatchCache:
    """What one batch has read from the store or worked out."""

    def __init__(self, repository: CodeRepository, expected: Iterable[CodeKey]) -> None:
        self._repository = repository
        keys = set(expected)
        self.records = repository.find(keys) if keys else {}

    def record_of(self, key: CodeKey) -> CodeRecord:
        if key not in self.records:
            self.records |= self._repository.find([key])
        return self.records[key]

    def profile(self, namespace: str, contract: Contract) -> Profile:
        record = self.record_of(CodeKey(namespace, contract.hash))
        if record.profile is None:
            with stage("analysis"):
                record.profile, record.is_new = profile_of(contract), True
        return record.profile


class PonziCore:
    def __init__(self, model: Model, repository: CodeRepository, chains: Chains) -> None:
        self.model = model
        self._repository = repository
        self._chains = chains
        self._schemes = KnownSchemes(model.bundle.path)
        self._classifier = Classifier(model)

    @staticmethod
    def cost(request: ScoreRequest) -> float:
        """Fills a batch, since contracts gain nothing from sharing one, and a slow one would hold up the rest."""
        return 1.0

    def score(self, items: Sequence[Item[ScoreRequest]]) -> list[ScoreResponse | FourtellError]:
        results: dict[int, ScoreResponse | FourtellError] = {}
        given: dict[int, Contract | None] = {}
        for place, item in enumerate(items):
            try:
                given[place] = contract_in(item.request)
            except InvalidInput as error:
                results[place] = error
        keys = (CodeKey(items[place].caller.namespace, code.hash) for place, code in given.items() if code)
        cache, decisions, analysed = _BatchCache(self._repository, keys), [], []
        for place, contract in given.items():
            try:
                decision, awaiting = self._examine(items[place], contract, cache)
            # One chain's node being down must not fail the batch's other callers.
            except (InvalidInput, Unavailable) as error:
                results[place] = error
            else:
                results[place] = decision.response
                decisions.append(decision)
                analysed += [awaiting] if awaiting else []
        self._classifier.decide(analysed)
        if decisions:
            self._repository.record(self.model, decisions, cache.records)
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
        self, item: Item[ScoreRequest], given: Contract | None, cache: _BatchCache
    ) -> tuple[DecisionRecord, Analysed | None]:
        request, caller, analysed = item.request, item.caller, None
        view, account = self._view(request), int(request.address, 16) if request.address else None
        response = ScoreResponse(**stamp(self.model, caller))
        decision, evidence = DecisionRecord(caller, request, response), response.evidence
        resolver = Resolver(partial(cache.profile, caller.namespace), view, account)
        try:
            contract, of_code = resolver.resolve(given)
        except CannotAssess as reason:
            response.verdict, response.not_assessed = Verdict.VERDICT_CANNOT_ASSESS, str(reason)
        else:
            profile = on_real_storage(contract, of_code, view, account)
            response.code_hash = contract.hash
            explain(response, profile)
            self._add_precedents(response, caller.namespace, of_code, cache)
            behaviour = profile.behaviour
            if view and account is not None and behaviour and behaviour.terms and behaviour.gap:
                evidence.MergeFrom(Evidence(activity=activity_of(view, account, behaviour.terms)))
            analysed = Analysed(response, profile.counts, profile.named_features(), lambda: contract.opcodes)
            decision.details["features_version"] = FEATURES_VERSION
            if response.inconclusive:
                # Kept for a replay, since the reply drops it if the contract is flagged.
                decision.details["inconclusive"] = response.inconclusive
            if behaviour and profile is not of_code:
                decision.details["behaviour"] = behaviour.features
        evidence.proxies.extend(resolver.hops)
        evidence.from_creation_code = bool(given and given.from_creation_code)
        if view and view.reads:
            evidence.block_number = view.head[0]
            decision.details.update(chain=view.chain, chain_reads=view.reads)
            if request.address:
                decision.details["address"] = request.address.lower()
        return decision, analysed

    def _add_precedents(self, response: ScoreResponse, namespace: str, profile: Profile, cache: _BatchCache) -> None:
        """The nearest known scheme, and an analyst's verdict on this code or else on a near copy."""
        if nearest := self._schemes.nearest(profile.sketch):
            response.evidence.nearest_scheme.CopyFrom(nearest)
        verdict = cache.record_of(CodeKey(namespace, response.code_hash)).verdict
        if not verdict and takes_money(profile):
            verdict = self._repository.nearest_verdict(namespace, profile)
        if verdict:
            response.evidence.analyst_verdict.CopyFrom(verdict)
