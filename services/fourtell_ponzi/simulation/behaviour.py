"""A simulation's outcome as the model and the reader get it."""

from dataclasses import dataclass

from fourtell_ponzi.evm.sandbox import ETHER
from fourtell_ponzi.simulation.ledger import ELSEWHERE, OUTSIDER_PARTY, OWNER_PARTY, Ledger, Pattern
from fourtell_ponzi.simulation.search import Prediction
from fourtell_ponzi.simulation.seeding import DAY

_MAX_PAYMENTS = 64
_PARTIES = {OWNER_PARTY: "owner", OUTSIDER_PARTY: "outsider", ELSEWHERE: "elsewhere"}


@dataclass(frozen=True)
class Payment:
    step: int
    payer: str
    payee: str
    amount: float
    function: str
    day: int


@dataclass(frozen=True)
class Behaviour:
    pattern: Pattern
    summary: str
    storage: str
    features: dict[str, float]
    payments: list[Payment]


def behaviour_of(outcome: Prediction) -> Behaviour:
    return Behaviour(outcome.pattern, _summary(outcome), outcome.storage, _features(outcome), _payments(outcome.ledger))


def _features(outcome: Prediction) -> dict[str, float]:
    ledger, pattern = outcome.ledger, outcome.pattern
    # Payments that chance or the payer's own choice explains say nothing about a scheme.
    telling = ledger if pattern >= Pattern.REDISTRIBUTION else Ledger()
    found = {
        "early_investors_gain": pattern == Pattern.PONZI,
        "gain_without_guessed_rate": pattern == Pattern.PONZI and not outcome.guessed_rate,
        "later_deposits_pay_earlier": pattern >= Pattern.REDISTRIBUTION,
        "winners": len(telling.winners),
        "winners_head_start": telling.head_start,
        "deposits_passed_back": len({payer for payer, _, _ in telling.passed_back}),
        "investors_paid_by_deposits": len({payee for _, payee, _ in telling.passed_back}),
        "best_multiple": max((min(telling.multiple(i), 20) for i in telling.members), default=0),
        "days_to_gain": max((step.seconds // DAY for step in telling.steps), default=0),
        "gain_by_referral": pattern >= Pattern.REDISTRIBUTION and outcome.by_referral,
        "deposits_accepted": len(ledger.members),
        "share_to_investors": ledger.share_of(*ledger.members),
        "share_to_operators": ledger.share_of(OWNER_PARTY, ELSEWHERE),
        "refunds": pattern == Pattern.REFUND,
        "refunds_in_full": pattern == Pattern.REFUND and len(ledger.losers) <= 1 and not ledger.winners,
        "pays_whoever_is_named": pattern == Pattern.DIRECTED,
        "one_takes_the_pot": pattern == Pattern.LOTTERY and not outcome.by_chance,
        "winners_by_chance": outcome.by_chance,
    }
    return {name: round(float(value), 4) for name, value in found.items()}


BEHAVIOUR_NAMES = tuple(_features(Prediction()))


def _party(party: int) -> str:
    return _PARTIES.get(party) or f"investor {party + 1}"


def _payments(ledger: Ledger) -> list[Payment]:
    payments = []
    for number, step in enumerate(ledger.steps, 1):
        moves = [(_party(step.caller), "contract", step.value)] if step.value else []
        moves += [("contract", _party(payee), amount) for payee, amount in step.received.items()]
        payments += [
            Payment(number, payer, payee, amount / ETHER, step.function, step.seconds // DAY)
            for payer, payee, amount in moves
        ]
    return payments[:_MAX_PAYMENTS]


def _summary(outcome: Prediction) -> str:
    ledger = outcome.ledger
    match outcome.pattern:
        case Pattern.PONZI:
            best = max(ledger.winners, key=ledger.multiple)
            said = (
                f"{len(ledger.winners)} of {len(ledger.members)} investors gained from later deposits, and "
                f"{len(ledger.losers)} were left short: {_party(best)} paid {ledger.paid_in[best] / ETHER:.4g} "
                f"ether and received {ledger.paid_out[best] / ETHER:.4g}."
            )
            said += " The rate of payout was guessed." * outcome.guessed_rate
        case Pattern.REDISTRIBUTION:
            said = f"Later deposits paid earlier investors {len(ledger.passed_back)} times."
        case Pattern.LOTTERY if outcome.by_chance:
            said = "Who gained changed with the blocks' times and hashes, as in a game of chance."
        case Pattern.LOTTERY:
            said = "Someone gained, but not by having come early, or only by taking most of the pot."
        case Pattern.DIRECTED:
            said = "Deposits went to whoever the payer named, whether or not they had invested."
        case Pattern.REFUND if ledger.winners:
            said = "Investors gained out of the contract's own balance, and none was left short."
        case Pattern.REFUND:
            said = "Investors were paid, but none more than they had put in."
        case Pattern.NO_PAYOUT:
            said = "Ether was taken, and no way was found for an investor to be paid."
        case Pattern.NO_DEPOSIT:
            said = "No way to deposit ether was found."
    return said + " The simulation used all its gas before it had tried everything." * outcome.cut_short
