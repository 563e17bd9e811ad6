"""Account addresses, and the storage that a contract starts from."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from fourtell_ponzi.evm.hashing import keccak256

# Later than any start date in deployed code, and fixed so that answers repeat.
START_TIME, START_BLOCK = 1_900_000_000, 30_000_000


@dataclass(frozen=True)
class InitialStorage:
    """A contract's real storage and balance, and the moment that they are from."""

    # `constructor` or `chain`.
    origin: str
    slots: Mapping[int, int] = field(default_factory=dict)
    # Whether a slot that is not listed is known to be zero. A node cannot list storage.
    complete: bool = True
    balance: int = 0
    time: int = START_TIME
    block: int = START_BLOCK


def hex_address(account: int) -> str:
    return f"0x{account:040x}"


def made_up_address(seed: int) -> int:
    """An address that has nothing in common with any other, since some games of chance draw on the player's."""
    return int.from_bytes(keccak256(seed.to_bytes(40))[:20]) | 1 << 159
