"""What a blank unknown's use suggests for it: a fee is a few percent, a period some days, a callee an account."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from itertools import islice
from typing import NamedTuple

from fourtell_ponzi.evm.accounts import made_up_address
from fourtell_ponzi.evm.opcodes import NAMES
from fourtell_ponzi.evm.operations import byte_shift
from fourtell_ponzi.evm.traced import (
    BALANCE,
    FIRST_RATE_BIT,
    MONEY,
    PEOPLE,
    SOLVABLE,
    TIME,
    Traced,
    Unknown,
    UnknownKind,
    taint_of,
    unknowns_in,
)
from fourtell_ponzi.simulation.execution import Execution
from fourtell_ponzi.simulation.world import DAY, NEWCOMERS_KEYS, World

# What a factor is taken to be until a divisor shows its scale.
UNSCALED_FACTOR = 30
MAX_OPERATIONS = 600

_HOUR, _PERIOD, _TIME_TO_DOUBLE = 3600, 30 * DAY, 20 * DAY
_DIVISOR, _PLACES = 1000, 3
# A constant up to this is the size of an item in an array or in memory.
_LARGEST_STRIDE = 32
_SMALLEST_ACCOUNT, _EARLIEST_TIME, _LONGEST_DURATION = 2**32, 10**7, 10**8
_DUST_SHARE = 10**5
# Bounds on the work for one transaction.
_MAX_TRANSFERS, _MAX_WRITES, _MAX_DEPTH = 24, 120, 12
# Every place that an immutable is used looks alike, so all that are called are taken for one token.
_IMMUTABLE_CALLEE = made_up_address(2**65)


class Use(Enum):
    PLAIN = auto()
    ACCOUNT = auto()
    FACTOR = auto()
    LOOP_BOUND = auto()
    # An amount of money that an earlier guess took for a rate.
    DUST = auto()


class Suggestion(NamedTuple):
    """A value for a term, which is then worked back to one of its unknowns."""

    term: int
    value: int
    use: Use = Use.PLAIN


def suggestions(execution: Execution, world: World, deposit: int) -> Iterator[Suggestion]:
    """The firmest come first. `deposit` is the size that amounts are fitted to."""
    operations = execution.path.operations[:MAX_OPERATIONS]
    yield from _for_callees(execution)
    yield from _for_amounts(execution, operations, deposit)
    for term in operations:
        for blank, other in (term.operands, term.operands[::-1]):
            if _is_blank(blank) and not taint_of(blank) & (MONEY | TIME):
                found = _for_operand(term, blank, other, execution, world.decimals)
                yield from [found] if found else ()
    for condition, taken, _ in execution.path.branches[:MAX_OPERATIONS]:
        # SafeMath skips a multiplication whose first factor is zero.
        tested = tested_by(condition)
        is_number = type(tested) is Traced and NAMES[tested.opcode] not in ("EQ", "SUB", "XOR", "LT", "GT", "OR")
        if is_number and not tested and _is_blank(tested) and world.program.returns_zero_at(taken):
            yield Suggestion(tested, UNSCALED_FACTOR, Use.FACTOR)
    yield from _for_records(execution, deposit)


def _for_callees(execution: Execution) -> Iterator[Suggestion]:
    for callee in execution.callees[:_MAX_TRANSFERS]:
        unknown = next((term.unknown for term in unknowns_in(callee)), None) if callee < _SMALLEST_ACCOUNT else None
        if unknown:
            account = _IMMUTABLE_CALLEE if unknown.kind == UnknownKind.IMMUTABLE else made_up_address(unknown.key)
            yield Suggestion(callee, account, Use.ACCOUNT)


def _for_amounts(execution: Execution, operations: Sequence[Traced], deposit: int) -> Iterator[Suggestion]:
    """For payments whose amount is a setting: a price, a cap on a payout, or a fixed commission."""
    paid_out = sum(transfer.amount for transfer in execution.transfers if transfer.payer is None)
    commission, caps = deposit * 2 // 5, _compared_with_money(operations) if execution.transfers else set()
    for _, payer, _, amount, _ in execution.transfers[:_MAX_TRANSFERS]:
        if taint_of(amount) & (MONEY | TIME | SOLVABLE) != SOLVABLE:
            continue
        if _is_blank(amount) and payer == execution.transaction.caller:
            yield Suggestion(amount, max(deposit, paid_out))
        elif _is_blank(amount):
            yield Suggestion(
                amount, 2 * deposit if any(term.unknown in caps for term in unknowns_in(amount)) else commission
            )
        elif amount < deposit // _DUST_SHARE:
            yield Suggestion(amount, commission, Use.DUST)


def _for_operand(term: Traced, blank: int, other: int, execution: Execution, decimals: int) -> Suggestion | None:
    left, right = term.operands
    is_time = taint_of(other) & (TIME | MONEY) == TIME
    match NAMES[term.opcode]:
        case "MUL":
            return _for_factor(blank, other)
        # Dividing the largest word is a check for overflow.
        case "DIV" | "MOD" if blank is right and not (type(left) is int and left >= 2**255):
            return Suggestion(blank, _period_for(other) if taint_of(other) & TIME else _DIVISOR)
        case "EXP" if blank is right and left == 10:
            return Suggestion(blank, decimals)
        case "SUB" if blank is right and is_time and other > _EARLIEST_TIME:
            return Suggestion(blank, other - _HOUR)
        case "ADD" if is_time and other > _EARLIEST_TIME:
            return Suggestion(blank, _PERIOD)
        # A balance at which something happens, such as a payout to the owner, has not been reached.
        case "LT" | "GT" if taint_of(other) & BALANCE and other > 0 and is_variable(blank):
            return Suggestion(blank, other * 1000)
        # How many referrals or deposits one person may have.
        case "LT" | "GT" if type(other) is Traced and other.unknown in execution.records and is_variable(blank):
            return Suggestion(blank, _PLACES)
        # A loop's counter is compared with its bound, such as the number of levels that earn a commission.
        case "LT" | "GT" if blank is right and type(left) is int and left <= 1 and is_variable(blank):
            return Suggestion(blank, _PLACES, Use.LOOP_BOUND)
        case "LT" | "GT" if is_time and _is_duration(other) and not blank:
            return Suggestion(blank, _PERIOD)
    return None


def _for_factor(blank: int, other: int) -> Suggestion | None:
    if type(other) is int:
        if other <= _LARGEST_STRIDE or byte_shift(other) is not None:
            return None
        # A number of hours or days, or of whole coins.
        if other % _HOUR == 0:
            return Suggestion(blank, _PERIOD // other or 1)
        if other % 10**6 == 0:
            return Suggestion(blank, 1)
    return Suggestion(blank, UNSCALED_FACTOR, Use.FACTOR)


def _for_records(execution: Execution, deposit: int) -> Iterator[Suggestion]:
    own_key = 1 << PEOPLE + execution.transaction.caller
    for slot, (_, new) in islice(execution.writes.items(), _MAX_WRITES):
        if new or not _is_blank(new):
            continue
        # A fixed commission that is credited to a referrer.
        if taint_of(slot) & NEWCOMERS_KEYS & ~own_key and not taint_of(new) & MONEY:
            yield Suggestion(new, deposit // 10)
        # The counter that gives a newcomer their number starts after the founder's.
        elif taint_of(slot) & own_key and is_variable(new) and _is_counted_up(new, execution):
            yield Suggestion(new, 2)


def is_variable(value: int) -> bool:
    """Whether this is an unknown, or one variable unpacked from it, and nothing more."""
    for _ in range(_MAX_DEPTH):
        if type(value) is not Traced or not value.operands:
            return bool(taint_of(value) & SOLVABLE)
        left, right = value.operands
        match NAMES[value.opcode]:
            case "AND" if int in (type(left), type(right)):
                value = right if type(left) is int else left
            case "DIV" if type(right) is int and byte_shift(right) is not None:
                value = left
            case "SHR" if type(left) is int:
                value = right
            case _:
                break
    return False


def _is_blank(value: int) -> bool:
    """Zero, or the 1 that the solver or an outside call gave for want of anything better."""
    return value <= 1 and bool(taint_of(value) & SOLVABLE)


def _compared_with_money(operations: Sequence[Traced]) -> set[Unknown | None]:
    return {
        side.unknown
        for term in operations
        if NAMES[term.opcode] in ("LT", "GT")
        for side, other in (term.operands, term.operands[::-1])
        if type(side) is Traced and taint_of(other) & MONEY
    }


def _is_counted_up(value: int, execution: Execution) -> bool:
    changes = (execution.writes.get(term.unknown.key, (0, 0)) for term in unknowns_in(value) if term.unknown)
    return any(old < new for old, new in changes)


def _is_duration(time: int) -> bool:
    return time < _LONGEST_DURATION or (type(time) is Traced and NAMES[time.opcode] == "SUB")


def _period_for(accrued: int) -> int:
    """A divisor for an amount times seconds: a day if a rate has been applied already, or else the time to double."""
    has_rate = taint_of(accrued) >> FIRST_RATE_BIT or not taint_of(accrued) & MONEY
    return DAY if has_rate else _TIME_TO_DOUBLE


def tested_by(condition: int) -> int:
    """What a condition depends on, without the comparisons with zero that only turn it round."""
    for _ in range(_MAX_DEPTH):
        if type(condition) is not Traced or NAMES[condition.opcode] not in ("EQ", "SUB", "XOR"):
            break
        others = [one for one, zero in (condition.operands, condition.operands[::-1]) if type(zero) is int and not zero]
        if not others:
            break
        condition = others[0]
    return condition
