"""Finds the upgrades that emit no event, by reading known proxies' targets before and after a block."""

from collections.abc import Sequence
from typing import Any

from fourtell_ponzi.chain.node import Question, Rpc
from fourtell_ponzi.chain.view import call_question, number_in
from fourtell_ponzi.evm.operations import ADDRESS_MASK
from fourtell_ponzi.sightings import TargetLookup


def changed_targets(node: Rpc, block_number: int, lookups: Sequence[tuple[str, TargetLookup]]) -> list[str]:
    """The proxies, beacons and diamonds whose target this block changed. Each lookup comes with a proxy that makes it.

    A node that lacks the state of either block shows no change.
    """
    before, after = (
        node.ask([_question(proxy, lookup, number) for proxy, lookup in lookups])
        for number in (block_number - 1, block_number)
    )
    return [
        lookup.account
        for (_, lookup), old, new in zip(lookups, before, after, strict=True)
        if None not in (targets := {_target_in(old, lookup), _target_in(new, lookup)}) and len(targets) == 2
    ]


def _is_a_slot(lookup: TargetLookup) -> bool:
    return lookup.source.startswith("0x")


def _question(proxy: str, lookup: TargetLookup, block_number: int) -> Question:
    if _is_a_slot(lookup):
        return "eth_getStorageAt", [lookup.account, lookup.source, hex(block_number)]
    return call_question(block_number, int(proxy, 16), int(lookup.account, 16), lookup.source)


def _target_in(answer: Any, lookup: TargetLookup) -> int | None:
    whole = number_in(answer)
    return whole >> lookup.shift & ADDRESS_MASK if whole and _is_a_slot(lookup) else whole
