"""Finds the calls that pay an investor, and makes them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from fourtell_ponzi.evm.traced import Traced, UnknownKind
from fourtell_ponzi.flow import facts as data_flow
from fourtell_ponzi.flow.facts import CALLER, FunctionFacts
from fourtell_ponzi.simulation.attempts import DUST, Effort, attempt
from fourtell_ponzi.simulation.calls import VALUE, SimulatedCall
from fourtell_ponzi.simulation.cash_flow import CashFlow, Reward, Step, step_of
from fourtell_ponzi.simulation.deposits import Plan
from fourtell_ponzi.simulation.execution import Execution
from fourtell_ponzi.simulation.people import OUTSIDER, OWNER, PLAIN_INVESTOR
from fourtell_ponzi.simulation.world import DAY, Basis, World

# The day of the widest search, when most waiting periods are over and most deadlines are not.
THOROUGH_DAY = 45
DAYS_A_ROUND = 31

_MAX_EXITS, _MAX_PREPARATIONS = 10, 3
_FINDING, _REPEATING = Effort(7, Basis.GUESSED), Effort(3)
# An amount to withdraw is first asked for at this many times the deposit. The solver lowers it to what is allowed.
_TIMES_THE_DEPOSIT = 3
_LATEST_TIME = 2**31


@dataclass(frozen=True)
class Exit:
    """A call that paid someone, as a model for others'."""

    execution: Execution
    # What it did when it was found, and after how many days.
    step: Step
    days: int = 0
    # Calls that must come first, such as a request or a claim into a balance.
    preparation: tuple[SimulatedCall, ...] = ()

    @property
    def calls(self) -> tuple[SimulatedCall, ...]:
        return *self.preparation, self.execution.transaction


class Exits:
    def __init__(self, world: World, functions: Sequence[FunctionFacts], plan: Plan) -> None:
        self._world = world
        self._plan = plan
        self._entry = plan.entries[-1].transaction.function
        paying = [facts for facts in functions if facts.payments or facts.token_calls or _may_pay(facts)]
        paying.sort(
            key=lambda facts: (
                not _open_to_all(facts),
                facts.uses_deposit or facts.pulls_tokens,
                len(facts.function.arguments),
            )
        )
        self._paying = paying[:_MAX_EXITS]
        self._preparing = [
            facts
            for facts in functions
            if facts not in paying
            and len(facts.function.arguments) < 2
            and "address" not in facts.function.arguments
            and not facts.uses_deposit
            and any(write.key & CALLER and not write.guarded for write in facts.writes)
        ][:_MAX_PREPARATIONS]

    def find(self, joined: CashFlow, days: int, known: Sequence[Exit]) -> list[Exit]:
        """The exits that work now, so many `days` after the deposits, through functions that have none yet."""
        tried = {way.execution.transaction.function for way in known}
        untried = (facts for facts in self._paying if facts.function not in tried)
        found = [way for facts in untried if (way := self._find_exit(facts, joined, days))]
        is_paid = any(way.step.caller == plain_investor(joined) and way.step.received for way in (*known, *found))
        return found + self._prepared_exits(joined, days) if days == THOROUGH_DAY and not is_paid else found

    def _find_exit(self, facts: FunctionFacts, joined: CashFlow, days: int) -> Exit | None:
        """A way of calling this function that pays an investor, or the outsider."""
        thorough, is_open = days == THOROUGH_DAY, _open_to_all(facts)
        if not thorough and (len(facts.function.arguments) > 2 or (days and not _is_timed(facts))):
            return None
        callers = [plain_investor(joined)]
        if is_open:
            callers += [joined.members[0]] * (thorough or not days) + [joined.members[-1]] * thorough
        elif (thorough or not days) and not (facts.uses_deposit or facts.pulls_tokens):
            callers.append(OWNER)
        for place, caller in enumerate(dict.fromkeys(callers)):
            effort = _FINDING if thorough and (not place or caller == OWNER) else _REPEATING
            if way := self._exit_by(caller, facts, joined, effort):
                return None if _is_a_giveaway(way, joined) else replace(way, days=days)
        return None

    def _exit_by(self, caller: int, facts: FunctionFacts, joined: CashFlow, effort: Effort) -> Exit | None:
        if facts.uses_deposit or facts.function == self._entry:
            # Given the chance, the solver would only find the deposit again.
            effort = Effort(1)
        for call in self._ways_to_call(facts, caller, joined):
            with self._world.trial(keep_assumptions=True):
                if execution := attempt(self._world, call, self._pays_someone, effort, self._plan.amount):
                    return Exit(execution, self._step(execution))
        return None

    def _prepared_exits(self, joined: CashFlow, days: int) -> list[Exit]:
        world, investor = self._world, plain_investor(joined)
        for preparing in self._preparing:
            with world.trial(keep_assumptions=True):
                calls = self._ways_to_call(preparing, investor, joined)
                done = (attempt(world, call, _changes_something, _REPEATING, self._plan.amount) for call in calls)
                if execution := next(filter(None, done), None):
                    world.seconds += DAYS_A_ROUND * DAY
                    found = (
                        self._exit_by(investor, facts, joined, _REPEATING)
                        for facts in self._paying
                        if _open_to_all(facts)
                    )
                    if ways := [replace(way, days=days, preparation=(execution.transaction,)) for way in found if way]:
                        return ways
        return []

    def _ways_to_call(self, facts: FunctionFacts, caller: int, joined: CashFlow) -> Iterator[SimulatedCall]:
        """The owner names only the owner: that they can pay whomever they like shows nothing."""
        function, entry = facts.function, self._plan.entries[-1].transaction
        address = self._world.addresses[caller]
        if function.selector == entry.function.selector:
            # Some schemes pay out when one deposits again, or sends nothing.
            if caller != OWNER:
                again = replace(entry, caller=caller, deposit=None)
                yield again.changed({entry.deposit: 0}) if entry.deposit else again
                if entry.deposit and any(call.payee & CALLER for call in facts.payments):
                    yield again
            return
        call = SimulatedCall.of(caller, function, address, 0)
        numbers = [each for each, kind in call.argument_types.items() if "int" in kind]
        if numbers:
            # A pool or plan is the one that was joined, and the last number is an amount.
            pools = [
                value for each, value in entry.inputs.items() if each not in (VALUE, entry.deposit) and value < 256
            ]
            pool = dict.fromkeys(numbers, pools[0] if pools else 0)
            wanted = _TIMES_THE_DEPOSIT * (joined.paid_in[caller] or joined.pot)
            yield call.changed(pool | {numbers[-1]: wanted})
            yield call.changed(dict.fromkeys(numbers, 0 if len(numbers) == 1 and not pools else 1))
            if pools and len(numbers) == 1:
                yield call
        else:
            yield call

    def _pays_someone(self, execution: Execution) -> bool:
        step = self._step(execution)
        paid = any(payee == step.caller != OWNER or (payee < OWNER and not step.value) for payee in step.received)
        return (paid or bool(step.rewards and not step.value)) and not step.trades

    def _step(self, execution: Execution) -> Step:
        step = step_of(execution, self._world)
        # Money that was only assumed to be in a reserve or an account is not other investors'.
        if (
            step.caller != OWNER
            and step.received
            and any(self._draws_down(step, *each) for each in execution.writes.values())
        ):
            return replace(step, received={}, taints={}, rewards=step.rewards | {Reward.FUNDED})
        return step

    def _draws_down(self, step: Step, old: int, new: int) -> bool:
        unknown = old.unknown if type(old) is Traced else None
        is_assumed = unknown and self._world.assumed(unknown).basis == Basis.BOUNDED
        return bool(is_assumed) and 0 < old - new <= sum(step.received.values()) and old > _LATEST_TIME

    def take(self, exits: Sequence[Exit], joined: CashFlow, parties: Sequence[int]) -> list[Step]:
        """The smallest payouts come first, since taking one's principal may end the others."""
        ordered = sorted(exits, key=lambda way: way.step.received.get(way.step.caller, 0))
        steps = (self._take_one(way, party, joined) for party in parties for way in ordered)
        return [step for step in steps if step]

    def _take_one(self, way: Exit, party: int, joined: CashFlow) -> Step | None:
        world, model = self._world, way.execution.transaction
        if party == OUTSIDER and (way.step.value or not self._plan.names_someone):
            return None
        for call in way.preparation:
            if attempt(world, self._as(party, call, joined), _changes_something, _REPEATING, self._plan.amount):
                world.seconds += DAYS_A_ROUND * DAY
        call = model if model.caller == OWNER else self._as(party, model, joined)
        effort = _REPEATING if any(call.inputs.values()) else Effort(1)
        execution = attempt(world, call, self._pays_someone, effort, self._plan.amount)
        return self._step(execution) if execution else None

    def _as(self, party: int, model: SimulatedCall, joined: CashFlow) -> SimulatedCall:
        """The model's call, with this party's address and an amount in proportion to their deposit."""
        addresses, scale = self._world.addresses, joined.paid_in[party] or joined.paid_in[model.caller]
        inputs = {}
        for unknown, value in model.inputs.items():
            if value == addresses[model.caller]:
                inputs[unknown] = addresses[party]
            elif unknown.kind == UnknownKind.ARGUMENT and DUST < value < 2**128:
                inputs[unknown] = value * scale // max(joined.paid_in[model.caller], 1)
        return replace(model.changed(inputs), caller=party)


def plain_investor(joined: CashFlow) -> int:
    return PLAIN_INVESTOR if PLAIN_INVESTOR in joined.members else joined.members[0]


def _may_pay(facts: FunctionFacts) -> bool:
    """The data flow takes a payment for a plain call if it reaches it with an amount that is still zero."""
    return not facts.is_complete or bool(facts.calls and any(write.key & CALLER for write in facts.writes))


def _open_to_all(facts: FunctionFacts) -> bool:
    guards = [*(call.guarded for call in facts.payments), *(guarded for _, guarded in facts.token_calls)]
    return not (guards and all(guards))


def _is_timed(facts: FunctionFacts) -> bool:
    taints = [facts.conditions, *(call.amount for call in facts.payments), *(write.value for write in facts.writes)]
    return not facts.is_complete or bool(facts.calls) or any(taint & data_flow.TIME for taint in taints)


def _is_a_giveaway(way: Exit, joined: CashFlow) -> bool:
    """Whether it pays a caller whatever they ask for, which shows a missing check and not a scheme."""
    step = way.step
    asked = step.received.get(step.caller) in way.execution.transaction.inputs.values()
    return (
        asked
        and step.received[step.caller] >= _TIMES_THE_DEPOSIT * joined.paid_in[step.caller] > 0
        and not step.records_caller
    )


def _changes_something(execution: Execution) -> bool:
    return any(old != new for old, new in execution.writes.values())
