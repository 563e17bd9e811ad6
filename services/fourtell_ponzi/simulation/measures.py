"""A simulation's result as features for the model. Each name keeps its meaning, since stored bundles read it."""

from fourtell_ponzi.evm.traced import DEPOSITS
from fourtell_ponzi.simulation.cash_flow import MARGIN, NEARLY_A_REFUND, CashFlow, Pattern, Reward
from fourtell_ponzi.simulation.people import ELSEWHERE, OWNER
from fourtell_ponzi.simulation.search import SimulationResult
from fourtell_ponzi.simulation.world import COIN, DAY

# About 35% a year. An owner can fund that much, and many do.
_MODEST_DAILY_RETURN = 0.001
_LARGEST_MULTIPLE = 20


def behaviour_features(result: SimulationResult) -> dict[str, float]:
    in_coin = result.plan is not None and result.plan.asset == COIN
    found = _of_coin(result if in_coin else SimulationResult()) | _of_any_asset(result)
    return {name: round(float(value), 4) for name, value in found.items()}


def _of_coin(result: SimulationResult) -> dict[str, float]:
    """What the contract did with the chain's own coin."""
    flow, pattern = result.run.flow, result.pattern
    # Payments that chance or the payer's own choice explains say nothing about a scheme.
    unexplained = flow if pattern >= Pattern.REDISTRIBUTION else CashFlow()
    return {
        "early_investors_gain": pattern == Pattern.PONZI,
        "gain_without_guessed_rate": pattern == Pattern.PONZI and not flow.rests_on_a_guess,
        "later_deposits_pay_earlier": pattern >= Pattern.REDISTRIBUTION,
        "winners": len(unexplained.winners),
        "winners_head_start": unexplained.head_start,
        "deposits_passed_back": len({payer for payer, _, _ in unexplained.passed_back}),
        "investors_paid_by_deposits": len({payee for _, payee, _ in unexplained.passed_back}),
        "best_multiple": min(unexplained.best_multiple, _LARGEST_MULTIPLE),
        "days_to_gain": max((step.seconds // DAY for step in unexplained.steps), default=0),
        "gain_by_referral": bool(unexplained.levels and result.plan and result.plan.names_someone),
        "deposits_accepted": len(flow.members),
        "share_to_investors": flow.share_of(*flow.members),
        "share_to_operators": flow.share_of(OWNER, ELSEWHERE),
        "refunds": pattern == Pattern.REFUND,
        "refunds_in_full": result.refunds_in_full,
        "pays_whoever_is_named": pattern == Pattern.DIRECTED,
        "one_takes_the_pot": pattern == Pattern.LOTTERY and not result.by_chance,
        "winners_by_chance": result.by_chance,
    }


def _of_any_asset(result: SimulationResult) -> dict[str, float]:
    """What the contract did with whatever it takes, coin or token."""
    run, pattern, plan = result.run, result.pattern, result.plan
    flow, deposits, exits = run.flow, run.joined.steps, [way.step for way in run.exits]
    rewards = {reward for step in exits for reward in step.rewards}
    names_someone = bool(plan and plan.names_someone)
    return {
        "takes_deposits": plan is not None,
        "records_depositors": any(step.records_caller for step in deposits),
        "takes_one_price": len(deposits) > 4 and len({step.value for step in deposits}) == 1,
        "investors_gain": pattern == Pattern.PONZI,
        "investors_gain_at_stated_rates": pattern == Pattern.PONZI and not flow.rests_on_a_guess,
        "investors_gain_at_usual_rates": pattern == Pattern.PONZI and not result.raised_rates,
        "deposits_pay_earlier_investors": pattern >= Pattern.REDISTRIBUTION and len(flow.passed_back) > 2,
        "payout_accrues": any(step.accrues for step in exits) and not vests(result),
        "payout_recurs": run.repeats >= 2 and not vests(result),
        "payout_from_others_deposits": any(
            step.taints.get(step.caller, 0) & DEPOSITS & ~(1 << step.caller) for step in exits
        ),
        "return_is_modest": 0 < (run.daily_return or 0) < _MODEST_DAILY_RETURN,
        "principal_is_returned": returns_principal(result),
        "referral_levels": run.joined.levels if names_someone else 0,
        "commission_needs_no_deposit": result.outsiders_share > 0,
        "fee_on_deposits": any(0 < step.fee < step.value / 2 for step in deposits),
        "deposit_buys_something": any(step.rewards for step in deposits),
        "reward_is_minted": Reward.MINTED in rewards,
        "reward_in_other_asset": Reward.OTHER_ASSET in rewards,
        "reward_is_funded": Reward.FUNDED in rewards,
        "payee_is_the_one_named": pattern == Pattern.DIRECTED,
        "pays_a_prize": pattern == Pattern.LOTTERY,
    }


def returns_principal(result: SimulationResult) -> bool:
    """Whether an investor can take the deposit itself back, in one call or over time."""
    paid_in = result.run.joined.paid_in
    return vests(result) or any(
        NEARLY_A_REFUND <= way.step.received.get(way.step.caller, 0) / paid_in[way.step.caller] <= 1 + MARGIN
        for way in result.run.exits
        if paid_in[way.step.caller] and not way.step.value
    )


def vests(result: SimulationResult) -> bool:
    """Whether a payout grows with time until it is the deposit, and no more."""
    flow = result.run.flow
    is_repaid = any(abs(flow.multiple(member) - 1) <= MARGIN for member in flow.members)
    return is_repaid and not flow.winners and any(way.step.accrues for way in result.run.exits)


COIN_NAMES, ANY_ASSET_NAMES = tuple(_of_coin(SimulationResult())), tuple(_of_any_asset(SimulationResult()))
