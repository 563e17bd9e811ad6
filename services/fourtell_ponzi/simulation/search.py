"""Looks for the way of investing that shows most, and checks what it shows with control runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from fourtell_ponzi.evm.accounts import InitialStorage
from fourtell_ponzi.flow.facts import TIME, FunctionFacts
from fourtell_ponzi.simulation.cash_flow import MARGIN, CashFlow, Pattern, Step
from fourtell_ponzi.simulation.deposits import Naming, Plan, find_plan
from fourtell_ponzi.simulation.execution import OutOfSteps, StepBudget
from fourtell_ponzi.simulation.guesses import raise_payout, raise_rates
from fourtell_ponzi.simulation.people import OUTSIDER, PLAIN_INVESTOR
from fourtell_ponzi.simulation.preparation import initialise, new_world
from fourtell_ponzi.simulation.runs import Run, Runner
from fourtell_ponzi.simulation.world import DAY

_MAX_ENTRIES, _DRAWS = 5, 4
PASSED_ON_WHOLE, _LARGEST_COMMISSION = 0.8, 0.3


@dataclass(frozen=True)
class SimulationResult:
    """The most telling run, and what the control runs said of it."""

    pattern: Pattern = Pattern.NO_DEPOSIT
    run: Run = field(default_factory=lambda: Run(CashFlow(), CashFlow()))
    plan: Plan | None = None
    # `empty`, `seeded`, or the origin of the real storage.
    storage: str = "empty"
    by_chance: bool = False
    # The largest share of a deposit that someone who never invested was paid for being named.
    outsiders_share: float = 0
    # Whether the gain appeared only once guessed rates were raised.
    raised_rates: bool = False
    cut_short: bool = False

    @property
    def refunds_in_full(self) -> bool:
        return self.pattern == Pattern.REFUND and abs(self.run.flow.best_multiple - 1) <= MARGIN

    @property
    def strength(self) -> tuple[float, ...]:
        run = self.run
        return self.pattern, not run.flow.rests_on_a_guess, *run.flow.strength[1:], len(run.exits), len(run.flow.steps)


class Search:
    def __init__(
        self,
        codes: Sequence[bytes],
        functions: Sequence[FunctionFacts],
        storage: InitialStorage | None,
        budget: StepBudget,
    ) -> None:
        self._functions = functions
        self.world = new_world(codes, functions, storage, budget)

    def best(self) -> SimulationResult:
        best = SimulationResult()
        try:
            for result in self._results():
                best = max(best, result, key=lambda one: one.strength)
                if best.pattern == Pattern.PONZI:
                    break
        except OutOfSteps:
            return replace(best, cut_short=True)
        return replace(best, cut_short=self.world.budget.steps <= 0)

    def entries(self) -> list[tuple[FunctionFacts, bool]]:
        """Functions that may take a deposit, likeliest first, each with whether that is in tokens."""
        # Compilers before 0.4 let every function take ether.
        found = [(facts, False) for facts in self._functions if facts.takes_coin or not facts.function.selector]
        found += [(facts, True) for facts in self._functions if facts.pulls_tokens]
        return sorted(found, key=_likeness_to_a_deposit, reverse=True)[:_MAX_ENTRIES]

    def _results(self) -> Iterator[SimulationResult]:
        world, entries = self.world, self.entries()
        blank, decimals = world.snapshot(), world.decimals
        if not world.storage and any(in_tokens or facts.uses_deposit for facts, in_tokens in entries):
            initialise(world, self._functions)
        starts = [world.snapshot(), *([blank] if world.snapshot() != blank else [])]
        for facts, in_tokens in entries:
            for start in starts:
                world.restore(start)
                world.decimals = decimals
                if plan := find_plan(world, facts, self._functions, in_tokens=in_tokens):
                    yield from self._results_of(facts, plan)
                    break

    def _results_of(self, entry: FunctionFacts, plan: Plan) -> Iterator[SimulationResult]:
        if not plan.acted_on:
            flow = CashFlow((Step(0, entry.function.selector, 0, plan.amount, joining=True),))
            yield SimulationResult(Pattern.NO_PAYOUT, Run(flow, flow), plan, self._storage_name())
            return
        yield (result := self._controlled(plan))
        if plan.names_someone and result.pattern in (Pattern.DIRECTED, Pattern.LOTTERY):
            yield self._controlled(replace(plan, naming=Naming.THEMSELVES))
        if entry.payments and entry.conditions & TIME:
            yield self._controlled(replace(plan, pause=8 * DAY), result.run)
        for raise_guesses in (self._raise_rates, self._raise_accrual):
            if result.pattern != Pattern.LOTTERY and raise_guesses(result.run):
                raised = self._controlled(plan, result.run)
                if raised.pattern == Pattern.PONZI:
                    yield replace(raised, raised_rates=True)

    def _raise_rates(self, run: Run) -> bool:
        return raise_rates(self.world, run.flow.payout_taint(PLAIN_INVESTOR))

    def _raise_accrual(self, run: Run) -> bool:
        """Makes a payout that grows with time 15% of the deposit within a day, or else 150% of it."""
        return any(
            raise_payout(
                self.world, transfer.amount, run.joined.paid_in[way.step.caller] * 3 // (2 if way.days > 1 else 20)
            )
            for way in run.exits
            if way.step.accrues
            for transfer in way.execution.transfers
            if transfer.payee == way.step.caller
        )

    def _storage_name(self) -> str:
        world = self.world
        return world.storage.origin if world.storage else "seeded" if world.assumptions else "empty"

    def _controlled(self, plan: Plan, earlier: Run | None = None) -> SimulationResult:
        """Runs the plan, trying only the ways out that an `earlier` run found, if there was one."""
        known = {call.function.selector for way in earlier.exits for call in way.calls} if earlier else None
        functions = [facts for facts in self._functions if known is None or facts.function.selector in known]
        runner = Runner(self.world, functions, plan)
        run = runner.run()
        flow = run.flow
        result = SimulationResult(flow.pattern, run, plan, self._storage_name())
        if flow.pattern < Pattern.LOTTERY:
            return result
        self.world.budget.draw_on_reserve()
        with suppress(OutOfSteps):
            if plan.naming == Naming.REFERRER and any(entry.addresses for entry in plan.entries):
                commission = _outsiders_commission(runner.again(run, replace(plan, naming=Naming.OUTSIDER)))
                result = replace(result, outsiders_share=commission)
                # What a stranger earns as well is a transfer, or an affiliate's commission if it is small.
                is_affiliate = 0 < commission < _LARGEST_COMMISSION and PLAIN_INVESTOR not in flow.winners
                if (commission >= PASSED_ON_WHOLE or is_affiliate) and flow.levels < 2:
                    return replace(result, pattern=Pattern.DIRECTED)
            if _may_be_luck(flow):
                draws = (runner.again(run, replace(plan, seed=seed)).winners for seed in range(_DRAWS))
                first = next(draws)
                if any(winners != first for winners in draws):
                    return replace(result, pattern=Pattern.LOTTERY, by_chance=True)
        return result


def _likeness_to_a_deposit(entry: tuple[FunctionFacts, bool]) -> tuple[bool, ...]:
    facts, in_tokens = entry
    takes_money = in_tokens or facts.uses_deposit
    hints = (in_tokens or facts.takes_coin, facts.function.selector, facts.registers, facts.payments)
    return takes_money and facts.records_caller, takes_money, *map(bool, hints)


def _outsiders_commission(flow: CashFlow) -> float:
    """The largest share of a deposit that the outsider was paid."""
    shares = (step.received.get(OUTSIDER, 0) / (flow.paid_in[step.caller] or flow.pot) for step in flow.steps)
    return max(shares, default=0)


def _may_be_luck(flow: CashFlow) -> bool:
    """Many schemes hold a lottery on the side, which explains nothing of a return that accrues without it."""
    earned = any(step.accrues and not step.uses_chance and step.caller in flow.winners for step in flow.steps)
    return bool(flow.winners) and not earned and any(step.uses_chance for step in flow.steps)
