"""One contract in an embedded EVM that reaches nothing outside it, and runs on a fixed allowance of gas."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import pyrevm

from fourtell_ponzi.evm.hashing import keccak256
from fourtell_ponzi.evm.opcodes import opcodes_of

ETHER = 10**18
OWNER = int("0a" * 20, 16)
# Later than any start date in deployed code, and fixed so that answers repeat.
START_TIME, START_BLOCK = 1_900_000_000, 30_000_000

_ALLOWANCE = 50_000_000
# A call that hits INVALID burns its whole limit, and hides how much work it did. So each call is tried with
# little gas first, and pays for the limit that it needed.
_GAS_LIMITS = (30_000, 250_000, 1_200_000)
_CALL_CHARGE = 4_000
_MAX_ENDLESS_CALLS = 4
_DEPLOY_GAS = 30_000_000
_SECONDS_A_BLOCK = 12
# GAS, other than to pass it on to a call.
_WATCHES_GAS = re.compile(rb"\x5a(?!\x03?[\xf1\xf2\xf4\xfa])")
_STORAGE_IN_JOURNAL = re.compile(r"(\d+): StorageSlot \{ previous_or_original_value: \d+, present_value: (\d+)")


class OutOfAllowance(Exception):
    """The simulation has done all the work that it may."""


@dataclass
class Allowance:
    gas: int = _ALLOWANCE


@dataclass(frozen=True)
class State:
    """Real storage, and the moment that it is from."""

    origin: str
    storage: Mapping[int, int] = field(default_factory=dict)
    balance: int = 0
    time: int = START_TIME
    block: int = START_BLOCK


def hex_address(account: int) -> str:
    return f"0x{account:040x}"


def _block(time: int, number: int) -> pyrevm.BlockEnv:
    return pyrevm.BlockEnv(number=number, timestamp=time, prevrandao=keccak256(time.to_bytes(32)), excess_blob_gas=0)


def new_evm() -> pyrevm.EVM:
    config = pyrevm.CfgEnv(limit_contract_code_size=2**17)
    return pyrevm.EVM(env=pyrevm.Env(cfg=config, block=_block(START_TIME, START_BLOCK)), spec_id="CANCUN")


def storage_in(evm: pyrevm.EVM, address: str) -> dict[int, int]:
    """Every slot that successful calls have touched. The binding shows them only in its debugging text."""
    decision_log = evm.journal_str
    start = decision_log.index(f"{address.lower()}: Account")
    slots = _STORAGE_IN_JOURNAL.findall(decision_log, start, decision_log.index("status: AccountStatus", start))
    return {int(slot): int(value) for slot, value in slots}


class Sandbox:
    def __init__(self, code: bytes, allowance: Allowance, state: State | None = None) -> None:
        self._evm = evm = new_evm()
        self._allowance = allowance
        self._state = state or State("empty")
        self._limits = _GAS_LIMITS[-1:] if _WATCHES_GAS.search(opcodes_of(code)) else _GAS_LIMITS
        self._endless: Counter[bytes] = Counter()
        # Deployed code is analysed once, and inserted code at every call. 0xEF may not be deployed, and halts.
        loader = b"\x62" + len(code).to_bytes(3) + bytes.fromhex("80600c5f395ff300")
        self.address = evm.deploy(hex_address(OWNER), loader + re.sub(rb"\A\xef", b"\xfe", code), 0, _DEPLOY_GAS)
        self.balance_of = evm.get_balance
        self.fund = evm.set_balance
        self.store(self._state.storage)
        self.fund(self.address, self._state.balance)

    def store(self, storage: Mapping[int, int]) -> None:
        for slot, value in storage.items():
            self._evm.insert_account_storage(self.address, slot, value)

    def load(self, slot: int) -> int:
        return self._evm.storage(self.address, slot)

    def slots_touched(self) -> set[int]:
        return set(storage_in(self._evm, self.address))

    def set_clock(self, seconds: int) -> None:
        """Seconds from the start. Every value gives other block hashes and other randomness."""
        self._evm.set_block_env(_block(self._state.time + seconds, self._state.block + seconds // _SECONDS_A_BLOCK))

    @contextmanager
    def trial(self) -> Iterator[None]:
        """Whatever happens inside is undone."""
        checkpoint = self._evm.snapshot()
        try:
            yield
        finally:
            self._evm.revert(checkpoint)

    def call(self, caller: str, data: bytes, value: int = 0) -> int | None:
        """The gas that the code used, or None if the call failed."""
        if self._endless[data[:4]] >= _MAX_ENDLESS_CALLS:
            return None
        entry_fee = 21_000 + 16 * len(data) - 12 * data.count(0)
        for limit in self._limits:
            if self._allowance.gas <= 0:
                raise OutOfAllowance
            try:
                self._evm.message_call(caller, self.address, data, value, entry_fee + limit)
            except RuntimeError:
                succeeded = False
            else:
                succeeded = True
            self._evm.reset_transient_storage()
            if (result := self._evm.result) is None:
                # The caller cannot afford the value.
                self._allowance.gas -= _CALL_CHARGE
                return None
            used = result.gas_used - entry_fee
            self._allowance.gas -= _CALL_CHARGE + used
            if succeeded:
                return used
            # A call to another contract that runs out of gas shows as a revert.
            if not (result.reason == "OutOfGas(Basic)" if result.is_halt else used > 0.9 * limit):
                return None
        self._endless[data[:4]] += 1
        return None
