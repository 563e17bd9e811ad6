"""Has ten investors deposit in turn, as the first one did."""

import random
from collections.abc import Iterator
from dataclasses import replace

from fourtell_ponzi.evm.traced import Unknown
from fourtell_ponzi.simulation.attempts import Effort, attempt
from fourtell_ponzi.simulation.calls import SimulatedCall
from fourtell_ponzi.simulation.cash_flow import Step, step_of
from fourtell_ponzi.simulation.deposits import Entry, Naming, Plan, member_list_slots, stores_callers_address
from fourtell_ponzi.simulation.execution import Execution
from fourtell_ponzi.simulation.people import INVESTORS, OUTSIDER, REFERRERS
from fourtell_ponzi.simulation.world import Basis, World

# Later investors bring more, as they must for a scheme to last.
_GROWTH = (1, 1, 1, 1, 2, 2, 3, 3, 4, 4)
_LATER = Effort(8, Basis.GUESSED, assumes_owner_is_member=True)
_MAX_FAILURES = 3


def recruit(world: World, plan: Plan) -> Iterator[Step]:
    """Each investor's deposit, leaving out those that cannot be made."""
    world.deposit_asset, world.decimals = plan.asset, plan.decimals
    draw, grows, failures = random.Random(plan.seed), True, 0
    numbers: dict[int, int] = {}
    calls = [entry.transaction for entry in plan.entries]
    for investor in INVESTORS:
        world.seconds += plan.pause + draw.randrange(240)
        for place, entry in enumerate(plan.entries):
            call = replace(calls[place], caller=investor).changed(_names(world, plan, entry, investor, numbers))
            last = call.inputs[call.deposit] if call.deposit else 0
            if call.deposit and grows:
                call = call.changed(
                    {call.deposit: max(entry.transaction.inputs[call.deposit] * _GROWTH[investor], last)}
                )
            if not (execution := _join(world, plan, entry, call, is_deposit=entry is plan.entries[-1])):
                if (failures := failures + 1) == _MAX_FAILURES:
                    return
                break
            calls[place] = execution.transaction
            if call.deposit and execution.transaction.inputs[call.deposit] < call.inputs[call.deposit]:
                grows = False
            for slot in member_list_slots(execution, world)[:1]:
                numbers.setdefault(investor, int(execution.keys[slot][0]))
            yield step_of(execution, world, joining=True)


def _join(world: World, plan: Plan, entry: Entry, call: SimulatedCall, *, is_deposit: bool) -> Execution | None:
    def goal(execution: Execution) -> bool:
        step = step_of(execution, world)
        return not is_deposit or (
            step.value > 0 and (step.received != {step.caller: step.value} or stores_callers_address(execution))
        )

    effort = replace(_LATER, assumes_membership=plan.assumes_membership)
    # A newcomer whose referrer is refused may still get in as the first investor did.
    named = (*entry.addresses, *filter(None, [entry.member_number]))
    plain = call.changed({each: entry.transaction.inputs[each] for each in named})
    execution = attempt(world, call, goal, effort, plan.amount)
    if not execution and plain != call and plan.naming == Naming.REFERRER:
        return attempt(world, plain, goal, effort, plan.amount)
    return execution


def _names(world: World, plan: Plan, entry: Entry, investor: int, numbers: dict[int, int]) -> dict[Unknown, int]:
    named = {Naming.REFERRER: REFERRERS[investor], Naming.THEMSELVES: investor, Naming.OUTSIDER: OUTSIDER}[plan.naming]
    inputs = dict.fromkeys(entry.addresses, world.addresses[named])
    if entry.member_number:
        inputs[entry.member_number] = numbers.get(named, entry.transaction.inputs[entry.member_number])
    return inputs
