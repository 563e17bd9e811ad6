"""Finds a way for the first investor to deposit through a function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from fourtell_ponzi.evm.opcodes import NAMES
from fourtell_ponzi.evm.operations import ADDRESS_MASK
from fourtell_ponzi.evm.traced import GUESSED, SOLVABLE, Traced, Unknown, UnknownKind, taint_of, unknowns_in
from fourtell_ponzi.flow.facts import CALLER, INPUT, INPUT_SIZE, ITEM, FunctionFacts
from fourtell_ponzi.simulation.attempts import Effort, attempt
from fourtell_ponzi.simulation.calls import VALUE, SimulatedCall
from fourtell_ponzi.simulation.cash_flow import step_of
from fourtell_ponzi.simulation.execution import Execution, Transfer
from fourtell_ponzi.simulation.people import ADDRESSES, OWNER
from fourtell_ponzi.simulation.solver import ways_to_equal
from fourtell_ponzi.simulation.uses import tested_by
from fourtell_ponzi.simulation.world import COIN, Basis, World

# A usual deposit, by the asset's decimals: one ether, or a thousand of Tron's coin or of a dollar token.
USUAL_DEPOSIT = {18: 10**18, 6: 1000 * 10**6}

_FIRST = Effort(30, Basis.GUESSED, assumes_owner_is_member=True, first=True)
_MAX_REGISTRATIONS = 3
_LARGEST_ID = 10**9


class Naming(Enum):
    """Whom an investor names, where the function takes an address or a member's number."""

    REFERRER = auto()
    THEMSELVES = auto()
    OUTSIDER = auto()


@dataclass(frozen=True)
class Entry:
    """A call that the first investor got through, as a model for the others'."""

    transaction: SimulatedCall
    # The arguments that name another person: by address, and by their number among the members.
    addresses: tuple[Unknown, ...] = ()
    member_number: Unknown | None = None

    @property
    def names_someone(self) -> bool:
        return bool(self.addresses or self.member_number)


@dataclass(frozen=True)
class Plan:
    """How investors join."""

    # A registration, if the deposit needs one first, and then the deposit.
    entries: tuple[Entry, ...]
    asset: int
    decimals: int
    amount: int
    # Whether anything is done about the deposit, beyond keeping it.
    acted_on: bool
    # Whether the token's address is the code's or the storage's own, and not made up.
    token_is_known: bool = False
    # Whether investors had to be assumed to be on a list.
    assumes_membership: bool = False
    naming: Naming = Naming.REFERRER
    # Sets the blocks' times, and with them all that a contract can use as chance.
    seed: int = 0
    # Seconds between one investor and the next.
    pause: int = 60

    @property
    def names_someone(self) -> bool:
        return any(entry.names_someone for entry in self.entries)


def find_plan(
    world: World, entry: FunctionFacts, functions: Sequence[FunctionFacts], *, in_tokens: bool
) -> Plan | None:
    """A way for the first investor to deposit. What had to be assumed for it stays assumed."""
    world.clock_is_open = not world.storage
    try:
        with world.trial(keep_assumptions=True):
            found = _first_deposit(world, entry, _FIRST, in_tokens=in_tokens)
        if found or not (entry.takes_coin or in_tokens):
            return found
        for registration in _registrations(entry, functions):
            before = world.assumptions
            with world.trial(keep_assumptions=True):
                if plan := _after_registering(world, registration, entry, in_tokens=in_tokens):
                    return plan
            world.assumptions = before
        with world.trial(keep_assumptions=True):
            found = _first_deposit(
                world, entry, replace(_FIRST, tries=12, assumes_membership=True), in_tokens=in_tokens
            )
        return found and replace(found, assumes_membership=True)
    finally:
        world.clock_is_open = False


def _registrations(entry: FunctionFacts, functions: Sequence[FunctionFacts]) -> list[FunctionFacts]:
    """Functions that put the caller in a table which `entry` reads, those that take a referrer first."""
    places = set(entry.tables.values())
    found = [
        facts
        for facts in functions
        if facts is not entry
        and facts.function.arguments
        and any(write.place in places and write.key & CALLER and not write.guarded for write in facts.writes)
    ]
    return sorted(found, key=lambda facts: (not facts.registers, len(facts.function.arguments)))[:_MAX_REGISTRATIONS]


def _after_registering(
    world: World, registration: FunctionFacts, entry: FunctionFacts, *, in_tokens: bool
) -> Plan | None:
    usual = USUAL_DEPOSIT[world.decimals]
    call = _opening_call(world, registration, usual if registration.uses_deposit else 0)
    execution = attempt(world, call, lambda execution: execution.writes, replace(_FIRST, tries=12), usual)
    plan = execution and _first_deposit(world, entry, replace(_FIRST, tries=12), in_tokens=in_tokens)
    return replace(plan, entries=(_entry_of(execution, world), *plan.entries)) if execution and plan else None


def _opening_call(world: World, facts: FunctionFacts, value: int) -> SimulatedCall:
    function = facts.function
    reads_input = facts.conditions & INPUT_SIZE and any((write.value | write.key) & INPUT for write in facts.writes)
    if not function.selector and (reads_input or any(call.payee & (INPUT | ITEM) for call in facts.payments)):
        # Schemes without functions take the referrer as the whole input.
        function = replace(function, arguments=("address",))
    call = SimulatedCall.of(0, function, world.addresses[OWNER], 1, value)
    return replace(call, deposit=VALUE) if value else call


def _first_deposit(world: World, facts: FunctionFacts, effort: Effort, *, in_tokens: bool) -> Plan | None:
    start, usual = world.snapshot(), USUAL_DEPOSIT[world.decimals]
    world.deposit_asset = None if in_tokens else COIN
    opening = _opening_call(world, facts, 0 if in_tokens else usual)
    goal = _pulls_tokens if in_tokens else _acts_on_coin
    execution = attempt(world, opening, goal, effort, usual)
    if not execution and not facts.function.selector and opening.function.arguments:
        execution = attempt(world, replace(opening, function=facts.function), goal, effort, usual)
    if not execution and not in_tokens and not effort.assumes_membership:
        execution = attempt(world, opening, goal := _keeps_coin, replace(effort, tries=4), usual)
    if not execution:
        return None
    # Now that the asset and the amount's place are known, the deposit is made again at a size that suits them.
    world.deposit_asset = _pulled(execution).asset if in_tokens else COIN
    call, assumptions = execution.transaction, world.assumptions
    if in_tokens:
        sources = (term.unknown for term in unknowns_in(_pulled(execution).amount))
        call = replace(
            call, deposit=next((each for each in sources if each and each.kind == UnknownKind.ARGUMENT), None)
        )
    decimals = _decimals(execution, call.deposit) or world.decimals
    if in_tokens or decimals != world.decimals:
        world.restore(start._replace(assumptions=assumptions if decimals == world.decimals else start.assumptions))
        world.decimals, usual = decimals, USUAL_DEPOSIT[decimals]
        sized = {found.unknown: found.value for found in ways_to_equal(_pulled(execution).amount, usual, world.budget)}
        larger = call.changed({call.deposit: sized[call.deposit]}) if call.deposit in sized else call
        execution = attempt(world, larger, goal, effort, usual) or attempt(world, call, goal, effort, usual)
    if not execution:
        return None
    world.deposit_asset = asset = _pulled(execution).asset if in_tokens else COIN
    step = step_of(execution, world)
    is_known = any(callee == asset and not taint_of(callee) & (GUESSED | SOLVABLE) for callee in execution.callees)
    acted_on = bool(execution.writes or len(execution.transfers) > 1 or step.received)
    return Plan((_entry_of(execution, world),), asset, decimals, step.value, acted_on, is_known)


def _pulled(execution: Execution) -> Transfer:
    """The largest payment by the caller, in tokens if there is one."""
    paid = [each for each in execution.transfers if each.payer == execution.transaction.caller]
    return max(paid, key=lambda each: (each.asset != COIN, each.amount))


def _pulls_tokens(execution: Execution) -> bool:
    caller = execution.transaction.caller
    return any(each.asset != COIN and each.payer == caller and each.amount for each in execution.transfers)


def _acts_on_coin(execution: Execution) -> bool:
    """Whether the coin is passed on or recorded. A queue's first member may be paid back at once, and is recorded."""
    return (_keeps_coin(execution) and bool(execution.writes or execution.transfers[1:])) or stores_callers_address(
        execution
    )


def stores_callers_address(execution: Execution) -> bool:
    """Whether money moved and the caller's address was stored."""
    address = ADDRESSES[execution.transaction.caller]
    return bool(execution.transfers) and any(new & ADDRESS_MASK == address for _, new in execution.writes.values())


def _keeps_coin(execution: Execution) -> bool:
    caller = execution.transaction.caller
    back = sum(each.amount for each in execution.transfers if each.asset == COIN and each.payee == caller)
    return back < execution.transaction.inputs[VALUE] * 0.99


def _decimals(execution: Execution, deposit: Unknown | None) -> int | None:
    """What the constants that the deposit is compared with say of the asset, if anything."""
    stated = [int(paid.amount) for paid in [_pulled(execution)] if not taint_of(paid.amount)]
    for condition in (tested_by(branch.condition) for branch in execution.path.branches):
        if type(condition) is Traced and NAMES[condition.opcode] in ("LT", "GT", "EQ", "SUB"):
            for amount, bound in (condition.operands, condition.operands[::-1]):
                if type(amount) is Traced and deposit and amount.unknown == deposit and type(bound) is int:
                    stated.append(bound)
    least = min((amount for amount in stated if 10**5 <= amount < 10**27), default=0)
    return None if not least or least == 10**9 else 6 if least < 10**12 else 18


def _entry_of(execution: Execution, world: World) -> Entry:
    call = execution.transaction
    kinds, owner = call.argument_types, world.addresses[OWNER]
    if not call.function.selector and not _uses_address(execution, owner):
        # The fallback was offered a referrer, and ignored it.
        return Entry(call)
    if addresses := tuple(each for each in kinds if call.inputs[each] == owner):
        return Entry(call, addresses)
    # A member's number is a key of the table that the newcomer's own address is then put in.
    tables = {execution.keys[slot][1] for slot in member_list_slots(execution, world)}
    looked_up = [
        term.unknown
        for key, *table in execution.keys.values()
        if set(table) & tables
        for term in unknowns_in(key, 12)
        if term.unknown in kinds
    ]
    numbers = [each for each, kind in kinds.items() if "int" in kind and each != call.deposit]
    return Entry(call, member_number=next(iter(looked_up or (numbers if tables else ())), None))


def _uses_address(execution: Execution, address: int) -> bool:
    """Whether the owner's address was paid, stored, or used as a key."""
    stored = (address.to_bytes(20) in new.to_bytes(32) for _, new in execution.writes.values())
    keys = (address in words for words in execution.keys.values())
    return any(each.payee == OWNER for each in execution.transfers) or any(stored) or any(keys)


def member_list_slots(execution: Execution, world: World) -> list[int]:
    """The slots in which the caller's address was filed under a number."""
    address = world.addresses[execution.transaction.caller]
    return [
        slot
        for slot, (_, new) in execution.writes.items()
        if new & ADDRESS_MASK == address and len(keys := execution.keys.get(slot, [])) == 2 and keys[0] < _LARGEST_ID
    ]
