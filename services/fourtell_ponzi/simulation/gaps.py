"""Says when a contract takes money and the simulation did not see how it leaves."""

from collections.abc import Sequence

from fourtell_ponzi.flow.facts import CALLER, INPUT, ITEM, FunctionFacts, TokenCall
from fourtell_ponzi.simulation.cash_flow import Pattern
from fourtell_ponzi.simulation.deposits import Plan
from fourtell_ponzi.simulation.measures import returns_principal, vests
from fourtell_ponzi.simulation.people import OWNER
from fourtell_ponzi.simulation.search import SimulationResult
from fourtell_ponzi.simulation.world import COIN

_MOST = 0.8
_EARNINGS_UNSEEN = "deposits pay or credit earlier investors, and how much they earn in the end was not seen"
# `balanceOf(address)`: a token or a collection of its own is what such a contract gives for the money.
_BALANCE_OF = "70a08231"


def gap_in(result: SimulationResult, functions: Sequence[FunctionFacts]) -> str:
    """What was not seen, or nothing if the money's path was understood or none is taken."""
    run, plan = result.run, result.plan
    if result.pattern == Pattern.PONZI:
        return "investors gained more than they put in, and no income but deposits was seen"
    if any(way.step.accrues for way in run.exits) and run.flow.rests_on_a_guess and not vests(result):
        return "it pays an amount that grows with time, at a rate that only its storage holds"
    passed_on = max(result.outsiders_share, run.flow.share_of(*run.flow.members, OWNER))
    is_forwarder = result.pattern == Pattern.DIRECTED and passed_on >= _MOST
    if result.pattern == Pattern.LOTTERY or is_forwarder or returns_principal(result):
        return ""
    entries = [facts for facts in functions if facts.takes_coin or facts.pulls_tokens]
    if any(call.target[0] for facts in entries for call in facts.delegations):
        return "a function that takes deposits calls a library, whose code was not given"
    if plan and plan.acted_on:
        return _gap_after_deposits(result, plan, functions)
    assets = {facts.takes_coin for facts in entries if facts.records_caller}
    if any(_may_pay_investors(facts, in_coin=in_coin) for facts in functions for in_coin in assets):
        return "it takes deposits and can pay depositors, but no way to deposit was found"
    return ""


def _gap_after_deposits(result: SimulationResult, plan: Plan, functions: Sequence[FunctionFacts]) -> str:
    run = result.run
    if not any(step.enrols for step in run.joined.steps):
        is_operated = plan.names_someone and _operator_pays(functions)
        return "the operator can pay the deposits out to anyone" if is_operated else ""
    if result.pattern == Pattern.REDISTRIBUTION:
        return _EARNINGS_UNSEEN
    steps = (*run.joined.steps, *(way.step for way in run.exits))
    if any(step.rewards for step in steps):
        # The deposit buys something, or earns something that other deposits do not pay for.
        return ""
    paying = {facts.function.selector for facts in functions if _may_pay_investors(facts, in_coin=plan.asset == COIN)}
    if paying - {step.function for step in steps}:
        return "it takes deposits, and a function that pays could not be made to pay an investor"
    # One level that a stranger can earn too is an affiliate's commission.
    if plan.names_someone and run.joined.levels > (1 if result.pattern == Pattern.DIRECTED else 0):
        return _EARNINGS_UNSEEN
    if result.pattern == Pattern.NO_PAYOUT and _operator_pays(functions):
        return "it records deposits, and only its operator decides who is paid"
    if result.pattern == Pattern.NO_PAYOUT and result.cut_short and paying:
        return "it takes deposits, and the simulation ran out of steps before anyone was paid"
    return ""


def _may_pay_investors(facts: FunctionFacts, *, in_coin: bool) -> bool:
    """Whether it can pay this asset to a caller whose record it keeps, or to an account from a table."""
    if in_coin:
        return any(
            call.target[1] & ITEM or (call.target[1] & CALLER and not call.guarded and facts.writes)
            for call in facts.payments
        )
    return (TokenCall.TRANSFER, False) in facts.token_calls and bool(facts.writes)


def _operator_pays(functions: Sequence[FunctionFacts]) -> bool:
    """Whether the operator can send a chosen amount to a chosen account, in a contract that issues nothing."""
    return all(facts.function.selector != _BALANCE_OF for facts in functions) and any(
        call.guarded and call.target[1] & INPUT and call.amount & INPUT
        for facts in functions
        for call in facts.payments
    )
