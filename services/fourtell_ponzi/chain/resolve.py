"""From an account or a proxy's code to the code that really runs."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fourtell.ponzi.v1.ponzi_pb2 import ProxyHop
from fourtell_ponzi.chain.view import ChainView
from fourtell_ponzi.contract import Contract
from fourtell_ponzi.evm.accounts import hex_address
from fourtell_ponzi.evm.listing import Listing
from fourtell_ponzi.evm.operations import ADDRESS_MASK
from fourtell_ponzi.evm.trailer import without_metadata
from fourtell_ponzi.flow.forwarding import ADMIN_SLOT, IMPLEMENTATION_SLOT, Forwarding
from fourtell_ponzi.profile import Profile
from fourtell_ponzi.sightings import BEACON_CALL, DIAMOND_CALL, TargetLookup

# EIP-7702: these three bytes and an address.
_DELEGATION, _DELEGATION_SIZE = b"\xef\x01\x00", 23
_MAX_HOPS, _MAX_FACETS, _MAX_DIAMOND_BYTES = 5, 64, 2**19


class CannotAssess(Exception):
    """The message is the reason, for the caller."""


@dataclass
class Resolver:
    profile_of: Callable[[Contract], Profile]
    # None if there is no node to ask.
    view: ChainView | None
    # Whose storage the code runs on. None if only code was given.
    account: int | None
    hops: list[ProxyHop] = field(default_factory=list)
    lookups: list[TargetLookup] = field(default_factory=list)

    def resolve(self, contract: Contract | None) -> tuple[Contract, Profile]:
        """Starts from `contract`, or else from the account's code."""
        contract = contract or self._contract_at(self.account or 0)
        while True:
            code = contract.code
            if not (code.opcodes if isinstance(code, Listing) else code):
                raise CannotAssess(self._nothing_there())
            if isinstance(code, bytes) and len(code) == _DELEGATION_SIZE and code.startswith(_DELEGATION):
                target = int.from_bytes(code[len(_DELEGATION) :])
                self._follow("eip-7702", target, upgrader=self.account)
            elif not (forwarding := (profile := self.profile_of(contract)).forwarding):
                if not profile.runs:
                    raise CannotAssess(
                        "this is not EVM code, or has lost its start: it fails in its first instructions"
                    )
                return contract, profile
            elif forwarding.by_selector:
                diamond = self._diamond()
                return diamond, self.profile_of(diamond)
            else:
                target = self._target(forwarding)
            contract = self._contract_at(target)

    def _nothing_there(self) -> str:
        if self.hops:
            return f"this is a proxy for {self.hops[-1].target}, which has no code"
        if self.account is None:
            return "there is no code"
        return "the account has no code: it is a wallet, or its contract is destroyed or not yet deployed"

    def _contract_at(self, account: int) -> Contract:
        if self.view is None:
            raise CannotAssess("no node is configured to read an address from (FOURTELL_PONZI_NODES)")
        return Contract(without_metadata(self.view.codes([account])[0]))

    def _on_chain(self) -> tuple[ChainView, int]:
        if self.view is None or self.account is None:
            raise CannotAssess("this is a proxy whose target is in its storage: send its address")
        return self.view, self.account

    def _target(self, forwarding: Forwarding) -> int:
        kind, address, upgrader = "fixed", forwarding.address, None
        if forwarding.slot is not None:
            view, account = self._on_chain()
            kind = "eip-1967" if forwarding.slot == IMPLEMENTATION_SLOT else "storage"
            self.lookups.append(TargetLookup(hex_address(account), hex(forwarding.slot), forwarding.shift))
            words = view.storage(account, {forwarding.slot, ADMIN_SLOT})
            address = words[forwarding.slot] >> forwarding.shift & ADDRESS_MASK
            if not forwarding.via_beacon:
                upgrader = words[ADMIN_SLOT] & ADDRESS_MASK or self._owner_of(account)
        if address is None:
            raise CannotAssess("this is a proxy whose target cannot be worked out: send the target's code")
        if not forwarding.via_beacon:
            return self._follow(kind, address, upgrader=upgrader)
        self.lookups.append(TargetLookup(hex_address(address), BEACON_CALL))
        words_returned = self._connected(address).call(self.account or 0, address, BEACON_CALL)
        if not words_returned:
            raise CannotAssess(f"this is a proxy whose beacon, {hex_address(address)}, names no code")
        return self._follow("beacon", words_returned[0] & ADDRESS_MASK, address, self._owner_of(address))

    def _diamond(self) -> Contract:
        """All the facets of an EIP-2535 diamond, which share its storage and so are judged as one contract."""
        view, account = self._on_chain()
        self.lookups.append(TargetLookup(hex_address(account), DIAMOND_CALL))
        # The words are the list's offset, its length and its items.
        facets = sorted({word & ADDRESS_MASK for word in view.call(account, account, DIAMOND_CALL)[2:]})
        if not facets:
            raise CannotAssess(
                "this is a proxy that picks its target by selector and does not list them: send each's code"
            )
        if len(facets) > _MAX_FACETS:
            raise CannotAssess(f"this is a diamond of more than {_MAX_FACETS} facets")
        owner = self._owner_of(account)
        self.hops += [_hop("eip-2535", facet, None, owner) for facet in facets]
        codes = view.codes(facets)
        if not 0 < sum(map(len, codes)) <= _MAX_DIAMOND_BYTES:
            raise CannotAssess(f"this is a diamond whose facets have no code, or more than {_MAX_DIAMOND_BYTES} bytes")
        return Contract.of_facets(codes)

    def _owner_of(self, contract: int) -> int | None:
        words = self._connected(contract).call(0, contract, "owner()", optional=True)
        return words[0] if words and words[0] <= ADDRESS_MASK else None

    def _follow(self, kind: str, target: int, beacon: int | None = None, upgrader: int | None = None) -> int:
        self.hops.append(_hop(kind, target, beacon, upgrader))
        self._connected(target)
        if len(self.hops) > _MAX_HOPS:
            raise CannotAssess(f"this leads through more than {_MAX_HOPS} proxies, or round in a circle")
        return target

    def _connected(self, target: int) -> ChainView:
        if self.view is None:
            raise CannotAssess(
                f"this is a proxy that leads to {hex_address(target)}: name a configured `chain` to follow it"
            )
        return self.view


def _hop(kind: str, target: int, beacon: int | None, upgrader: int | None) -> ProxyHop:
    return ProxyHop(
        kind=kind,
        target=hex_address(target),
        beacon=None if beacon is None else hex_address(beacon),
        upgrader=hex_address(upgrader) if upgrader else None,
    )
