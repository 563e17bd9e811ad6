"""Says when a contract takes money and the simulation did not see how it leaves.

The money's path is understood only if a run shows what depositors get for it: their deposit back, a prize, a reward
that deposits do not pay for, a payment to whom they name, or nothing, where the code has no way to pay them.
"""

from collections.abc import Sequence

from fourtell_ponzi.flow.facts import CALLER, INPUT, ITEM, FunctionFacts, TokenCall
from fourtell_ponzi.simulation.cash_flow import Pattern, Step
from fourtell_ponzi.simulation.deposits import Plan
from fourtell_ponzi.simulation.measures import returns_principal, vests
from fourtell_ponzi.simulation.people import INVESTORS, OWNER
from fourtell_ponzi.simulation.search import PASSED_ON_WHOLE, SimulationResult
from fourtell_ponzi.simulation.world import COIN

# A payment under this share of a deposit comes from a wrong guess, and does not show what a function really pays.
_LEAST_PAYMENT = 0.001
_EARNINGS_UNSEEN = "deposits pay or credit earlier investors, and how much they earn in the end was not seen"
_BALANCE_OF = "70a08231"


def gap_in(result: SimulationResult, functions: Sequence[FunctionFacts]) -> str:
    """What was not seen, or nothing if the money's path was understood or none is taken."""
    run, plan = result.run, result.plan
    if result.pattern == Pattern.PONZI:
        return "investors gained more than they put in, and no income but deposits was seen"
    if any(way.step.accrues for way in run.exits) and run.flow.rests_on_a_guess and not vests(result):
        return "it pays an amount that grows with time, at a rate that only its storage holds"
    passed_on = max(result.outsiders_share, run.flow.share_of(*run.flow.members, OWNER))
    is_forwarder = result.pattern == Pattern.DIRECTED and passed_on >= PASSED_ON_WHOLE
    if result.pattern == Pattern.LOTTERY or is_forwarder or returns_principal(result):
        return ""
    entries = [facts for facts in functions if facts.takes_coin or facts.pulls_tokens]
    if any(call.target[0] for facts in entries for call in facts.delegations):
        return "a function that takes deposits calls a library, whose code was not given"
    recording = [facts for facts in entries if facts.records_caller]
    if plan and plan.acted_on:
        is_recorded = bool(recording) or any(step.records_caller for step in run.joined.steps)
        return _gap_after_deposits(result, plan, functions, is_recorded=is_recorded)
    assets = {facts.takes_coin for facts in recording}
    can_pay = any(_may_pay_investors(facts, in_coin=in_coin) for facts in functions for in_coin in assets)
    if can_pay or (recording and not _issues_a_token(functions)):
        return "it takes and records deposits, but no way to deposit was found"
    return ""


def _gap_after_deposits(
    result: SimulationResult, plan: Plan, functions: Sequence[FunctionFacts], *, is_recorded: bool
) -> str:
    """`is_recorded` is whether the contract can keep a record of who has deposited."""
    run = result.run
    deposits, steps = run.joined.steps, (*run.joined.steps, *(way.step for way in run.exits))
    if result.pattern == Pattern.REDISTRIBUTION:
        return _EARNINGS_UNSEEN
    # A reward in another asset may come out of deposits after all, if investors pay in that asset too.
    if any(step.rewards for step in steps) and not any(step.trades for step in deposits):
        return ""
    paid = {step.function for step in (*steps, *run.flow.steps) if _pays_an_investor(step, plan)}
    paying = {facts.function.selector for facts in functions if _may_pay_investors(facts, in_coin=plan.asset == COIN)}
    if is_recorded and paying - paid:
        return "it takes deposits, and a function that pays could not be made to pay an investor"
    # One level that a stranger can earn too is an affiliate's commission.
    if is_recorded and plan.names_someone and run.joined.levels > (result.pattern == Pattern.DIRECTED):
        return _EARNINGS_UNSEEN
    if _issues_a_token(functions) or result.refunds_in_full:
        return ""
    gaps = {
        "the operator can pay the deposits out to anyone": (is_recorded or plan.names_someone)
        and _operator_pays(functions),
        "it takes deposits, and the simulation ran out of steps before it saw how they leave": result.cut_short,
        "investors were paid part of their deposits, and what becomes of the rest was not seen": (
            result.pattern == Pattern.REFUND
        ),
        "a depositor names another account, and what either gets for the deposit was not seen": (
            plan.names_someone and not paid
        ),
        "a deposit calls another contract, whose code was not given": (
            any(step.calls_unknown_code for step in deposits) and not paid
        ),
    }
    return next((gap for gap, applies in gaps.items() if applies), "")


def _pays_an_investor(step: Step, plan: Plan) -> bool:
    return any(payee in INVESTORS and amount >= _LEAST_PAYMENT * plan.amount for payee, amount in step.received.items())


def _may_pay_investors(facts: FunctionFacts, *, in_coin: bool) -> bool:
    """Whether it can pay this asset to a caller whose record it keeps, or to an account from a table."""
    if in_coin:
        return any(
            call.payee & ITEM or (call.payee & CALLER and not call.guarded and facts.writes) for call in facts.payments
        )
    return (TokenCall.TRANSFER, False) in facts.token_calls and bool(facts.writes)


def _issues_a_token(functions: Sequence[FunctionFacts]) -> bool:
    """A token or a collection of its own is what such a contract gives for the money."""
    return any(facts.function.selector == _BALANCE_OF for facts in functions)


def _operator_pays(functions: Sequence[FunctionFacts]) -> bool:
    """Whether the operator can send a chosen amount of the coin to a chosen account."""
    return any(
        call.guarded and call.payee & INPUT and call.amount & INPUT for facts in functions for call in facts.payments
    )
