"""Looks for the way of investing that shows most, and checks what it shows with control runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice, product

from fourtell_ponzi.evm.sandbox import ETHER, OWNER, Allowance, OutOfAllowance, Sandbox, State
from fourtell_ponzi.flow.facts import CALLER, INPUT, INPUT_SIZE, ITEM, TIME, Facts, Use
from fourtell_ponzi.simulation.calls import INVESTORS, OUTSIDER, Arguments
from fourtell_ponzi.simulation.campaign import LARGEST_DEPOSIT, Campaign, Naming, Plan
from fourtell_ponzi.simulation.ledger import OUTSIDER_PARTY, Ledger, Pattern, Step
from fourtell_ponzi.simulation.seeding import DAY, Seeding, Seeds, as_storage

_MAX_ENTRIES, _MAX_SEEDINGS, _MAX_OPENERS, _MAX_AMOUNTS = 5, 24, 3, 7
_USUAL_AMOUNTS = (ETHER, ETHER // 10, ETHER // 100)
_SLOW_PRECOMPILES, _ALLOWANCE_WITH_PRECOMPILES = {1, *range(5, 11)}, 10_000_000
_OTHER_DRAWS = 3
_PASSED_ON_WHOLE = 0.8


@dataclass(frozen=True)
class Prediction:
    pattern: Pattern = Pattern.NO_DEPOSIT
    ledger: Ledger = field(default_factory=Ledger)
    # `empty`, `seeded`, or the origin of the real state.
    storage: str = "empty"
    by_chance: bool = False
    by_referral: bool = False
    # Whether a rate of payout was guessed, so that a gain may be the guess's doing.
    guessed_rate: bool = False
    cut_short: bool = False

    @property
    def strength(self) -> tuple[float, ...]:
        return self.pattern, not self.guessed_rate, *self.ledger.strength[1:]


def simulate(code: bytes, functions: Sequence[Facts], state: State | None, allowance: Allowance) -> Prediction:
    """With real `state`, nothing is guessed."""
    best = Prediction()
    try:
        for outcome in Search(code, functions, state, allowance).outcomes():
            best = max(best, outcome, key=lambda one: one.strength)
            if best.pattern == Pattern.PONZI:
                break
    except OutOfAllowance:
        return replace(best, cut_short=True)
    return best


class Search:
    def __init__(self, code: bytes, functions: Sequence[Facts], state: State | None, allowance: Allowance) -> None:
        self._functions = functions
        # Gas buys several times as much work in the cryptographic precompiles as anywhere else.
        if any(
            call.target[0] in _SLOW_PRECOMPILES
            for facts in functions
            if facts.uses_deposit or facts.payments
            for call in facts.calls
        ):
            allowance.gas = min(allowance.gas, _ALLOWANCE_WITH_PRECOMPILES)
        self._state = state
        self._seeding = Seeding(functions)
        self._sandbox = Sandbox(code, allowance, state)
        accounts = (
            self._sandbox.load(slot) >> shift & 2**160 - 1 for slot, shift in self._seeding.used_as(Use.ACCOUNT)
        )
        taken = (int(self._sandbox.address, 16), OUTSIDER, *INVESTORS)
        owner = next((account for account in accounts if account > 2**128 and account not in taken), OWNER)
        self._campaign = Campaign(self._sandbox, functions, self._seeding.prices, owner)

    def outcomes(self) -> Iterator[Prediction]:
        for entry in self._entries():
            yield from self._outcomes_of(entry)

    def slots_wanted(self) -> set[int]:
        """What the first investor's calls touch, which is what must be fetched before a run on real state."""
        slots: set[int] = set()
        with suppress(OutOfAllowance):
            for entry in self._entries():
                if plan := self._way_in(entry)[0]:
                    with self._sandbox.trial():
                        self._campaign.join_first(plan)
                        slots |= self._sandbox.slots_touched()
        return slots

    def _entries(self) -> list[Facts]:
        def promise(facts: Facts) -> tuple[bool, ...]:
            enrols = any((write.value | write.key) & CALLER and not write.guarded for write in facts.writes)
            return facts.uses_deposit and enrols, facts.uses_deposit, bool(facts.payments)

        # Compilers before 0.4 let every function take ether.
        entries = [facts for facts in self._functions if facts.uses_deposit or not facts.function.selector]
        return sorted(entries, key=promise, reverse=True)[:_MAX_ENTRIES]

    def _outcomes_of(self, entry: Facts) -> Iterator[Prediction]:
        attempts: list[Seeds] = [{}] if self._state else list(islice(self._seeding.attempts(entry), _MAX_SEEDINGS))
        if not entry.uses_deposit:
            del attempts[1:]
        yield from self._first_that_admits(entry, [(seeds, None) for seeds in attempts])
        # The owner may have to open the contract, and may set more than a flag in doing so.
        openers = [
            facts
            for facts in self._functions
            if not facts.uses_deposit and any(write.slot in entry.slots_read for write in facts.writes)
        ]
        openers.sort(key=lambda facts: (len(facts.function.arguments), bool(facts.payments)))
        if entry.uses_deposit:
            yield from self._first_that_admits(entry, list(product(attempts[:1], openers[:_MAX_OPENERS])))

    def _first_that_admits(self, entry: Facts, setups: Sequence[tuple[Seeds, Facts | None]]) -> Iterator[Prediction]:
        for seeds, opener in setups:
            with self._sandbox.trial():
                plan, passive = self._way_in(entry) if self._prepare(seeds, opener) else (None, None)
            if passive:
                step = Step(0, entry.function.name, 0, passive.amount, {}, joining=True)
                yield Prediction(Pattern.NO_PAYOUT, Ledger((step,)), self._storage_name(seeds))
            if plan:
                for rates in (seeds, *(self._seeding.other_rates(seeds, entry) if seeds and not opener else ())):
                    with self._sandbox.trial():
                        self._prepare(rates, opener)
                        yield from self._runs(entry, plan, rates)
                return

    def _prepare(self, seeds: Seeds, opener: Facts | None) -> bool:
        self._sandbox.store(as_storage(seeds))
        self._campaign.set_clock(0)
        return opener is None or self._campaign.call_as_owner(opener.function)

    def _storage_name(self, seeds: Seeds) -> str:
        return self._state.origin if self._state else "seeded" if any(seeds.values()) else "empty"

    def _way_in(self, entry: Facts) -> tuple[Plan | None, Plan | None]:
        """A deposit that is acted on; or else one that is merely kept."""
        function, owner = entry.function, self._campaign.owner
        # Nearest to one ether first: a tiny amount is usually a command, and a huge one a cap.
        stated = sorted(amount for amount in entry.amounts if 10**9 <= amount <= LARGEST_DEPOSIT)
        stated.sort(key=lambda amount: max(amount / ETHER, ETHER / amount))
        beyond = [amount * 3 // 2 for amount in stated[:1]]
        amounts = [
            _USUAL_AMOUNTS[0],
            *stated[:2],
            *self._campaign.prices()[:2],
            *_USUAL_AMOUNTS[1:],
            *beyond,
            *stated[2:],
        ]
        takes_account, takes_number = "address" in function.arguments, set(function.arguments) - {"address"}
        choices = [
            Arguments(account, number)
            for account in ((owner, 0) if takes_account else (0,))
            for number in ((1, 0, -1) if takes_number else (0,))
        ]
        passive = None
        for amount in list(dict.fromkeys(amounts))[:_MAX_AMOUNTS]:
            for arguments in choices[:4]:
                kept, acted_on = self._campaign.try_joining(plan := Plan(function, amount, arguments))
                if acted_on:
                    return plan, None
                passive = passive or (plan if kept else None)
        return None, passive

    def _runs(self, entry: Facts, plan: Plan, seeds: Seeds) -> Iterator[Prediction]:
        base = Prediction(storage=self._storage_name(seeds), guessed_rate=self._seeding.guesses_a_rate(seeds))
        yield self._judged(plan, base)
        if entry.payments and entry.conditions & TIME:
            yield self._judged(replace(plan, pause=8 * DAY), base)
        reads_input = entry.conditions & INPUT_SIZE and any(write.value & INPUT for write in entry.writes)
        names_payee = any(payment.target[1] & (INPUT | ITEM) for payment in entry.payments)
        if entry.function.arguments or (not entry.function.selector and (reads_input or names_payee)):
            named = replace(plan, naming=Naming.EARLIER_INVESTOR)
            yield self._judged(named, replace(base, by_referral=True))

    def _judged(self, plan: Plan, base: Prediction) -> Prediction:
        ledger = self._campaign.run(plan)
        outcome = replace(base, pattern=ledger.pattern, ledger=ledger)
        if ledger.pattern < Pattern.LOTTERY:
            return outcome
        if plan.naming == Naming.EARLIER_INVESTOR:
            control = self._campaign.run(replace(plan, naming=Naming.OUTSIDER))
            # Without a gain, a commission that a stranger earns as well is an affiliate's.
            enough = _PASSED_ON_WHOLE if ledger.winners else ledger.share_of(*ledger.members)
            if control.share_of(OUTSIDER_PARTY) >= enough:
                return replace(outcome, pattern=Pattern.DIRECTED)
        if any(facts.draws_lots for facts in self._functions):
            for luck in range(1, _OTHER_DRAWS + 1):
                other = self._campaign.run(replace(plan, luck=luck))
                if other.winners != ledger.winners:
                    return replace(outcome, pattern=Pattern.LOTTERY, by_chance=True)
        return outcome
