"""Abstract values, and what a walk through a function notes about them."""

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import NamedTuple

from fourtell_ponzi.evm.functions import Function

# A taint is a set of bits. Plain integers, because the walk combines them at almost every instruction.
# What a value was computed from:
CALLER, DEPOSIT, BALANCE, TIME, CHANCE, INPUT, INPUT_SIZE, EXTERNAL, SCALED = (1 << bit for bit in range(9))
# How it was read from storage: from what, and under which kind of key.
VARIABLE, ARRAY, MAPPING, BY_CALLER, BY_INPUT, BY_VARIABLE, BY_ITEM, BY_TIME = (1 << bit for bit in range(9, 17))
# Every higher bit stands for one variable, array or mapping that it was read from.
FIRST_PLACE_BIT = 17

SOURCES = VARIABLE - 1
ITEM = ARRAY | MAPPING
STORED = VARIABLE | ITEM


class StateVariable(NamedTuple):
    """A state variable: its slot, and its first bit there."""

    slot: int
    shift: int = 0


class Pointer(NamedTuple):
    """Somewhere in the array or mapping that is declared at `slot`."""

    kind: int
    slot: int
    # The entry's own slot, where a mapping's key is a constant.
    entry: int | None = None


class Check(NamedTuple):
    """A condition, and its truth when ether was sent (DEPOSIT) or when the owner is calling (CALLER)."""

    subject: int
    truth: bool


Ref = StateVariable | Pointer | Check | None
# The constant if it is one, the taint, and what else is known of it. A plain tuple, which is far quicker to make.
Value = tuple[int | None, int, Ref]
UNKNOWN: Value = (None, 0, None)


class Call(NamedTuple):
    offset: int
    target: Value
    # The taint of the ether sent, or of the size of a delegated call's input.
    amount: int
    # Whether the caller had been compared with a stored or fixed account.
    guarded: bool
    in_loop: bool = False

    @property
    def payee(self) -> int:
        """The taint of the target."""
        return self.target[1]


class Write(NamedTuple):
    offset: int
    # The place's bit, and VARIABLE, ARRAY or MAPPING.
    place: int
    kind: int
    # Where it is known.
    slot: int | None
    key: int
    value: int
    guarded: bool


class TokenCall(Enum):
    """An ERC-20 call that moves tokens, by its selector."""

    TRANSFER = 0xA9059CBB
    TRANSFER_FROM = 0x23B872DD
    MINT = 0x40C10F19


@dataclass
class FunctionFacts:
    """What the walk found in one function."""

    function: Function
    payments: list[Call] = field(default_factory=list)
    # Calls that send no ether.
    calls: list[Call] = field(default_factory=list)
    delegations: list[Call] = field(default_factory=list)
    # The token calls that it prepares, each with whether the caller had been compared with a stored account.
    token_calls: set[tuple[TokenCall, bool]] = field(default_factory=set)
    writes: list[Write] = field(default_factory=list)
    # Variables that the caller is compared with.
    owners: set[StateVariable] = field(default_factory=set)
    slots_read: set[int] = field(default_factory=set)
    # Arrays and mappings that are read, with their places' bits.
    tables: dict[Pointer, int] = field(default_factory=dict)
    # Mappings that are looked up by an argument, as a referrer is.
    registers: set[int] = field(default_factory=set)
    # The taints of all conditions.
    conditions: int = 0
    takes_account: bool = False
    # Whether it gets as far as a jump or a proper halt, as bytes that were never code seldom do.
    is_code: bool = False
    # False if the walk ran out of steps, so that the function may do more than is noted here.
    is_complete: bool = True
    # Whether it jumps to, or copies from, an offset beyond the code.
    goes_past_the_end: bool = False
    refuses_ether: bool = False
    # Whether it looks at the coin that it is sent, or was declared payable and keeps a record of the caller.
    takes_coin: bool = False
    destroys: bool = False
    creates: bool = False

    @property
    def records_caller(self) -> bool:
        return any((write.key | write.value) & CALLER and not write.guarded for write in self.writes)

    @property
    def pulls_tokens(self) -> bool:
        return any(call == TokenCall.TRANSFER_FROM for call, _ in self.token_calls)

    @property
    def sends_tokens(self) -> bool:
        return any(call != TokenCall.TRANSFER_FROM for call, _ in self.token_calls)

    @cached_property
    def uses_deposit(self) -> bool:
        taints = [self.conditions, *(write.value for write in self.writes)]
        taints += [payment.amount for payment in self.payments]
        return not self.refuses_ether and any(taint & DEPOSIT for taint in taints)
