"""What one simulated transaction did, and the budget that all of a contract's transactions share."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fourtell_ponzi.evm.interpreter import ExecutedPath
from fourtell_ponzi.evm.traced import Unknown
from fourtell_ponzi.simulation.calls import SimulatedCall


class OutOfSteps(Exception):
    """The simulation has done all the work that it may."""


@dataclass
class StepBudget:
    """The interpreter steps that are left for one contract."""

    steps: int = 2_000_000
    # Kept back for control runs, so that a finding is not lost for want of steps to check it.
    reserve: int = 600_000

    def draw_on_reserve(self) -> None:
        self.steps, self.reserve = max(self.steps, 0) + self.reserve, 0


class Transfer(NamedTuple):
    asset: int
    # Parties, or None for the contract. A minted token has no payer but ELSEWHERE.
    payer: int | None
    payee: int | None
    amount: int
    # The taint of the payee's address.
    payee_taint: int = 0


@dataclass
class Execution:
    """What one transaction did, or would have done had it succeeded."""

    transaction: SimulatedCall
    path: ExecutedPath
    succeeded: bool = False
    output: bytes = b""
    transfers: list[Transfer] = field(default_factory=list)
    # Each slot that was written, with what it held before and after.
    writes: dict[int, tuple[int, int]] = field(default_factory=dict)
    # Accounts that were treated as contracts.
    callees: list[int] = field(default_factory=list)
    # Whether it called another contract that is not a token, a price feed or an exchange.
    calls_unknown_code: bool = False
    # People who were treated as contracts, so that the argument which named them may be meant for a token.
    named_callees: list[int] = field(default_factory=list)
    # Unknown slots that are some person's own record, each with whether that person is a newcomer.
    records: dict[Unknown, bool] = field(default_factory=dict)
    # The two words that each mapping entry's slot was hashed from.
    keys: dict[int, list[int]] = field(default_factory=dict)
