"""One run: investors join, time passes, and they take every way out that can be found."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from fourtell_ponzi.evm.traced import BALANCE, DEPOSITS, GUESSED, TIME
from fourtell_ponzi.flow.facts import FunctionFacts
from fourtell_ponzi.simulation.cash_flow import MARGIN, CashFlow, Pattern
from fourtell_ponzi.simulation.deposits import Plan
from fourtell_ponzi.simulation.execution import OutOfSteps
from fourtell_ponzi.simulation.exits import DAYS_A_ROUND, THOROUGH_DAY, Exit, Exits, plain_investor
from fourtell_ponzi.simulation.people import OUTSIDER, OWNER
from fourtell_ponzi.simulation.recruitment import recruit
from fourtell_ponzi.simulation.world import DAY, World

_DAYS = (0, 1, 12, THOROUGH_DAY, 500)
_MAX_ROUNDS, _FIRST_WAIT, _SECONDS_A_DRAW = 60, 600, 1009


@dataclass(frozen=True)
class Run:
    flow: CashFlow
    # The deposits alone.
    joined: CashFlow
    exits: tuple[Exit, ...] = ()
    # How many times in a row one investor was paid again after waiting again.
    repeats: int = 0
    # What a deposit earned in its first day, as a share of it, if no guess went into that.
    daily_return: float | None = None


class Runner:
    """Runs one plan."""

    def __init__(self, world: World, functions: Sequence[FunctionFacts], plan: Plan) -> None:
        self._world = world
        self._plan = plan
        self._so_far: Run | None = None
        self._exits = Exits(world, functions, plan)

    def run(self) -> Run:
        """The run that shows most. Assumptions that were made on the way are kept."""
        world = self._world
        try:
            with world.trial(keep_assumptions=True):
                run = self._join_then_leave()
        except OutOfSteps:
            if self._so_far:
                return self._so_far
            raise
        if run.exits and run.flow.pattern < Pattern.PONZI and self._shares_out(run):
            with suppress(OutOfSteps), world.trial():
                if (interleaved := self._collect_while_others_join(run.exits)).pattern == Pattern.PONZI:
                    return replace(run, flow=interleaved)
        return run

    def again(self, run: Run, plan: Plan) -> CashFlow:
        """The same run under a changed plan, with the ways out that were found."""
        with self._world.trial():
            joined = CashFlow(tuple(recruit(self._world, plan)))
            if len(run.flow.steps) == len(run.joined.steps) or not joined.members:
                return joined
            self._world.seconds = max(
                run.flow.steps[-1].seconds + plan.seed * _SECONDS_A_DRAW, self._world.seconds + _FIRST_WAIT
            )
            return joined.then(self._exits.take(run.exits, joined, [*self._leavers(joined), OUTSIDER]))

    @staticmethod
    def _shares_out(run: Run) -> bool:
        """Whether a payout depended on other people's deposits."""
        return any(
            taint & DEPOSITS & ~(1 << payee) or way.step.caller == OWNER or len(way.step.received) > 2
            for way in run.exits
            for payee, taint in way.step.taints.items()
        )

    def _join_then_leave(self) -> Run:
        world = self._world
        best = joined = CashFlow()
        for step in recruit(world, self._plan):
            best = joined = joined.then([step])
            self._so_far = Run(joined, joined)
        if len(joined.members) < 2:
            return Run(joined, joined)
        start = world.seconds + _FIRST_WAIT
        exits: list[Exit] = []
        by_day: dict[int, CashFlow] = {}
        for days in _DAYS:
            world.seconds = start + days * DAY
            exits += self._exits.find(joined, days, exits)
            left = by_day[days] = self._after_leaving(exits, joined, self._leavers(joined)) if exits else joined
            if left.winners and left.pattern != joined.pattern and joined.pattern < Pattern.PONZI:
                last = joined.members[-1]
                if (of_last := self._after_leaving(exits, joined, [last]).multiple(last)) > 1 + MARGIN:
                    is_instant = not days and of_last >= 0.99 * min(left.multiple(left.winners[0]), 2)
                    if is_instant and not any(way.step.waits or way.step.accrues for way in exits):
                        # A gain that takes neither time nor later deposits is a wrong guess at a rate, or a bug.
                        return Run(joined, joined)
                    left = replace(left, anyone_gains=True)
            best = max(best, left, key=lambda one: (one.strength, one.share_of(OUTSIDER)))
            self._so_far = Run(best, joined, tuple(exits), daily_return=_daily_return(joined, by_day))
            if days and (joined.pattern == Pattern.PONZI or plain_investor(joined) in best.winners):
                break
        world.seconds = start
        collected, repeats = self._keep_collecting(exits, joined, until_gain=plain_investor(joined) not in best.winners)
        best = collected if collected.strength[:2] > best.strength[:2] else best
        return Run(best, joined, tuple(exits), repeats, _daily_return(joined, by_day))

    @staticmethod
    def _leavers(joined: CashFlow) -> list[int]:
        """The first four, and the last. The investor who referred nobody goes first, to be paid for time alone."""
        return list(dict.fromkeys([plain_investor(joined), *joined.members[:4], joined.members[-1]]))

    def _after_leaving(self, exits: Sequence[Exit], joined: CashFlow, parties: Sequence[int]) -> CashFlow:
        with self._world.trial():
            return joined.then(self._exits.take(exits, joined, parties))

    def _collect_while_others_join(self, exits: Sequence[Exit]) -> CashFlow:
        """A payout to all alike favours the early only if some of it comes before the late have joined."""
        flow = CashFlow()
        for step in recruit(self._world, self._plan):
            flow = flow.then([step])
            flow = flow.then(self._exits.take([way for way in exits if not way.step.value], flow, flow.members[:3]))
        return flow

    def _keep_collecting(self, exits: Sequence[Exit], joined: CashFlow, *, until_gain: bool) -> tuple[CashFlow, int]:
        """Many schemes cap each withdrawal, or stop the clock after a day or two, so one must keep coming back."""
        investor = plain_investor(joined)
        accruing = [way for way in exits if way.step.taints.get(way.step.caller, 0) & TIME]
        ways = [way for way in accruing or exits if not way.step.value and way.step.received]
        flow, rounds = joined, 0
        while ways and rounds < (_MAX_ROUNDS if until_gain else 3) and (rounds < 3 or flow.multiple(investor) < 1.1):
            self._world.seconds += DAYS_A_ROUND * DAY
            steps = self._exits.take(ways, joined, [investor])
            if not any(step.received.get(investor) for step in steps):
                break
            flow, rounds = flow.then(steps), rounds + 1
        return replace(flow, anyone_gains=rounds > 1), max(rounds - 1, 0)


def _daily_return(joined: CashFlow, by_day: dict[int, CashFlow]) -> float | None:
    investor = plain_investor(joined)
    paid = by_day[1].steps[len(joined.steps) :] if 1 in by_day else ()
    paid = tuple(step for step in paid if step.caller == investor and step.received.get(investor))
    if not any(step.accrues for step in paid) or by_day[1].payout_taint(investor) & (GUESSED | BALANCE):
        return None
    at_once, after_a_day = (by_day[days].multiple(investor) - joined.multiple(investor) for days in (0, 1))
    if at_once > 0.5:
        return max(after_a_day - at_once, 0) or None
    waited = paid[0].seconds - next(step.seconds for step in joined.steps if step.caller == investor)
    return after_a_day * DAY / waited if after_a_day < 0.9 else None
