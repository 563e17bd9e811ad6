"""Runs a contract on its real storage, from its constructor or from a node."""

from dataclasses import replace
from itertools import islice

from fourtell_ponzi.chain.view import ChainView
from fourtell_ponzi.contract import Contract
from fourtell_ponzi.evm.accounts import InitialStorage
from fourtell_ponzi.evm.hashing import slot_of
from fourtell_ponzi.flow.facts import MAPPING, FunctionFacts
from fourtell_ponzi.profile import Profile, facts_of, runnable
from fourtell_ponzi.simulation.behaviour import Behaviour, behaviour_of, simulate
from fourtell_ponzi.simulation.cash_flow import Pattern
from fourtell_ponzi.simulation.execution import StepBudget
from fourtell_ponzi.simulation.search import Search

_MAX_SLOTS, _MAX_TABLES, _ROUNDS = 300, 16, 3
_STEPS_A_ROUND, _STEPS = 200_000, 1_000_000
# What the code can be made to do stays true of it, whatever its storage holds today.
_KEPT_FROM_CODE = ("referral_levels", "payout_accrues", "payout_recurs", "deposits_pay_earlier_investors")


def on_real_storage(contract: Contract, profile: Profile, view: ChainView | None, account: int | None) -> Profile:
    """`profile`, with what real storage shows where that adds to what assumed storage showed."""
    assumed = profile.behaviour
    if not (assumed and (assumed.terms or assumed.gap)) or not (contract.storage or (view and account is not None)):
        return profile
    terms = assumed.terms
    if assumed.features["investors_gain_at_stated_rates"] and terms and (terms.asset == "coin" or terms.token):
        return profile
    codes = runnable(contract)
    facts = facts_of(codes)
    if view and account is not None:
        real = _on_chain(codes, facts, view, account)
    else:
        real = simulate(codes, facts, contract.storage, StepBudget(_STEPS))
    if _adds_to(assumed, real):
        kept = {name: max(real.features[name], assumed.features[name]) for name in _KEPT_FROM_CODE}
        return replace(profile, behaviour=replace(real, features=real.features | kept))
    if terms and real.terms and real.terms.token:
        return replace(profile, behaviour=replace(assumed, terms=replace(terms, token=real.terms.token)))
    return profile


def _adds_to(assumed: Behaviour, real: Behaviour) -> bool:
    if assumed.pattern != Pattern.PONZI:
        return real.pattern > assumed.pattern or (real.pattern == assumed.pattern and not real.gap)
    if assumed.features["investors_gain_at_stated_rates"]:
        return bool(real.features["investors_gain_at_stated_rates"])
    # The gain rested on a guessed rate, which the real one confirms or refutes. A contract that is paused, full or
    # drained shows nothing, and refutes nothing.
    is_refuted = real.features["principal_is_returned"] and not (real.gap or assumed.features["referral_levels"])
    return real.pattern == Pattern.PONZI or bool(is_refuted)


def _on_chain(codes: list[bytes], facts: list[FunctionFacts], view: ChainView, account: int) -> Behaviour:
    """A node cannot list storage. So this reads the variables and first members, and then what short runs miss."""
    slots: dict[int, int] = {}

    def fetch(wanted: list[int]) -> bool:
        new = (slot for slot in dict.fromkeys(wanted) if slot not in slots)
        found = view.storage(account, islice(new, _MAX_SLOTS - len(slots)))
        slots.update(found)
        return bool(found)

    involved = [each for each in facts if each.takes_coin or each.payments or each.token_calls]
    tables = sorted({table.slot for each in involved for table in each.tables if table.kind == MAPPING})
    variables = sorted({slot for each in involved for slot in each.slots_read})
    fetch([slot_of(1, table) for table in tables[:_MAX_TABLES]] + variables)
    block, time = view.head
    storage = InitialStorage("chain", slots, False, view.balance(account), time, block)
    for _ in range(_ROUNDS):
        search = Search(codes, facts, storage, StepBudget(_STEPS_A_ROUND, 0))
        result = search.best()
        if not fetch(list(search.world.missing)):
            if not result.cut_short:
                return behaviour_of(result, facts)
            break
    return simulate(codes, facts, storage, StepBudget(_STEPS))
