"""What is learned about an account by scoring it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from fourtell.ponzi.v1.ponzi_pb2 import ScoreResponse

BEACON_CALL, DIAMOND_CALL = "implementation()", "facetAddresses()"


class TargetLookup(NamedTuple):
    """Where a proxy finds its target. A different answer there is an upgrade, whether or not an event says so."""

    # Whose state is read: the proxy's own, or its beacon's.
    account: str
    # A storage slot in hex, or the signature of a function to call.
    source: str
    # The target's first bit in the slot.
    shift: int = 0


@dataclass(frozen=True)
class Sighting:
    namespace: str
    chain: str
    # Addresses are in lower case.
    address: str
    # Of the block that was read, in microseconds.
    block_time: int
    response: ScoreResponse
    # Empty unless the request named it.
    deployer: str = ""
    lookups: Sequence[TargetLookup] = ()
