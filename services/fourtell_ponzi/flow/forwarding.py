"""Tells a proxy by what it does, so that every variant of the standard ones is recognised."""

from typing import NamedTuple

from fourtell_ponzi.evm.hashing import keccak256
from fourtell_ponzi.flow.facts import BY_INPUT, EXTERNAL, INPUT_SIZE, ITEM, FunctionFacts, StateVariable, Value

IMPLEMENTATION_SLOT = int.from_bytes(keccak256(b"eip1967.proxy.implementation")) - 1
ADMIN_SLOT = int.from_bytes(keccak256(b"eip1967.proxy.admin")) - 1


class Forwarding(NamedTuple):
    """Where a proxy finds its target or its beacon. With neither `address` nor `slot`, that is not known."""

    address: int | None = None
    slot: int | None = None
    shift: int = 0
    via_beacon: bool = False
    # Whether it looks the target up by the call's selector, as a diamond does.
    by_selector: bool = False


def forwarding_of(fallback: FunctionFacts) -> Forwarding | None:
    """None unless the fallback runs other code on the caller's own input."""
    targets = [call.target for call in fallback.delegations if call.amount & INPUT_SIZE]
    for target in targets:
        if found := _source(target):
            return found
    for target in targets:
        if target[1] & EXTERNAL and not target[1] & ITEM:
            for call in fallback.calls:
                if found := _source(call.target):
                    return found._replace(via_beacon=True)
    return Forwarding(by_selector=any(target[1] & BY_INPUT for target in targets)) if targets else None


def _source(account: Value) -> Forwarding | None:
    constant, _, ref = account
    if constant:
        return Forwarding(address=constant % 2**160)
    return Forwarding(slot=ref.slot, shift=ref.shift) if type(ref) is StateVariable else None
