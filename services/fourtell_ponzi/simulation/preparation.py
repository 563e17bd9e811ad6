"""Sets a contract up before anyone invests, in place of its constructor and its owner."""

from collections.abc import Sequence

from fourtell_ponzi.evm.accounts import InitialStorage
from fourtell_ponzi.evm.hashing import slot_of
from fourtell_ponzi.evm.opcodes import decode
from fourtell_ponzi.evm.operations import ADDRESS_MASK
from fourtell_ponzi.evm.program import Program
from fourtell_ponzi.evm.traced import Unknown, UnknownKind
from fourtell_ponzi.flow.facts import ARRAY, CALLER, MAPPING, TIME, VARIABLE, FunctionFacts
from fourtell_ponzi.simulation.attempts import Effort, attempt
from fourtell_ponzi.simulation.calls import SimulatedCall
from fourtell_ponzi.simulation.deposits import USUAL_DEPOSIT
from fourtell_ponzi.simulation.execution import StepBudget
from fourtell_ponzi.simulation.people import OWNER
from fourtell_ponzi.simulation.world import DAY, Assumption, Basis, World

_MAX_INITIALISERS, _MAX_TABLES, _TABLE_ROWS = 3, 6, 3


def new_world(
    codes: Sequence[bytes], functions: Sequence[FunctionFacts], storage: InitialStorage | None, budget: StepBudget
) -> World:
    world = World([Program(code) for code in codes], budget, storage)
    world.decimals = _likely_decimals(codes)
    world.live_slots = {
        write.slot
        for facts in functions
        if facts.records_caller and (facts.uses_deposit or facts.payments or facts.token_calls)
        for write in facts.writes
        if write.kind == VARIABLE and write.slot is not None and write.value & write.place
    }
    if not storage:
        for slot in _fixed_arrays(functions)[:_MAX_TABLES]:
            world.assume(Unknown(UnknownKind.SLOT, slot), Assumption(_TABLE_ROWS, Basis.BOUNDED))
    elif founder := _founder(functions, storage):
        world.make_owner(founder)
    return world


def initialise(world: World, functions: Sequence[FunctionFacts]) -> None:
    """The owner calls functions that work only once, such as an initialiser or a "start"."""
    candidates = sorted(filter(_may_initialise, functions), key=_places_written, reverse=True)
    for facts in candidates[:_MAX_INITIALISERS]:
        before, call = world.snapshot(), SimulatedCall.of(OWNER, facts.function, world.addresses[OWNER], 1)
        done = attempt(
            world, call, lambda each: len(each.writes) > 1, Effort(6, first=True), USUAL_DEPOSIT[world.decimals]
        )
        with world.trial():
            world.seconds += 400 * DAY
            works_once = done and not world.execute(done.transaction).succeeded
        if works_once:
            world.open_writes()
        else:
            world.restore(before)


def _places_written(facts: FunctionFacts) -> int:
    return len({write.place for write in facts.writes})


def _may_initialise(facts: FunctionFacts) -> bool:
    """It sets several things, tests one of them, takes only addresses, and does nothing that investors do."""
    own_records = [write for write in facts.writes if write.key & CALLER]
    is_investors = any(facts.uses_deposit or write.value & (TIME | write.place) for write in own_records)
    moves_money = facts.payments or facts.token_calls or not facts.is_complete
    tests_a_setting = any(write.kind == VARIABLE and write.slot in facts.slots_read for write in facts.writes)
    is_simple = bool(facts.function.selector) and set(facts.function.arguments) <= {"address"}
    return is_simple and tests_a_setting and _places_written(facts) > 1 and not (is_investors or moves_money)


def _fixed_arrays(functions: Sequence[FunctionFacts]) -> list[int]:
    """An array that no caller fills is a table of plans or of referral rates, which is never empty."""
    filled = {write.place for facts in functions for write in facts.writes if not write.guarded}
    arrays = (
        (facts, table, place) for facts in functions for table, place in facts.tables.items() if table.kind == ARRAY
    )
    return sorted(
        {table.slot for facts, table, place in arrays if place not in filled and table.slot in facts.slots_read}
    )


def _founder(functions: Sequence[FunctionFacts], storage: InitialStorage) -> int | None:
    """The real member numbered 1, or else the real owner: a referrer whom the contract accepts."""
    tables = sorted({table.slot for facts in functions for table in facts.tables if table.kind == MAPPING})
    owners = sorted({variable for facts in functions for variable in facts.owners})
    accounts = [storage.slots.get(slot_of(1, table), 0) for table in tables]
    accounts += [storage.slots.get(slot, 0) >> shift & ADDRESS_MASK for slot, shift in owners]
    return next((account for account in accounts if 2**128 < account <= ADDRESS_MASK), None)


def _likely_decimals(codes: Sequence[bytes]) -> int:
    """Six if the code's round numbers are of the size that Tron's coin and dollar tokens have, and else 18."""
    constants = {operand for code in codes for _, _, operand in decode(code)}
    round_numbers = {number for number in constants if 10**6 <= number < 10**27 and not number % 10**6}
    # A power of ten may be any scale.
    small = {number for number in round_numbers if number < 10**12} - {10**power for power in range(6, 12)}
    return 6 if len(small) > sum(number >= 10**15 for number in round_numbers) else 18
