"""Features and findings from data flow. They describe what the source does, whichever compiler built it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

from fourtell_ponzi.flow import facts as taints
from fourtell_ponzi.flow.facts import CALLER, DEPOSIT, INPUT, ITEM, SOURCES, STORED, Call, FunctionFacts, Write

_MAX_OFFSETS = 8
_TOKEN_SELECTORS = {"a9059cbb", "70a08231", "18160ddd", "095ea7b3", "23b872dd", "6352211e"}


@dataclass(frozen=True)
class Payout:
    """A payment, with its taints followed back through storage."""

    call: Call
    function: FunctionFacts
    # What the places that the payee is read from were given, by functions that anyone may call.
    stored_payee: int
    amount: int

    @property
    def payee(self) -> int:
        return self.call.payee

    @property
    def to_investor(self) -> bool:
        return bool(self.stored_payee & CALLER)

    @property
    def to_referrer(self) -> bool:
        return bool(self.stored_payee & INPUT and self.payee & ITEM)

    @property
    def to_caller(self) -> bool:
        return self.payee & (SOURCES | STORED) == CALLER and not self.call.guarded

    @property
    def of_deposits(self) -> bool:
        return bool(self.amount & DEPOSIT)


_PAYOUT_TESTS: dict[str, Callable[[Payout], object]] = {
    "pays": lambda p: True,
    "pays_stored_caller": lambda p: p.to_investor,
    "pays_stored_referrer": lambda p: p.to_referrer,
    "pays_in_loop": lambda p: p.call.in_loop,
    "amount_from_deposits": lambda p: p.of_deposits,
    "amount_grows_with_time": lambda p: (
        p.to_caller
        and p.of_deposits
        and p.amount & taints.TIME
        and p.amount & taints.SCALED
        and p.call.amount & (taints.TIME | taints.BY_CALLER)
    ),
    "pays_others_on_deposit": lambda p: p.function.uses_deposit and (p.to_investor or p.to_referrer),
    "payee_by_chance": lambda p: p.payee & taints.CHANCE or p.stored_payee & taints.CHANCE,
    "pays_from_array": lambda p: p.to_investor and p.payee & taints.ARRAY,
    "pays_from_mapping": lambda p: p.to_investor and p.payee & taints.MAPPING,
    "pays_last_caller": lambda p: p.to_investor and not p.payee & ITEM,
    "pays_queue_head": lambda p: p.to_investor and p.payee & taints.BY_VARIABLE,
    "pays_up_a_chain": lambda p: p.payee & taints.BY_ITEM,
    "pays_callers_upline": lambda p: p.payee & taints.BY_CALLER,
    "pays_chosen_item": lambda p: p.payee & taints.BY_INPUT,
    "pays_argument": lambda p: p.payee & INPUT,
    "pays_caller": lambda p: p.to_caller,
    "pays_caller_a_multiple": lambda p: p.to_caller and p.of_deposits and p.amount & taints.SCALED,
    "pays_caller_by_the_clock": lambda p: p.to_caller and p.call.amount & taints.TIME,
    "pays_investor_in_loop": lambda p: p.to_investor and p.call.in_loop,
    "pays_investor_a_multiple": lambda p: p.to_investor and p.of_deposits and p.amount & taints.SCALED,
    "pays_investor_unscaled": lambda p: p.to_investor and not p.amount & taints.SCALED,
    "pays_investor_the_balance": lambda p: p.to_investor and p.call.amount & taints.BALANCE,
    "pays_investor_this_deposit": lambda p: p.to_investor and p.call.amount & DEPOSIT,
    "pays_investor_if_funded": lambda p: p.to_investor and p.function.conditions & taints.BALANCE,
    "pays_investor_if_owner_says": lambda p: p.to_investor and p.call.guarded,
    "pays_fixed_account": lambda p: not (p.payee & (SOURCES | ITEM) or p.stored_payee),
    "pays_a_fee": lambda p: not (p.payee & (SOURCES | ITEM) or p.stored_payee) and p.call.amount & DEPOSIT,
    "pays_if_lucky": lambda p: p.function.conditions & taints.CHANCE,
    "pays_after_outside_call": lambda p: p.function.calls,
}
_WRITE_TESTS: dict[str, Callable[[Write], object]] = {
    "saves_caller": lambda w: w.value & CALLER,
    "saves_deposit": lambda w: w.value & DEPOSIT,
    "saves_caller_in_array": lambda w: w.value & CALLER and w.kind == taints.ARRAY,
    "saves_caller_in_variable": lambda w: w.value & CALLER and w.kind == taints.VARIABLE,
    "saves_multiple_of_deposit": lambda w: w.value & DEPOSIT and w.value & taints.SCALED and w.kind & ITEM,
    "saves_deposit_by_caller": lambda w: w.value & DEPOSIT and w.key & CALLER,
    "saves_time_by_caller": lambda w: w.value & taints.TIME and w.key & CALLER,
    "saves_argument": lambda w: w.value & INPUT,
    "credits_another": lambda w: w.value & DEPOSIT and w.kind & ITEM and w.key & ITEM,
}
_FUNCTION_TESTS: dict[str, Callable[[FunctionFacts], object]] = {
    "functions": lambda f: True,
    "deposit_functions": lambda f: f.uses_deposit,
    "deposit_in_fallback": lambda f: f.uses_deposit and not f.function.selector,
    "deposit_functions_with_arguments": lambda f: f.uses_deposit and f.function.arguments,
    "deposit_functions_with_deadline": lambda f: f.uses_deposit and f.conditions & taints.TIME,
    "paying_functions": lambda f: f.payments,
    "open_writing_functions": lambda f: not f.uses_deposit and any(not write.guarded for write in f.writes),
    "calling_functions": lambda f: f.calls or f.delegations,
    "token_functions": lambda f: f.function.selector in _TOKEN_SELECTORS,
    "chance_functions": lambda f: f.conditions & taints.CHANCE,
    "creating_functions": lambda f: f.creates,
    "destroying_functions": lambda f: f.destroys,
}
STRUCTURE_NAMES = (*_PAYOUT_TESTS, *_WRITE_TESTS, *_FUNCTION_TESTS)

# These hold whether the deposit is the chain's coin or a token. First, of what a deposit writes.
_ENTRY_TESTS: dict[str, Callable[[FunctionFacts, Write], object]] = {
    "deposit_saves_time": lambda f, w: w.value & taints.TIME and w.key & (CALLER | ITEM),
    "deposit_saves_a_name": lambda f, w: (
        w.key & CALLER and w.value & SOURCES == INPUT and "address" in f.function.arguments
    ),
    "deposit_numbers_the_caller": lambda f, w: (
        w.value & SOURCES == CALLER and w.kind == taints.MAPPING and w.key & taints.VARIABLE and not w.key & CALLER
    ),
    "deposit_updates_an_upline": lambda f, w: (
        w.key & taints.BY_CALLER and w.key & taints.MAPPING and not w.key & CALLER
    ),
    "deposit_updates_a_line_of_uplines": lambda f, w: w.key & taints.BY_ITEM and w.kind == taints.MAPPING,
}
_EXIT_TESTS: dict[str, Callable[[FunctionFacts], object]] = {
    "withdrawal_resets_a_clock": lambda f: any(w.key & CALLER and w.value & SOURCES == taints.TIME for w in f.writes),
    "withdrawal_is_capped_by_balance": lambda f: (
        any(call.amount & taints.BALANCE for call in f.payments) and any(write.key & CALLER for write in f.writes)
    ),
}
ANY_ASSET_STRUCTURE_NAMES = (*_ENTRY_TESTS, *_EXIT_TESTS, "issues_a_token")

FINDINGS = {
    "saves_caller": "A function that takes ether saves the caller's address",
    "saves_deposit": "The amount deposited is saved",
    "pays_stored_caller": "Ether is paid to an address that an earlier caller left in storage",
    "pays_stored_referrer": "Ether is paid to an address that an earlier caller named",
    "pays_others_on_deposit": "A deposit pays a stored address in the same transaction",
    "pays_in_loop": "Ether is paid in a loop",
    "amount_from_deposits": "The amount paid depends on deposits",
    "amount_grows_with_time": "The caller is paid an amount that depends on a deposit and on the time",
    "payee_by_chance": "The payee depends on block data that serves as chance",
}


@dataclass(frozen=True)
class Structure:
    features: dict[str, float]
    # Offsets, for those of FINDINGS that hold.
    findings: dict[str, list[int]]


def _sources_of_places(writes: Iterable[Write]) -> Callable[[int], int]:
    """A function from a taint to the sources of whatever was stored in the places that it was read from."""
    held: defaultdict[int, int] = defaultdict(int)
    for write in writes:
        held[write.place] |= write.value

    def stored(taint: int) -> int:
        found = 0
        # Money is seldom moved through more places than this.
        for _ in range(3):
            for place, value in held.items():
                if place & (taint | found):
                    found |= value
        return found & SOURCES

    return cache(stored)


def structure_of(functions: Sequence[FunctionFacts]) -> Structure:
    open_writes = [(facts, write) for facts in functions for write in facts.writes if not write.guarded]
    deposit_writes = [write for facts, write in open_writes if facts.uses_deposit]
    from_anyone = _sources_of_places(write for _, write in open_writes)
    from_depositors = _sources_of_places(deposit_writes)
    payouts = [
        Payout(call, facts, from_depositors(call.payee), call.amount | from_anyone(call.amount))
        for facts in functions
        for call in facts.payments
    ]
    offsets = {name: {p.call.offset for p in payouts if test(p)} for name, test in _PAYOUT_TESTS.items()}
    offsets |= {name: {w.offset for w in deposit_writes if test(w)} for name, test in _WRITE_TESTS.items()}
    # Whether, not how often: an optimiser inlines some payments and merges others.
    features = {name: float(bool(found)) for name, found in offsets.items()}
    features |= {name: float(sum(bool(test(f)) for f in functions)) for name, test in _FUNCTION_TESTS.items()}
    entries = [(facts, write) for facts, write in open_writes if facts.takes_coin or facts.pulls_tokens]
    exits = [f for f in functions if (f.payments or f.sends_tokens) and not (f.uses_deposit or f.pulls_tokens)]
    features |= {name: float(any(test(*entry) for entry in entries)) for name, test in _ENTRY_TESTS.items()}
    features |= {name: float(any(map(test, exits))) for name, test in _EXIT_TESTS.items()}
    features["issues_a_token"] = float(features["token_functions"] >= 3)
    return Structure(features, {name: sorted(offsets[name])[:_MAX_OFFSETS] for name in FINDINGS if offsets[name]})
