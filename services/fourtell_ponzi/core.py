"""Scores contracts."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from typing import Protocol

from fourtell.card_numbers import mask
from fourtell.core import DecisionRecord, Item, stamp
from fourtell.errors import FourtellError, InvalidInput, Unavailable
from fourtell.inference.model import Model
from fourtell.ponzi.v1.ponzi_pb2 import Evidence, Pattern, ScoreRequest, ScoreResponse, Verdict
from fourtell.telemetry.stages import stage
from fourtell_ponzi.chain.node import Rpc
from fourtell_ponzi.chain.resolve import CannotAssess, Resolver
from fourtell_ponzi.chain.state import on_real_state
from fourtell_ponzi.chain.view import ChainView
from fourtell_ponzi.classifier import Analysed, Classifier
from fourtell_ponzi.constants import FEATURES_VERSION
from fourtell_ponzi.evm.listing import read_hex, read_listing
from fourtell_ponzi.evm.opcodes import PUSH32
from fourtell_ponzi.flow.structure import FINDINGS
from fourtell_ponzi.known_schemes import KnownSchemes
from fourtell_ponzi.profile import Contract, Profile, profile_of
from fourtell_ponzi.repository import CodeKey, CodeRecord, CodeRepository

_CONTRACTS_A_BATCH, _ADDRESSES_A_BATCH = 8, 2
_BLANK_IMMUTABLE = bytes([PUSH32]) + bytes(32)


class Chains(Protocol):
    def name_of(self, chain: str) -> str: ...

    def find(self, chain: str) -> Rpc | None: ...


class _Batch:
    """What one batch has read from the store, and what it will add."""

    def __init__(self, repository: CodeRepository, expected: Iterable[CodeKey]) -> None:
        self._repository = repository
        keys = set(expected)
        self._known = repository.find(keys) if keys else {}
        self.new: dict[CodeKey, Profile] = {}

    def known(self, key: CodeKey) -> CodeRecord:
        if key not in self._known:
            self._known |= self._repository.find([key])
        return self._known[key]

    def profile(self, namespace: str, contract: Contract) -> Profile:
        known = self.known(key := CodeKey(namespace, contract.hash))
        if known.profile is None:
            with stage("analysis"):
                known.profile = self.new[key] = profile_of(contract)
        return known.profile


def contract_in(request: ScoreRequest) -> Contract | None:
    """None for an address."""
    if request.address:
        return None
    # Digits are hex too, and a request is stored as it came.
    text = request.opcodes or request.bytecode
    if re.fullmatch(r"[\d\s]{13,48}", text) and mask(text) != text:
        raise InvalidInput("is a card number, not code", field=request.WhichOneof("contract") or "")
    return Contract.given(read_listing(request.opcodes) if request.opcodes else read_hex(request.bytecode))


class PonziCore:
    def __init__(self, model: Model, repository: CodeRepository, chains: Chains) -> None:
        self.model = model
        self._repository = repository
        self._chains = chains
        self._schemes = KnownSchemes(model.bundle.path)
        self._classifier = Classifier(model)

    @staticmethod
    def cost(request: ScoreRequest) -> float:
        return 1 / (_ADDRESSES_A_BATCH if request.address else _CONTRACTS_A_BATCH)

    def score(self, items: Sequence[Item[ScoreRequest]]) -> list[ScoreResponse | FourtellError]:
        results: dict[int, ScoreResponse | FourtellError] = {}
        given: dict[int, Contract | None] = {}
        for place, item in enumerate(items):
            try:
                given[place] = contract_in(item.request)
            except InvalidInput as error:
                results[place] = error
        batch = _Batch(
            self._repository, (CodeKey(items[at].caller.namespace, code.hash) for at, code in given.items() if code)
        )
        answers, subjects = [], []
        for place, contract in given.items():
            try:
                answer, subject = self._examine(items[place], contract, batch)
            # One chain's node being down must not fail the batch's other callers.
            except (InvalidInput, Unavailable) as error:
                results[place] = error
            else:
                results[place] = answer.response
                answers.append(answer)
                subjects += [subject] if subject else []
        self._classifier.decide(subjects)
        if answers:
            self._repository.record(self.model, answers, batch.new)
        return [results[place] for place in range(len(items))]

    def _view(self, request: ScoreRequest) -> ChainView | None:
        rpc = None
        if request.address:
            rpc = self._chains.find(request.chain)
        elif request.chain:
            # Code can be judged whatever chain it is from.
            with suppress(InvalidInput):
                rpc = self._chains.find(request.chain)
        return ChainView(self._chains.name_of(request.chain), rpc) if rpc else None

    def _examine(
        self, item: Item[ScoreRequest], given: Contract | None, batch: _Batch
    ) -> tuple[DecisionRecord, Analysed | None]:
        request, caller, subject = item.request, item.caller, None
        view, account = self._view(request), int(request.address, 16) if request.address else None
        response = ScoreResponse(**stamp(self.model, caller))
        answer, evidence = DecisionRecord(caller, request, response), response.evidence
        resolver = Resolver(partial(batch.profile, caller.namespace), view, account)
        try:
            contract, cached = resolver.resolve(given)
        except CannotAssess as reason:
            response.verdict, response.not_assessed = Verdict.VERDICT_CANNOT_ASSESS, str(reason)
        else:
            profile = on_real_state(contract, cached, view, account)
            subject = Analysed(response, profile.counts, profile.named_features(), lambda: contract.opcodes)
            answer.details["features_version"] = FEATURES_VERSION
            response.code_hash = contract.hash
            self._explain(evidence, contract, profile)
            if verdict := batch.known(CodeKey(caller.namespace, contract.hash)).verdict:
                evidence.analyst_verdict.CopyFrom(verdict)
            if profile.behaviour and profile is not cached:
                answer.details["behaviour"] = profile.behaviour.features
        evidence.proxies.extend(resolver.hops)
        evidence.from_creation_code = bool(given and given.from_creation_code)
        if view and view.reads:
            evidence.block_number = view.head[0]
            answer.details.update(chain=view.chain, chain_reads=view.reads)
            if request.address:
                answer.details["address"] = request.address.lower()
        return answer, subject

    def _explain(self, evidence: Evidence, contract: Contract, profile: Profile) -> None:
        code, behaviour, structure = contract.code, profile.behaviour, profile.structure
        evidence.nearest_scheme.CopyFrom(self._schemes.nearest(profile.sketch))
        if not (behaviour and structure and isinstance(code, bytes)):
            evidence.summary = "A listing without operands cannot be run, so only its opcodes were counted."
            return
        evidence.summary, evidence.storage = behaviour.summary, behaviour.storage
        if _BLANK_IMMUTABLE in code:
            evidence.summary += " Some immutables are zero, as in a compiler's output: deployed code may show more."
        evidence.pattern = Pattern.Value(f"PATTERN_{behaviour.pattern.name}")
        for payment in behaviour.payments:
            evidence.payments.add(**vars(payment))
        for name, offsets in structure.findings.items():
            evidence.findings.add(code=name.upper(), message=FINDINGS[name], offsets=offsets)
