"""Gets a transaction through, by changing its inputs and what is assumed of the contract's storage."""

import heapq
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

from fourtell_ponzi.evm.accounts import made_up_address
from fourtell_ponzi.evm.operations import ADDRESS_MASK
from fourtell_ponzi.evm.traced import UnknownKind, unknowns_in
from fourtell_ponzi.simulation.calls import VALUE, SimulatedCall
from fourtell_ponzi.simulation.execution import Execution
from fourtell_ponzi.simulation.guesses import Guesser
from fourtell_ponzi.simulation.people import OWNER
from fourtell_ponzi.simulation.solver import Solution, flips
from fourtell_ponzi.simulation.world import Assumption, Basis, Snapshot, World

_GUESSING_ROUNDS, _BRANCHES_BACK, _BRANCHES_SCANNED = 6, 4, 400
# A number under this is a count or an index, not an amount of money.
DUST = 10**4
_LARGEST_VALUE = 10**30
_NAMED_TOKEN = made_up_address(2**66)


@dataclass(frozen=True)
class Effort:
    """How hard to try, and what may be changed."""

    tries: int
    # The firmest assumption that may be replaced.
    revises: Basis = Basis.BOUNDED
    # Whether a person may be assumed to be registered or on a list.
    assumes_membership: bool = False
    # Whether the owner may be assumed to be a member, as a constructor often makes them.
    assumes_owner_is_member: bool = False
    # Whether nothing has been deposited yet.
    first: bool = False


def attempt(
    world: World, transaction: SimulatedCall, goal: Callable[[Execution], object], effort: Effort, deposit: int
) -> Execution | None:
    """The execution of a variant of `transaction` that reaches `goal`. If there is none, the world is left as it was.

    After each failure it proposes to take one of the last few branches the other way. Proposals from the run that
    got furthest are tried first. `deposit` is the size of a usual deposit, which guessed amounts are fitted to.
    """
    start, order = world.snapshot(), count()
    pending = [(0, next(order), transaction, world.assumptions)]
    best: tuple[Execution | None, Snapshot] = None, start
    paths: Counter[int] = Counter()
    guesser = Guesser(world, deposit, first=effort.first)
    for _ in range(effort.tries):
        if not pending:
            break
        *_, transaction, assumptions = heapq.heappop(pending)
        world.restore(start._replace(assumptions=assumptions))
        for rounds_left in reversed(range(_GUESSING_ROUNDS)):
            assumptions, execution = world.assumptions, world.execute(transaction)
            reached = execution.succeeded and goal(execution)
            if reached:
                best = execution, world.snapshot()
            world.restore(start._replace(assumptions=assumptions))
            if not rounds_left or not guesser.guess(execution):
                break
        if reached:
            break
        paths[execution.path.digest] += 1
        if paths[execution.path.digest] > 1 + effort.first:
            continue
        progress = len({branch.taken for branch in execution.path.branches})
        for unknown, value, exact in _proposals(world, execution, effort):
            if unknown.kind in (UnknownKind.ARGUMENT, UnknownKind.VALUE):
                variant = execution.transaction.changed({unknown: value}), assumptions
            else:
                assumed = Assumption(value, Basis.EXACT if exact else Basis.BOUNDED, world.assumed(unknown).rate_bit)
                variant = execution.transaction, assumptions | {unknown: assumed}
            # Naming nobody is a last resort, since then no commission can be seen.
            unnames = not value and execution.transaction.inputs.get(unknown, 0) in world.addresses
            heapq.heappush(pending, (0 if unnames else -progress, next(order), *variant))
    # A run that worked before some guess spoiled it is better than none.
    world.restore(best[1])
    return best[0]


def _proposals(world: World, execution: Execution, effort: Effort) -> Iterator[Solution]:
    for term in (term for callee in execution.named_callees[-1:] for term in unknowns_in(callee)):
        if term.unknown and term.unknown.kind == UnknownKind.ARGUMENT:
            yield Solution(term.unknown, _NAMED_TOKEN)
    tried: set[int] = set()
    for condition, _, not_taken in reversed(execution.path.branches[-_BRANCHES_SCANNED:]):
        if not_taken in tried or not_taken not in range(len(world.program.code)) or world.program.fails_at(not_taken):
            continue
        ranked = [
            (rank, found)
            for found in flips(condition, world.budget)
            if (rank := _rank(found, world, execution, effort))
        ]
        if ranked:
            yield from (found for _, found in sorted(ranked, key=lambda pair: pair[0])[:3])
            tried.add(not_taken)
            if len(tried) == _BRANCHES_BACK:
                return


def _rank(solution: Solution, world: World, execution: Execution, effort: Effort) -> int:
    """From 1 for the most natural change, or 0 for one that is not allowed."""
    unknown, value, _ = solution
    transaction = execution.transaction
    if unknown == VALUE:
        if value > _LARGEST_VALUE or (not value and transaction.deposit == VALUE):
            return 0
        return 5 if 0 < value < DUST else 2
    if unknown.kind == UnknownKind.ARGUMENT:
        return 2
    if unknown.kind == UnknownKind.CLOCK:
        return 4 if 10**9 < value < 2**32 else 0
    if execution.records.get(unknown):
        # A newcomer's record may only have a boolean turned on, which is the lowest bit of some byte.
        return 6 if effort.assumes_membership and value.bit_count() == 1 and value.bit_length() % 8 == 1 else 0
    if unknown in execution.records and not effort.assumes_owner_is_member and value > 1:
        return 0
    # Only the owner may be assumed to hold an office.
    if unknown.kind != UnknownKind.ANSWER and any(
        (value >> shift) & ADDRESS_MASK in world.addresses[:OWNER] for shift in range(0, 97, 8)
    ):
        return 0
    basis = world.assumed(unknown).basis
    # A slot that holds an account has room for other variables, which are still blank.
    if value & (old := world.assumed(unknown).value) == old and max(value, old) >= 2**159:
        return 1
    return 0 if basis > effort.revises else 1 if basis <= Basis.BOUNDED else 3
