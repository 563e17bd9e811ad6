"""Everything that is learned from code alone. It is the same on every chain, so it can be cached."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fourtell_ponzi.counts import count_features, sketch
from fourtell_ponzi.evm.creation import deployment_of
from fourtell_ponzi.evm.functions import functions_of
from fourtell_ponzi.evm.listing import Listing
from fourtell_ponzi.evm.opcodes import BY_NAME, opcodes_of
from fourtell_ponzi.evm.sandbox import Allowance, State
from fourtell_ponzi.evm.trailer import without_metadata
from fourtell_ponzi.flow.facts import Facts
from fourtell_ponzi.flow.forwarding import Forwarding, forwarding_of
from fourtell_ponzi.flow.structure import Structure, structure_of
from fourtell_ponzi.flow.walk import walk
from fourtell_ponzi.simulation.behaviour import Behaviour, Payment, behaviour_of
from fourtell_ponzi.simulation.ledger import Pattern
from fourtell_ponzi.simulation.search import simulate
from fourtell_ponzi.vocabulary import vocabulary_of


@dataclass(frozen=True)
class Contract:
    """Runtime code without its metadata, or a listing that lacks operands."""

    code: bytes | Listing
    from_creation_code: bool = False
    # What its constructor stored.
    state: State | None = None

    @classmethod
    def given(cls, code: bytes | Listing) -> "Contract":
        """From a caller, who may send either kind of code."""
        if isinstance(code, Listing):
            return cls(code)
        if deployment := deployment_of(code):
            return cls(without_metadata(deployment.code), True, deployment.state)
        return cls(without_metadata(code))

    @property
    def opcodes(self) -> bytes:
        return self.code.opcodes if isinstance(self.code, Listing) else opcodes_of(self.code)

    @property
    def hash(self) -> str:
        # The prefix begins with 0xEF, as deployed code may not.
        content = b"\xeflisting" + self.code.opcodes if isinstance(self.code, Listing) else self.code
        return hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Profile:
    counts: np.ndarray
    sketch: np.ndarray
    # None of these three can be had from a listing without operands.
    vocabulary: Sequence[str] = ()
    structure: Structure | None = None
    behaviour: Behaviour | None = None
    # Set for a proxy, whose own code says nothing.
    forwarding: Forwarding | None = None
    # False for bytes that break the EVM at once.
    runs: bool = True

    def named_features(self) -> dict[str, float]:
        if not (self.structure and self.behaviour):
            return {}
        return dict.fromkeys(self.vocabulary, 1.0) | self.structure.features | self.behaviour.features

    def to_json(self) -> dict[str, Any]:
        """All but `counts`."""
        return {
            "sketch": self.sketch.tolist(),
            "vocabulary": self.vocabulary,
            "structure": self.structure,
            "behaviour": self.behaviour,
            # Words of 256 bits are no JSON numbers.
            "forwarding": self.forwarding and [part and hex(part) for part in self.forwarding],
            "runs": self.runs,
        }

    @classmethod
    def from_json(cls, counts: np.ndarray, saved: dict[str, Any]) -> "Profile":
        behaviour, forwarding = saved["behaviour"], saved["forwarding"]
        if behaviour:
            payments = [Payment(**payment) for payment in behaviour["payments"]]
            behaviour = Behaviour(**behaviour | {"pattern": Pattern(behaviour["pattern"]), "payments": payments})
        if forwarding:
            address, slot, shift, via_beacon = (part and int(part, 16) for part in forwarding)
            forwarding = Forwarding(address, slot, shift, bool(via_beacon))
        return cls(
            counts,
            np.array(saved["sketch"], np.uint16),
            saved["vocabulary"],
            saved["structure"] and Structure(**saved["structure"]),
            behaviour,
            forwarding,
            saved["runs"],
        )


def facts_of(code: bytes) -> list[Facts]:
    return walk(code, functions_of(code))


def profile_of(contract: Contract) -> Profile:
    opcodes = contract.opcodes
    counted = Profile(count_features(opcodes), sketch(opcodes))
    if isinstance(contract.code, Listing):
        only_delegates = BY_NAME["DELEGATECALL"] in opcodes and BY_NAME["CALL"] not in opcodes
        return replace(counted, forwarding=Forwarding() if only_delegates else None)
    facts = facts_of(contract.code)
    behaviour = behaviour_of(simulate(contract.code, facts, None, Allowance()))
    return replace(
        counted,
        vocabulary=vocabulary_of(contract.code, (each.function for each in facts)),
        structure=structure_of(facts),
        behaviour=behaviour,
        # A scheme cannot hide by also forwarding calls to something harmless.
        forwarding=forwarding_of(facts[0]) if behaviour.pattern < Pattern.REDISTRIBUTION else None,
        runs=facts[0].is_code,
    )
