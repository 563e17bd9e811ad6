"""A simulation's result as the model and the reader get it."""

from collections.abc import Sequence
from dataclasses import dataclass

from fourtell_ponzi.evm.accounts import InitialStorage, hex_address
from fourtell_ponzi.evm.traced import GUESSED
from fourtell_ponzi.flow.facts import FunctionFacts
from fourtell_ponzi.lexicon import signature_of
from fourtell_ponzi.simulation.cash_flow import Pattern, Reward
from fourtell_ponzi.simulation.execution import StepBudget
from fourtell_ponzi.simulation.gaps import gap_in
from fourtell_ponzi.simulation.measures import behaviour_features
from fourtell_ponzi.simulation.people import ELSEWHERE, OWNER, name_of
from fourtell_ponzi.simulation.search import Search, SimulationResult
from fourtell_ponzi.simulation.world import COIN, DAY

_MAX_PAYMENTS, _MAX_NAMED_FUNCTIONS = 64, 6
_REWARDS = {
    Reward.MINTED: " Rewards are minted, not paid out of deposits.",
    Reward.OTHER_ASSET: " Investors are also paid in another asset, which deposits do not supply.",
    Reward.FUNDED: " Rewards come from a budget or a reserve, not from deposits.",
}


@dataclass(frozen=True)
class SimulatedPayment:
    """The fields of the proto's `Payment`."""

    step: int
    payer: str
    payee: str
    amount: float
    function: str
    day: int
    signature: str | None = None


@dataclass(frozen=True)
class SimulatedTerms:
    """What the contract offers, as far as the simulation saw it without guessing: the proto's `Terms`."""

    asset: str
    decimals: int
    token: str | None = None
    daily_return: float | None = None
    referral_levels: int | None = None
    owner_fee: float | None = None


@dataclass(frozen=True)
class Behaviour:
    pattern: Pattern
    summary: str
    storage: str
    features: dict[str, float]
    payments: list[SimulatedPayment]
    terms: SimulatedTerms | None = None
    # Set if the contract takes money and it was not seen how that leaves.
    gap: str = ""


def simulate(
    codes: Sequence[bytes], functions: Sequence[FunctionFacts], storage: InitialStorage | None, budget: StepBudget
) -> Behaviour:
    return behaviour_of(Search(codes, functions, storage, budget).best(), functions)


def behaviour_of(result: SimulationResult, functions: Sequence[FunctionFacts]) -> Behaviour:
    return Behaviour(
        result.pattern,
        _summary(result),
        result.storage,
        behaviour_features(result),
        _payments(result, functions),
        _terms(result),
        gap_in(result, functions),
    )


def _terms(result: SimulationResult) -> SimulatedTerms | None:
    plan, run = result.plan, result.run
    if not (plan and run.joined.steps):
        return None
    # The last investor has the longest line of referrers, so the least of their deposit falls to the owner by default.
    last = run.joined.steps[-1]
    fee_is_known = last.value and not (last.taints.get(OWNER, 0) | last.taints.get(ELSEWHERE, 0)) & GUESSED
    return SimulatedTerms(
        "coin" if plan.asset == COIN else "token",
        plan.decimals,
        hex_address(plan.asset) if plan.token_is_known else None,
        run.daily_return and float(f"{run.daily_return:.2g}"),
        run.joined.levels if plan.names_someone else None,
        round(last.fee / last.value, 4) if fee_is_known else None,
    )


def _payments(result: SimulationResult, functions: Sequence[FunctionFacts]) -> list[SimulatedPayment]:
    steps, unit = result.run.flow.steps, 10 ** (result.plan.decimals if result.plan else 0)
    used = list(dict.fromkeys(step.function for step in steps))[:_MAX_NAMED_FUNCTIONS]
    signatures = {
        each.function.selector: signature_of(each.function) for each in functions if each.function.selector in used
    }
    payments = []
    for number, step in enumerate(steps, 1):
        moves = [(name_of(step.caller), "contract", step.value)] if step.value else []
        moves += [("contract", name_of(payee), amount) for payee, amount in step.received.items()]
        function, signature = f"0x{step.function}" if step.function else "fallback", signatures.get(step.function)
        payments += [
            SimulatedPayment(number, payer, payee, amount / unit, function, step.seconds // DAY, signature or None)
            for payer, payee, amount in moves
        ]
    # What made the gain is at the end of a long run.
    return (
        payments if len(payments) <= _MAX_PAYMENTS else payments[: _MAX_PAYMENTS // 2] + payments[-_MAX_PAYMENTS // 2 :]
    )


def _summary(result: SimulationResult) -> str:
    flow = result.run.flow
    match result.pattern:
        case Pattern.PONZI:
            assert result.plan
            best, unit = max(flow.winners, key=flow.multiple), 10**result.plan.decimals
            asset = "of the token" if result.plan.asset != COIN else "ether" if unit == 10**18 else "of the coin"
            # Where investors must ask to be paid, not all of them do.
            short = "had yet to be paid back" if result.run.exits else "were left short"
            said = (
                f"{len(flow.winners)} of {len(flow.members)} investors gained from later deposits, and "
                f"{len(flow.losers)} {short}: {name_of(best)} paid {flow.paid_in[best] / unit:.4g} "
                f"{asset} and received {flow.paid_out[best] / unit:.4g}."
            )
            said += " The rate of payout was guessed." * flow.rests_on_a_guess
        case Pattern.REDISTRIBUTION:
            said = f"Later deposits paid earlier investors {len(flow.passed_back)} times."
        case Pattern.LOTTERY if result.by_chance:
            said = "Who gained changed with the blocks' times and hashes, as in a game of chance."
        case Pattern.LOTTERY:
            said = "Someone gained, but not by having come early, or only by taking most of the pot."
        case Pattern.DIRECTED:
            said = "Deposits went to whoever the payer named, whether or not they had invested."
        case Pattern.REFUND:
            said = "Investors were paid, but none more than they had put in."
        case Pattern.NO_PAYOUT:
            said = "Deposits were taken, and no way was found for an investor to be paid out of them."
        case Pattern.NO_DEPOSIT:
            said = "No way to deposit the chain's coin or a token was found."
    rewards = {reward for way in result.run.exits for reward in way.step.rewards}
    said += "".join(sentence for reward, sentence in _REWARDS.items() if reward in rewards)
    return said + " The simulation ran out of steps before it had tried everything." * result.cut_short
