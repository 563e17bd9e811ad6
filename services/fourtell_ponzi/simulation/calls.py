"""A transaction's inputs, and their encoding as call data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from fourtell_ponzi.evm.functions import Function
from fourtell_ponzi.evm.memory import CallData
from fourtell_ponzi.evm.operations import WORD
from fourtell_ponzi.evm.traced import Unknown, UnknownKind, traced_unknown

VALUE = Unknown(UnknownKind.VALUE)

_MAX_ARGUMENTS = 16
# Zero words after the arguments serve any that were missed because the code never reads them.
_SPARE_WORDS = 2


@dataclass(frozen=True)
class SimulatedCall:
    caller: int
    function: Function
    # The value and each argument. The fallback's one argument, if it has one, is a referrer's address.
    inputs: Mapping[Unknown, int]
    # The input that is the caller's deposit, which is traced from here on.
    deposit: Unknown | None = None

    @classmethod
    def of(cls, caller: int, function: Function, account: int, number: int, value: int = 0) -> "SimulatedCall":
        """A call in which every address is `account`, and every other argument `number`."""
        arguments = {
            argument(position): account if kind.startswith("address") else min(number, 1) if kind == "bool" else number
            for position, kind in enumerate(function.arguments[:_MAX_ARGUMENTS])
        }
        return cls(caller, function, {VALUE: value} | arguments)

    @property
    def argument_types(self) -> dict[Unknown, str]:
        return {argument(position): kind for position, kind in enumerate(self.function.arguments[:_MAX_ARGUMENTS])}

    def changed(self, inputs: Mapping[Unknown, int]) -> "SimulatedCall":
        return replace(self, inputs={**self.inputs, **inputs})

    def term(self, unknown: Unknown) -> int:
        return traced_unknown(
            min(self.inputs[unknown], WORD), unknown, 1 << self.caller if unknown == self.deposit else 0
        )

    def data(self) -> CallData:
        if not self.function.selector:
            return CallData(self.term(argument(0)).to_bytes(32)[12:]) if self.function.arguments else CallData()
        kinds = self.argument_types
        head: list[int] = []
        tail: list[int] = []
        for unknown, kind in kinds.items():
            word = self.term(unknown)
            if kind in ("bytes", "string") or kind.endswith("[]"):
                head.append(32 * (len(kinds) + len(tail)))
                # Each person has a text of their own, since names must often be unique.
                tail += [1, word if kind.endswith("[]") else ord("a") + self.caller << 248]
            else:
                head.append(word << 248 if kind.startswith("bytes") and word < 256 else word)
        return CallData.of_words([*head, *tail, *[0] * _SPARE_WORDS], bytes.fromhex(self.function.selector))


def argument(position: int) -> Unknown:
    return Unknown(UnknownKind.ARGUMENT, position)
