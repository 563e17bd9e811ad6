"""Gives blank unknowns the values that their uses suggest, and raises guessed rates where they may be too low.

A zero for a rate would stop no transaction, so the solver never sees it, but it would make every payout nothing.
"""

from collections.abc import Iterator
from itertools import islice

from fourtell_ponzi.evm.opcodes import NAMES
from fourtell_ponzi.evm.operations import byte_shift
from fourtell_ponzi.evm.traced import FIRST_RATE_BIT, MONEY, TIME, Traced, Unknown, UnknownKind, taint_of
from fourtell_ponzi.simulation.calls import VALUE
from fourtell_ponzi.simulation.execution import Execution
from fourtell_ponzi.simulation.solver import ways_to_equal
from fourtell_ponzi.simulation.uses import MAX_OPERATIONS, UNSCALED_FACTOR, Suggestion, Use, is_variable, suggestions
from fourtell_ponzi.simulation.world import DAY, Assumption, Basis, World

# A rate is first guessed at one part in this many. Raised, it makes a payout of more than the deposit.
_ONE_IN, _RAISE = 20, 30
# For a factor that transactions change, such as a miner's market of eggs.
_STOCK = 10**12
_MAX_SUGGESTIONS, _STEPS_AN_OPERATION = 80, 5


class Guesser:
    """Guesses for one transaction, over as many runs of it as that takes."""

    def __init__(self, world: World, deposit: int, *, first: bool) -> None:
        """Only the `first` deposit may guess at a slot that transactions change: later, that would invent a claim."""
        self._world = world
        self._deposit = deposit
        self._first = first
        self._unscaled: set[Unknown] = set()

    def guess(self, execution: Execution) -> bool:
        """Adds assumptions to the world. False if nothing was blank."""
        world, before = self._world, self._world.assumptions
        self._scale_factors(execution)
        world.budget.steps -= _STEPS_AN_OPERATION * min(len(execution.path.operations), MAX_OPERATIONS)
        deposit = execution.transaction.inputs[VALUE] or self._deposit
        for suggestion in islice(suggestions(execution, world, deposit), _MAX_SUGGESTIONS):
            self._adopt(suggestion, execution)
        return world.assumptions is not before

    def _adopt(self, suggestion: Suggestion, execution: Execution) -> None:
        world, use = self._world, suggestion.use
        for unknown, value, _ in ways_to_equal(suggestion.term, suggestion.value, world.budget):
            assumed = world.assumed(unknown)
            is_written = unknown.key in execution.writes or unknown.key in world.live_slots
            is_live = unknown.kind == UnknownKind.SLOT and is_written and use != Use.ACCOUNT
            if unknown.is_input or unknown in execution.records or not _may_replace(assumed, value, suggestion):
                continue
            if is_live and (use == Use.LOOP_BOUND or not self._first):
                continue
            basis = max(Basis.BOUNDED if use == Use.LOOP_BOUND else Basis.GUESSED, assumed.basis)
            guess = Assumption(value, basis) if use == Use.DUST else assumed._replace(value=value, basis=basis)
            if use == Use.FACTOR and is_live and value == suggestion.value:
                guess = guess._replace(value=_STOCK)
            elif use == Use.FACTOR:
                self._unscaled.add(unknown)
                guess = guess._replace(
                    rate_bit=1 << FIRST_RATE_BIT + len(world.assumptions), rate=value - assumed.value
                )
            world.assume(unknown, guess)
            return

    def _scale_factors(self, execution: Execution) -> None:
        """A factor is a few percent of the number that its product is divided by."""
        world = self._world
        for quotient in filter(_applies_a_scale, execution.path.operations[:MAX_OPERATIONS] if self._unscaled else ()):
            product, scale = quotient.operands
            is_by_the_second = taint_of(product) & TIME and scale > _ONE_IN * DAY
            rate = max(scale // _ONE_IN // (DAY if is_by_the_second else 1), 1)
            for factor in _factors(product):
                for unknown, value, _ in ways_to_equal(factor, rate, world.budget):
                    if unknown in self._unscaled and factor % UNSCALED_FACTOR == 0:
                        self._unscaled.remove(unknown)
                        old = world.assumed(unknown)
                        world.assume(unknown, old._replace(value=value, rate=old.rate + value - old.value))


def raise_rates(world: World, taint: int) -> bool:
    """Takes the guessed rates in a payout's taint for multiples of the deposit. False if it has none."""
    rates = {unknown: each for unknown, each in world.assumptions.items() if each.rate_bit & taint}
    for unknown, rate in rates.items():
        world.assume(unknown, rate._replace(value=rate.value + max(rate.rate, 0) * (_RAISE - 1)))
    return bool(rates)


def raise_payout(world: World, amount: int, wanted: int) -> bool:
    """Changes one guess so that a payout would have been `wanted`. False if none can."""
    for unknown, value, _ in ways_to_equal(amount, wanted, world.budget) if amount < wanted else ():
        if (assumed := world.assumed(unknown)).basis == Basis.GUESSED:
            world.assume(unknown, assumed._replace(value=value))
            return True
    return False


def _may_replace(assumed: Assumption, value: int, suggestion: Suggestion) -> bool:
    if suggestion.use == Use.DUST and assumed.basis == Basis.GUESSED:
        return 0 < assumed.value < value < 2**128
    # Variables that share a slot are blank one by one.
    return assumed.basis <= Basis.BOUNDED or (not suggestion.term and is_variable(suggestion.term))


def _applies_a_scale(term: Traced) -> bool:
    """Whether this divides by a round number, such as 100 or 10,000, that is no period of time."""
    product, divisor = term.operands
    is_round = divisor >= 100 and divisor % 10 == 0 and divisor % 3600 != 0 and not byte_shift(divisor)
    # A division by one of the product's own factors is a check for overflow.
    is_a_product = type(product) is Traced and divisor not in product.operands
    return NAMES[term.opcode] == "DIV" and is_round and is_a_product and not taint_of(divisor) & (MONEY | TIME)


def _factors(product: int, depth: int = 4) -> Iterator[int]:
    """The terms that were multiplied to make this one, apart from money and time."""
    if type(product) is not Traced or not depth:
        return
    if NAMES[product.opcode] == "MUL":
        for operand in product.operands:
            yield from _factors(operand, depth - 1)
    elif not product.taint & (MONEY | TIME):
        yield product
