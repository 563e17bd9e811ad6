"""A contract's profile: everything that is learned from its code alone. It is the same on every chain, and cached."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from fourtell_ponzi.contract import Contract
from fourtell_ponzi.counts import count_features
from fourtell_ponzi.evm.functions import functions_of
from fourtell_ponzi.evm.listing import Listing
from fourtell_ponzi.evm.opcodes import BY_NAME
from fourtell_ponzi.flow.facts import FunctionFacts
from fourtell_ponzi.flow.forwarding import Forwarding, forwarding_of
from fourtell_ponzi.flow.structure import Structure, structure_of
from fourtell_ponzi.flow.walk import walk
from fourtell_ponzi.lexicon import lexicon_features
from fourtell_ponzi.simulation.behaviour import Behaviour, simulate
from fourtell_ponzi.simulation.cash_flow import Pattern
from fourtell_ponzi.simulation.execution import StepBudget
from fourtell_ponzi.sketches import sketch_of
from fourtell_ponzi.vocabulary import vocabulary_of

# Tron's compiler begins each function by checking that no TRC-10 token was sent, with two opcodes of its own.
_TRON_TOKEN_CHECK = re.compile(rb"[\xd2\xd3](?=\x80\x15\x61..\x57)", re.DOTALL)
_BEHAVIOUR = TypeAdapter(Behaviour)


@dataclass(frozen=True)
class Profile:
    counts: np.ndarray
    sketch: np.ndarray
    # None of these four can be had from a listing without operands.
    vocabulary: Sequence[str] = ()
    structure: Structure | None = None
    behaviour: Behaviour | None = None
    lexicon: dict[str, float] = field(default_factory=dict)
    # Set for a proxy, whose own code says nothing.
    forwarding: Forwarding | None = None
    # False for bytes that break the EVM at once.
    runs: bool = True
    # Whether it jumps or reads past its own end.
    is_cut_off: bool = False

    @property
    def gap(self) -> str:
        """What the analysis did not see, if that matters."""
        if not self.behaviour:
            return "the listing has no operands, so it could not be run: send the bytecode"
        return "the code is cut off: it jumps or reads past its own end" if self.is_cut_off else self.behaviour.gap

    def named_features(self) -> dict[str, float]:
        """Every feature but the opcode counts. Hashed vocabulary that the code lacks is left out."""
        if not (self.structure and self.behaviour):
            return {}
        return dict.fromkeys(self.vocabulary, 1.0) | self.structure.features | self.behaviour.features | self.lexicon

    def to_json(self) -> dict[str, Any]:
        """All but `counts`."""
        # Words of 256 bits are no JSON numbers.
        forwarding = self.forwarding and [None if part is None else hex(part) for part in self.forwarding]
        saved = vars(self) | {"sketch": self.sketch.tolist(), "forwarding": forwarding}
        return {name: value for name, value in saved.items() if name != "counts"}

    @classmethod
    def from_json(cls, counts: np.ndarray, saved: dict[str, Any]) -> "Profile":
        """Reads a profile of any version: what an earlier one lacks keeps its default."""
        forwarding: Any = saved["forwarding"] and [part and int(part, 16) for part in saved["forwarding"]]
        parsed: dict[str, Any] = {
            "sketch": np.array(saved["sketch"], np.uint16),
            "structure": saved["structure"] and Structure(**saved["structure"]),
            "behaviour": saved["behaviour"] and _BEHAVIOUR.validate_python(saved["behaviour"]),
            "forwarding": forwarding and Forwarding(*forwarding),
        }
        return cls(counts, **saved | parsed)


def runnable(contract: Contract) -> list[bytes]:
    """The code, or each facet's, as the EVM can run it. No offset changes."""
    assert isinstance(contract.code, bytes)
    return [_TRON_TOKEN_CHECK.sub(bytes([BY_NAME["PUSH0"]]), code) for code in (contract.code, *contract.other_facets)]


def facts_of(codes: Sequence[bytes]) -> list[FunctionFacts]:
    """The data flow of the fallback, and then of each function."""
    return walk(codes, [functions_of(code, facet) for facet, code in enumerate(codes)])


def profile_of(contract: Contract) -> Profile:
    opcodes = contract.opcodes
    counted = Profile(count_features(opcodes), sketch_of(opcodes))
    if isinstance(contract.code, Listing):
        only_delegates = BY_NAME["DELEGATECALL"] in opcodes and BY_NAME["CALL"] not in opcodes
        return replace(counted, forwarding=Forwarding() if only_delegates else None)
    codes = runnable(contract)
    facts, code = facts_of(codes), b"".join(codes)
    functions, behaviour = [each.function for each in facts], simulate(codes, facts, None, StepBudget())
    return replace(
        counted,
        vocabulary=vocabulary_of(code, functions),
        structure=structure_of(facts),
        behaviour=behaviour,
        lexicon=lexicon_features(code, functions),
        # A scheme cannot hide by also forwarding calls to something harmless.
        forwarding=forwarding_of(facts[0]) if behaviour.pattern < Pattern.REDISTRIBUTION else None,
        runs=facts[0].is_code,
        is_cut_off=any(each.goes_past_the_end for each in facts),
    )
