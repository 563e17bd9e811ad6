"""Works backwards from a condition to a value for one unknown that would change its outcome.

It inverts one operation at a time, and holds everything else as it was. A solution is only a proposal: the
transaction is run again to see whether it helps.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from fourtell_ponzi.evm.accounts import made_up_address
from fourtell_ponzi.evm.opcodes import NAMES
from fourtell_ponzi.evm.operations import ADDRESS_MASK, WORD, byte_shift
from fourtell_ponzi.evm.traced import SOLVABLE, TIME, Traced, Unknown, UnknownKind, unknowns_in
from fourtell_ponzi.simulation.execution import StepBudget

_MAX_TERMS, _MAX_SOLUTIONS = 120, 6
# The interpreter's steps that take as long as inverting one operation.
_STEPS_A_TERM = 10
_SMALL = 1000
_ROOM_IN_SECONDS, _ROOM_FACTOR = 20 * 86_400, 1000
_EARLIEST_TIME = 10**9


class Solution(NamedTuple):
    unknown: Unknown
    value: int
    # Whether no other value would do.
    exact: bool = False


def flips(condition: Traced, budget: StepBudget) -> list[Solution]:
    """Changes that would make the condition's truth the opposite."""
    return list(islice(_Inverter(budget).truth(condition, not condition), _MAX_SOLUTIONS))


def ways_to_equal(term: int, target: int, budget: StepBudget) -> list[Solution]:
    return list(islice(_Inverter(budget).value(term, target), _MAX_SOLUTIONS))


class _Inverter:
    def __init__(self, budget: StepBudget) -> None:
        self._budget = budget
        self._terms_left = _MAX_TERMS

    def _enters(self, term: int) -> bool:
        if type(term) is not Traced or not term.taint & SOLVABLE or not self._terms_left or self._budget.steps <= 0:
            return False
        self._terms_left -= 1
        self._budget.steps -= _STEPS_A_TERM
        return True

    def truth(self, term: int, wanted: bool) -> Iterator[Solution]:
        if not self._enters(term):
            return
        assert type(term) is Traced
        left, right = term.operands or (0, 0)
        match NAMES[term.opcode]:
            case "EQ" if type(left) is int and not left:
                yield from self.truth(right, not wanted)
            case "EQ" if type(right) is int and not right:
                yield from self.truth(left, not wanted)
            case "EQ":
                yield from self._equal(left, right) if wanted else self._unequal(left, right)
            # Optimisers test for equality by subtracting.
            case "SUB" | "XOR":
                yield from self._unequal(left, right) if wanted else self._equal(left, right)
            case "LT" | "SLT":
                yield from self._less(left, right, 1) if wanted else self._less(right, left, 0)
            case "GT" | "SGT":
                yield from self._less(right, left, 1) if wanted else self._less(left, right, 0)
            case "AND" | "OR" if left < 2 and right < 2:
                yield from self.truth(left, wanted)
                yield from self.truth(right, wanted)
            case _:
                yield from self.value(term, int(wanted))

    def _equal(self, left: int, right: int) -> Iterator[Solution]:
        for term, target in ((left, right), (right, left)):
            yield from (found._replace(exact=target > 1) for found in self.value(term, int(target)))

    def _unequal(self, left: int, right: int) -> Iterator[Solution]:
        yield from self.value(left, right + 1)
        yield from self.value(right, left + 1)

    def _less(self, small: int, large: int, gap: int) -> Iterator[Solution]:
        """An input moves just far enough. A limit or the clock moves further, to leave room for later calls."""
        if type(small) is Traced and NAMES[small.opcode] == "SUB" and small.operands[0] == large < small:
            # Solidity detects an underflow by a difference that is larger than what was subtracted from.
            large, small = small.operands
        is_time = type(small) is Traced and small.taint & TIME
        raised = small + (_ROOM_IN_SECONDS if is_time else gap if small < _SMALL else small * _ROOM_FACTOR)
        lowered = large - _ROOM_IN_SECONDS if small > _EARLIEST_TIME and is_time else (large - gap) // 2
        for term, just, roomy in ((large, small + gap, raised), (small, large - gap, lowered)):
            yield from (found for found in self.value(term, roomy) if not _is_sent(found.unknown))
            yield from (found for found in self.value(term, just) if _is_sent(found.unknown))

    def value(self, term: int, target: int) -> Iterator[Solution]:
        if not 0 <= target <= WORD or term == target or not self._enters(term):
            return
        assert type(term) is Traced
        if term.unknown:
            yield Solution(term.unknown, int(target))
        elif NAMES[term.opcode] in ("EQ", "LT", "GT", "SLT", "SGT"):
            yield from self.truth(term, bool(target))
        else:
            for operand, needed in _inverses(term, target):
                yield from self.value(operand, needed)


def _is_sent(unknown: Unknown) -> bool:
    return unknown.kind in (UnknownKind.ARGUMENT, UnknownKind.VALUE)


def _inverses(term: Traced, target: int) -> list[tuple[int, int]]:
    """Each operand, with the value that it would need for the term to be `target`."""
    left, right = term.operands
    both = ((left, right), (right, left))
    match NAMES[term.opcode]:
        case "ADD":
            # Adding a very large constant is how an optimiser subtracts.
            return [(one, target - other if other < 2**255 else target - other & WORD) for one, other in both]
        case "SUB":
            return [(left, target + right), (right, left - target)]
        case "MUL":
            return [(one, -(-target // other)) for one, other in both if other]
        case "DIV" if right:
            # Unpacking a variable leaves its neighbours as they are.
            kept = left % right if byte_shift(right) else 0
            return [(left, target * right + kept), *([(right, left // target)] if left >= target > 0 else [])]
        case "MOD" if target < right:
            return [(left, left - left % right + target or right)]
        case "SHR" if left < 256:
            return [(right, target << left | right & (1 << left) - 1)]
        case "SHL" if left < 256:
            return [(right, target >> left)]
        case "AND":
            if ADDRESS_MASK in (left, right) and 0 < target < _SMALL:
                # Any account will do, and each unknown gets its own.
                target = made_up_address(next(unknowns_in(term), term).unknown.key)  # type: ignore[union-attr]
            return [(one, one & ~mask | min(target, mask)) for one, mask in both if type(mask) is int and mask & 1] or [
                (one, one & ~mask | target) for one, mask in both if not target & ~mask
            ]
        case "OR":
            return [(one, target & ~other) for one, other in both if target & other == other]
        case "XOR":
            return [(one, target ^ other) for one, other in both]
        case "SIGNEXTEND":
            return [(right, target)]
    return []
