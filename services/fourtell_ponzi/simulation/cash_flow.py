"""Who paid and who was paid in one run, in the asset that investors deposit.

The contract has no income but deposits, so whatever an investor gains is other investors' money.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property
from statistics import fmean

from fourtell_ponzi.evm.traced import CHANCE, EMISSION, GUESSED, MONEY, PEOPLE, TIME, taint_of
from fourtell_ponzi.simulation.execution import Execution
from fourtell_ponzi.simulation.people import ELSEWHERE, INVESTORS, OWNER, uplines
from fourtell_ponzi.simulation.world import World

# Rounding and dust are neither gain nor loss.
MARGIN, _DUST = 0.005, 10**5
NEARLY_A_REFUND = 0.85
_WHOLE_POT, _CLEARLY_EARLIER = 0.6, 0.15


class Pattern(IntEnum):
    """Ordered by how much it says. The proto's enum has the same names, and explains them."""

    NO_DEPOSIT = 1
    NO_PAYOUT = 2
    REFUND = 3
    DIRECTED = 4
    LOTTERY = 5
    REDISTRIBUTION = 6
    PONZI = 7


class Reward(Enum):
    """A payment to an investor that does not come out of deposits."""

    MINTED = auto()
    OTHER_ASSET = auto()
    # From a reserve or an emission budget that the contract accounts for.
    FUNDED = auto()


@dataclass(frozen=True)
class Step:
    """One successful transaction."""

    caller: int
    function: str
    seconds: int
    value: int
    received: dict[int, int] = field(default_factory=dict)
    joining: bool = False
    # For each payee, the taint of the amount.
    taints: dict[int, int] = field(default_factory=dict)
    rewards: frozenset[Reward] = frozenset()
    # The other investors whose records the deposit changed.
    credited: frozenset[int] = frozenset()
    # Whether it left a record of the caller.
    records_caller: bool = False
    calls_unknown_code: bool = False
    # Whether the caller also paid in another asset, as in an exchange.
    trades: bool = False
    uses_chance: bool = False
    # Whether it checked the time.
    waits: bool = False

    @property
    def accrues(self) -> bool:
        """Whether the caller was paid an amount that depends on both money and the time."""
        taint = self.taints.get(self.caller, 0)
        return bool(taint & TIME and taint & MONEY)

    @property
    def fee(self) -> int:
        """What went to the owner, and to other accounts that did not invest."""
        return self.received.get(OWNER, 0) + self.received.get(ELSEWHERE, 0)


def step_of(execution: Execution, world: World, *, joining: bool = False) -> Step:
    caller, value, chance = execution.transaction.caller, 0, execution.path.conditions
    received: dict[int, int] = {}
    taints: dict[int, int] = {}
    rewards = set()
    for asset, payer, payee, amount, payee_taint in execution.transfers:
        if not amount:
            continue
        if payee in INVESTORS and (reward := _reward(asset == world.deposit_asset, payer, amount, execution)):
            rewards.add(reward)
        elif asset == world.deposit_asset and payer != ELSEWHERE:
            value += amount if payer == caller else 0
            if payee is not None:
                received[payee] = received.get(payee, 0) + amount
                taints[payee] = taints.get(payee, 0) | taint_of(amount)
                chance |= payee_taint | taint_of(amount)
    address, key = world.addresses[caller].to_bytes(20), 1 << PEOPLE + caller
    return Step(
        caller,
        execution.transaction.function.selector,
        world.seconds,
        value,
        received,
        joining,
        taints,
        frozenset(rewards),
        credited=frozenset(_credited(execution)) - {caller} if joining else frozenset(),
        records_caller=any(
            taint_of(slot) & key or address in new.to_bytes(32) for slot, (_, new) in execution.writes.items()
        ),
        calls_unknown_code=execution.calls_unknown_code,
        trades=any(
            each.payer == caller and each.amount and each.asset != world.deposit_asset for each in execution.transfers
        ),
        uses_chance=bool(chance & CHANCE),
        waits=bool(execution.path.conditions & TIME),
    )


def _reward(in_deposit_asset: bool, payer: int | None, amount: int, execution: Execution) -> Reward | None:
    if payer == ELSEWHERE:
        return Reward.MINTED
    if not in_deposit_asset:
        return Reward.OTHER_ASSET
    return Reward.FUNDED if taint_of(amount) & EMISSION else None


def _credited(execution: Execution) -> Iterator[int]:
    """Investors with a record that grew by an amount of money."""
    deposit = sum(each.amount for each in execution.transfers if each.payer == execution.transaction.caller)
    for slot, (old, new) in execution.writes.items():
        if new > old and (taint_of(new) & 1 << execution.transaction.caller or _DUST < new - old <= deposit // 2):
            yield from (investor for investor in INVESTORS if taint_of(slot) & 1 << PEOPLE + investor)


@dataclass(frozen=True)
class CashFlow:
    steps: tuple[Step, ...] = ()
    # Whether the last investor would have gained too, by leaving first. A prize is not like that.
    anyone_gains: bool = False

    def then(self, steps: list[Step]) -> "CashFlow":
        return CashFlow((*self.steps, *steps))

    @cached_property
    def paid_in(self) -> list[int]:
        """By party. Change that comes straight back was never deposited."""
        totals = [0] * (ELSEWHERE + 1)
        for step in self.steps:
            totals[step.caller] += step.value - self._change(step)
        return totals

    @cached_property
    def paid_out(self) -> list[int]:
        totals = [0] * (ELSEWHERE + 1)
        for step in self.steps:
            for party, amount in step.received.items():
                totals[party] += amount
            totals[step.caller] -= self._change(step)
        return totals

    @staticmethod
    def _change(step: Step) -> int:
        back = step.received.get(step.caller, 0)
        return back if back < step.value else 0

    @cached_property
    def pot(self) -> int:
        return max(sum(self.paid_in), 1)

    @cached_property
    def members(self) -> list[int]:
        return [investor for investor in INVESTORS if self.paid_in[investor]]

    @cached_property
    def winners(self) -> list[int]:
        return [member for member in self.members if self.multiple(member) > 1 + MARGIN]

    @cached_property
    def losers(self) -> list[int]:
        return [member for member in self.members if self.multiple(member) < 1 - MARGIN]

    @property
    def head_start(self) -> float:
        """How much earlier the winners came than the losers, as a share of the line."""
        if not (self.winners and self.losers):
            return 0.0
        return (fmean(self.losers) - fmean(self.winners)) / len(INVESTORS)

    @cached_property
    def passed_back(self) -> list[tuple[int, int, int]]:
        """Payer, payee and amount, where a newcomer's deposit paid an earlier investor other than a refund."""
        return [
            (step.caller, payee, amount)
            for step in self.steps
            if step.joining
            for payee, amount in step.received.items()
            if payee < step.caller and not NEARLY_A_REFUND <= amount / max(self.paid_in[payee], 1) <= 1 + MARGIN
        ]

    @cached_property
    def levels(self) -> int:
        """The most of a newcomer's referrers, and of theirs, that one deposit paid or credited."""
        return max(
            (len(uplines(step.caller) & {*step.received, *step.credited}) for step in self.steps if step.joining),
            default=0,
        )

    def multiple(self, member: int) -> float:
        return self.paid_out[member] / self.paid_in[member]

    @property
    def best_multiple(self) -> float:
        return max(map(self.multiple, self.members), default=0)

    def share_of(self, *parties: int) -> float:
        return sum(self.paid_out[party] for party in parties) / self.pot

    def payout_taint(self, *parties: int) -> int:
        """The sources of all that these parties were paid."""
        taint = 0
        for step in self.steps:
            for party in parties:
                taint |= step.taints.get(party, 0)
        return taint

    @property
    def rests_on_a_guess(self) -> bool:
        return bool(self.payout_taint(*self.winners or self.members) & GUESSED)

    @cached_property
    def pattern(self) -> Pattern:
        """As far as one run can tell. Only more runs show chance, or that a payment follows a name."""
        if not any(step.records_caller for step in self.steps if step.joining):
            # A contract that does not know who paid it owes nobody anything.
            return Pattern.DIRECTED if self.passed_back else Pattern.NO_PAYOUT if self.members else Pattern.NO_DEPOSIT
        if self.winners:
            takes_all = len(self.winners) == 1 and self.share_of(*self.winners) > _WHOLE_POT
            earned = self.anyone_gains or len(self.passed_back) >= 3
            if (self.head_start >= _CLEARLY_EARLIER or not self.losers) and (earned or not takes_all):
                return Pattern.PONZI
        if len({payer for payer, _, _ in self.passed_back}) > 2:
            return Pattern.REDISTRIBUTION
        if self.winners:
            return Pattern.LOTTERY
        if self.share_of(*self.members):
            return Pattern.REFUND
        return Pattern.NO_PAYOUT if self.members else Pattern.NO_DEPOSIT

    @property
    def strength(self) -> tuple[int, int, float]:
        """Orders runs by how much of a scheme they show."""
        return self.pattern, len(self.winners), self.share_of(*self.members)
