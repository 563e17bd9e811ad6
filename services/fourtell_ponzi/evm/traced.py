"""Traced values: 256-bit words that remember what they were computed from.

The interpreter runs on plain integers. A `Traced`, also called a term, is an integer too, and carries:

- a taint, the set of sources that went into it, as bits;
- if any source is an `Unknown`, the operation and operands that made it, so that the solver can work backwards.
"""

from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from fourtell_ponzi.evm.opcodes import BY_NAME

# The most people whose money and records are told apart.
PEOPLE = 12

# One bit for each person's deposit.
DEPOSITS = (1 << PEOPLE) - 1
# One bit for each person, on a storage slot whose key was hashed from their address.
KEYS = DEPOSITS << PEOPLE
(
    TIME,
    CHANCE,
    # The contract's own balance, in any asset.
    BALANCE,
    # Another contract's answer.
    ANSWER,
    # A budget that accrues with time, divided by the total staked: how a funded farm pays.
    EMISSION,
    # A value that the simulation chose, because the real one is not known.
    GUESSED,
    # An `Unknown` can still be reached through the term's operands.
    SOLVABLE,
) = (1 << bit for bit in range(2 * PEOPLE, 2 * PEOPLE + 7))
# Every higher bit stands for one guessed rate that the value grows with.
FIRST_RATE_BIT = 2 * PEOPLE + 7
_SOURCES = (1 << FIRST_RATE_BIT) - 1
MONEY = DEPOSITS | BALANCE

_SUB, _DIV, _MOD = BY_NAME["SUB"], BY_NAME["DIV"], BY_NAME["MOD"]


class UnknownKind(Enum):
    """Where an unknown comes from."""

    # The transaction's own inputs.
    ARGUMENT = auto()
    VALUE = auto()
    CLOCK = auto()
    # What the code alone does not show.
    SLOT = auto()
    IMMUTABLE = auto()
    ANSWER = auto()


class Unknown(NamedTuple):
    """A value that the simulation is free to choose."""

    kind: UnknownKind
    # The argument's position, the storage slot, the immutable's offset, or the outside call and its word.
    key: int = 0

    @property
    def is_input(self) -> bool:
        return self.kind in (UnknownKind.ARGUMENT, UnknownKind.VALUE, UnknownKind.CLOCK)


class Traced(int):
    """A word with its taint. A solvable one has either `unknown`, or `opcode` and `operands`."""

    taint = 0
    unknown: Unknown | None = None
    opcode = 0
    operands: tuple[int, ...] = ()


def taint_of(value: int) -> int:
    return value.taint if type(value) is Traced else 0


def tainted(value: int, taint: int) -> int:
    """`value` with this taint alone, and no way back to its operands."""
    if not (taint := taint & ~SOLVABLE):
        return int(value)
    term = Traced(value)
    term.taint = taint
    return term


def traced_unknown(value: int, unknown: Unknown, taint: int = 0) -> Traced:
    term = Traced(value)
    term.taint, term.unknown = taint | SOLVABLE, unknown
    return term


def derived(result: int, opcode: int, left: int, right: int) -> Traced:
    """The result of an operation on at least one term."""
    left_taint = left.taint if type(left) is Traced else 0
    right_taint = right.taint if type(right) is Traced else 0
    if opcode == _SUB:
        # A rate that is subtracted is a fee: raising it does not raise the result.
        right_taint &= _SOURCES
    elif opcode == _DIV and right_taint & MONEY and left_taint & (TIME | MONEY) == TIME:
        left_taint |= EMISSION
    elif opcode == _MOD and left_taint & TIME and right not in (3600, 86_400, 604_800):
        left_taint |= CHANCE
    term = Traced(result)
    term.taint = taint = left_taint | right_taint
    if taint & SOLVABLE:
        term.opcode, term.operands = opcode, (left, right)
    return term


def unknowns_in(value: int, limit: int = 48) -> Iterator[Traced]:
    """The unknowns that a value was computed from, nearest first, looking at no more than `limit` terms."""
    pending = [value]
    for place, term in enumerate(pending):
        if place == limit:
            return
        if type(term) is Traced:
            if term.unknown:
                yield term
            pending += [operand for operand in term.operands if taint_of(operand) & SOLVABLE]
