"""The simulated chain around one contract: its storage, its money, the clock, and the people who call it.

Runtime code comes without the storage that its constructor wrote. A slot that nothing has written is therefore an
unknown: it reads as zero until the simulation assumes a value for it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from enum import IntEnum
from typing import NamedTuple

from fourtell_ponzi.evm.accounts import START_BLOCK, START_TIME, InitialStorage, made_up_address
from fourtell_ponzi.evm.hashing import slot_of
from fourtell_ponzi.evm.interpreter import CallFrame, ExecutedPath
from fourtell_ponzi.evm.memory import CallData, ExecutionFailed
from fourtell_ponzi.evm.opcodes import BY_NAME, NAMES
from fourtell_ponzi.evm.operations import ADDRESS_MASK, WORD
from fourtell_ponzi.evm.program import Program
from fourtell_ponzi.evm.traced import (
    BALANCE,
    CHANCE,
    GUESSED,
    KEYS,
    PEOPLE,
    TIME,
    Traced,
    Unknown,
    UnknownKind,
    derived,
    taint_of,
    tainted,
    traced_unknown,
)
from fourtell_ponzi.simulation import outside
from fourtell_ponzi.simulation.calls import VALUE, SimulatedCall
from fourtell_ponzi.simulation.execution import Execution, OutOfSteps, StepBudget, Transfer
from fourtell_ponzi.simulation.people import ADDRESSES, CONTRACT, ELSEWHERE, OUTSIDER, OWNER

DAY = 86_400
# An asset is a token's address, or this for the chain's own coin.
COIN = -1
CLOCK = Unknown(UnknownKind.CLOCK)
# The keys of everyone whose records start empty. The owner's may have been written by the constructor.
NEWCOMERS_KEYS = KEYS & ~(1 << PEOPLE + OWNER)

_STEPS_A_TRANSACTION, _STEPS_TO_BEGIN = 60_000, 150
_SECONDS_A_BLOCK, _MAX_DEPTH, _CODE_SIZE = 12, 4, 5000
_LAST_VARIABLE, _MAX_BLANK_READS, _MAX_PACKING_TERMS = 2**32, 60, 32
# What the contract holds of any asset that investors do not deposit, as if its owner had funded it.
_FUNDING = 10**33
_AND, _OR = BY_NAME["AND"], BY_NAME["OR"]


class Basis(IntEnum):
    """Why an unknown has its value. A firmer basis is less readily changed."""

    BLANK = 0
    # It lets a condition pass.
    BOUNDED = 1
    # It suits the way that the code uses it.
    GUESSED = 2
    # A condition demands exactly this.
    EXACT = 3
    # The contract's own initialiser wrote it.
    STATED = 4


class Assumption(NamedTuple):
    value: int = 0
    basis: Basis = Basis.BLANK
    # Set for a rate, which can then be followed into payouts.
    rate_bit: int = 0
    # The part of `value` that is the rate, where other variables share its slot.
    rate: int = 0


class _PartlyWritten(NamedTuple):
    """A slot of packed variables, of which only some have been written."""

    unknown_bits: int
    value: int


class Snapshot(NamedTuple):
    written: dict[int, int | _PartlyWritten]
    held: dict[int, int]
    assumptions: dict[Unknown, Assumption]
    seconds: int


class World:
    address = CONTRACT

    def __init__(self, programs: Sequence[Program], budget: StepBudget, storage: InitialStorage | None = None) -> None:
        self._programs = programs
        # The facet that ran last.
        self.program = programs[0]
        self.budget = budget
        self.storage = storage
        self.addresses = list(ADDRESSES)
        self._parties = {address: party for party, address in enumerate(ADDRESSES)}
        # Replaced, never changed in place, so that a snapshot need not copy them.
        self.assumptions: dict[Unknown, Assumption] = {}
        self.written: dict[int, int | _PartlyWritten] = {}
        self._held = {COIN: storage.balance if storage else 0}
        # Since the start.
        self.seconds = 0
        # None until it is known what investors deposit.
        self.deposit_asset: int | None = COIN
        self.decimals = 18
        # While true, the start time is an unknown too, so that a sale that has closed can be entered.
        self.clock_is_open = False
        # Slots that were read and that `storage` lacks.
        self.missing: dict[int, None] = {}
        # The variables that investors' own calls change, as opposed to settings.
        self.live_slots: set[int] = set()
        self._depth = 0
        self._blank_reads: Counter[int] = Counter()
        self.execution: Execution

    def make_owner(self, address: int) -> None:
        if address not in self._parties and address != CONTRACT:
            del self._parties[self.addresses[OWNER]]
            self.addresses[OWNER], self._parties[address] = address, OWNER

    def party_at(self, account: int) -> int | None:
        """None for the contract itself."""
        account &= ADDRESS_MASK
        return None if account == CONTRACT else self._parties.get(account, ELSEWHERE)

    def snapshot(self) -> Snapshot:
        return Snapshot(self.written, self._held, self.assumptions, self.seconds)

    def restore(self, snapshot: Snapshot) -> None:
        self.written, self._held, self.assumptions, self.seconds = snapshot

    @contextmanager
    def trial(self, *, keep_assumptions: bool = False) -> Iterator[None]:
        """Whatever happens inside is undone."""
        snapshot = self.snapshot()
        try:
            yield
        finally:
            self.restore(snapshot._replace(assumptions=self.assumptions) if keep_assumptions else snapshot)

    def assume(self, unknown: Unknown, assumption: Assumption) -> None:
        self.assumptions = self.assumptions | {unknown: assumption}

    def assumed(self, unknown: Unknown) -> Assumption:
        return self.assumptions.get(unknown) or Assumption()

    def open_writes(self) -> None:
        """Turns what has been written into assumptions, so that the solver may still undo an owner's call."""
        for slot in self.written:
            value = self.load(slot)
            is_flag = value <= 1 or taint_of(value) & GUESSED
            basis = Basis.BOUNDED if is_flag else Basis.STATED
            self.assume(Unknown(UnknownKind.SLOT, int(slot)), Assumption(int(value), basis))
        self.written = {}

    def execute(self, transaction: SimulatedCall, steps: int = _STEPS_A_TRANSACTION) -> Execution:
        """Runs a transaction, and keeps its effects if it succeeds."""
        if self.budget.steps <= 0:
            raise OutOfSteps
        before = self.snapshot()
        self.written, self._held = self.written.copy(), self._held.copy()
        self.execution = execution = Execution(transaction, ExecutedPath(steps))
        self.program = self._programs[transaction.function.facet]
        self._blank_reads.clear()
        value = transaction.term(VALUE)
        if value:
            self.move(Transfer(COIN, transaction.caller, None, value))
        frame = CallFrame(
            self.program, self, execution.path, self.addresses[transaction.caller], value, transaction.data()
        )
        if (output := frame.run()) is not None:
            execution.succeeded, execution.output = True, output.raw
        self.budget.steps -= _STEPS_TO_BEGIN + steps - execution.path.steps_left + len(self.written) // 16
        if execution.succeeded:
            self._settle_writes(execution)
        else:
            self.restore(before)
        return execution

    def _settle_writes(self, execution: Execution) -> None:
        """Makes what was written known. In a slot of packed variables, the others stay unknown."""
        for slot, (_, new) in execution.writes.items():
            if slot <= _LAST_VARIABLE and (kept := _bits_kept(new, slot)):
                self.written[slot] = _PartlyWritten(kept, tainted(new & ~kept, taint_of(new) & ~GUESSED))
            else:
                self.written[slot] = tainted(new, taint_of(new))

    def move(self, transfer: Transfer) -> bool:
        """Makes a transfer, unless the contract cannot afford it."""
        asset, amount = transfer.asset, transfer.amount
        if transfer.payer is None and amount > (held := self._holding(asset)):
            # A payout at a guessed rate may be far too large. What matters is that it would take all there is.
            if not taint_of(amount) & GUESSED:
                return False
            amount = tainted(held // 4 if transfer.payee in (OWNER, ELSEWHERE) else held, taint_of(amount))
            transfer = transfer._replace(amount=amount)
        change = amount * ((transfer.payee is None) - (transfer.payer is None))
        self._held[asset] = self._held.get(asset, 0) + change
        self.execution.transfers.append(transfer)
        return True

    def _holding(self, asset: int) -> int:
        return self._held.get(asset, 0) + (0 if asset == self.deposit_asset else _FUNDING)

    def holding(self, asset: int) -> int:
        """The contract's balance of an asset."""
        return tainted(min(self._holding(asset), 2**200), BALANCE)

    def read(self, unknown: Unknown, default: int = 0, taint: int = 0) -> Traced:
        if assumption := self.assumptions.get(unknown):
            taint |= assumption.rate_bit | (GUESSED if assumption.basis < Basis.STATED else 0)
            return traced_unknown(min(assumption.value, WORD), unknown, taint)
        return traced_unknown(default, unknown, taint)

    def now(self) -> int:
        start = self.assumed(CLOCK).value or (self.storage.time if self.storage else START_TIME)
        time = start + self.seconds
        return traced_unknown(time, CLOCK, TIME) if self.clock_is_open else tainted(time, TIME)

    # The interpreter's `Environment`.

    def load(self, slot: int) -> int:
        key_taint, value = taint_of(slot), self.written.get(slot)
        if isinstance(value, _PartlyWritten):
            whole = self.read(Unknown(UnknownKind.SLOT, int(slot)))
            rest = derived(whole & value.unknown_bits, _AND, whole, value.unknown_bits)
            return derived(rest | value.value, _OR, rest, value.value)
        if value is None and self.storage and not key_taint & NEWCOMERS_KEYS:
            if (value := self.storage.slots.get(slot)) is None and not self.storage.complete:
                self.missing[int(slot)] = None
            elif not value:
                # The first member may be someone other than the account that the simulation took for them.
                value = None if key_taint & KEYS and self.storage.slots else 0
        if value is not None:
            return tainted(value, taint_of(value) | CHANCE) if key_taint & CHANCE else value
        if key_taint & (TIME | CHANCE | 1 << PEOPLE + OUTSIDER):
            return 0
        unknown = Unknown(UnknownKind.SLOT, int(slot))
        if slot > _LAST_VARIABLE and unknown not in self.assumptions:
            # A search up a tree of referrers never ends in a table that is empty.
            self._blank_reads[slot] += 1
            if self._blank_reads[slot] > _MAX_BLANK_READS:
                raise ExecutionFailed
        if key_taint & KEYS:
            self.execution.records[unknown] = bool(key_taint & NEWCOMERS_KEYS)
        return self.read(unknown)

    def store(self, slot: int, value: int) -> None:
        writes = self.execution.writes
        if slot in writes:
            writes[slot] = writes[slot][0], value
        else:
            writes[slot] = self.load(slot), value
        self.written[slot] = value

    def immutable(self, offset: int) -> int:
        return self.read(Unknown(UnknownKind.IMMUTABLE, offset + (self.execution.transaction.function.facet << 20)))

    def hashed(self, digest: int, words: list[int]) -> int:
        taint = 0
        for word in words:
            taint |= taint_of(word) & (KEYS | TIME | CHANCE)
            if word in self._parties:
                taint |= 1 << PEOPLE + self._parties[word]
            elif len(words) == 2 and word is words[0] and _is_address(word):
                # Some other account's record is like the owner's: it may exist, but is no setting to guess at.
                taint |= 1 << PEOPLE + OWNER
        self.execution.keys[digest] = words
        # The time is a mapping's key where the other word is the mapping's slot, and a source of chance otherwise.
        is_entry = len(words) == 2 and (min(words) < 256 or words[1] in self.execution.keys)
        return tainted(digest, taint | CHANCE if taint & TIME and not is_entry else taint)

    def block_value(self, opcode: int) -> int:
        match NAMES[opcode]:
            case "TIMESTAMP":
                return self.now()
            case "NUMBER":
                start = self.storage.block if self.storage else START_BLOCK
                return tainted(start + self.seconds // _SECONDS_A_BLOCK, TIME)
            case "BLOCKHASH" | "PREVRANDAO":
                return tainted(slot_of(self.seconds, opcode), CHANCE)
            case "COINBASE":
                return tainted(made_up_address(-self.seconds % 2**64), CHANCE)
            case "GASLIMIT":
                return 30_000_000
        return 1

    def balance(self, account: int) -> int:
        return self.holding(COIN) if self.party_at(account) is None else 10**27

    def code_size(self, account: int) -> int:
        if self.party_at(account) not in (None, ELSEWHERE):
            self.execution.named_callees.append(account)
            return 0
        self.execution.callees.append(account)
        return self.read(Unknown(UnknownKind.ANSWER, (account & ADDRESS_MASK) << 40), _CODE_SIZE)

    def call(self, target: int, value: int, data: CallData) -> CallData | None:
        payee = self.party_at(target)
        is_payment = value or (type(value) is Traced and not data.raw)
        if is_payment and not self.move(Transfer(COIN, None, payee, value, taint_of(target))):
            return None
        if payee is None and data.raw:
            return self._call_itself(value, data)
        if payee != ELSEWHERE and len(data.raw) >= 4:
            self.execution.named_callees.append(target)
        return outside.answer(self, target, data) if payee == ELSEWHERE and data.raw else CallData()

    def delegate(self, target: int, data: CallData) -> CallData | None:
        return outside.unknown_answer(self, target, data)

    def create(self, value: int) -> int:
        if value and not self.move(Transfer(COIN, None, ELSEWHERE, value)):
            return 0
        return made_up_address(2**64 + len(self.written))

    def _call_itself(self, value: int, data: CallData) -> CallData | None:
        if self._depth == _MAX_DEPTH:
            return None
        execution = self.execution
        before = self.written.copy(), self._held.copy(), execution.writes.copy(), execution.transfers.copy()
        self._depth += 1
        output = CallFrame(self.program, self, execution.path, CONTRACT, value, data).run()
        self._depth -= 1
        if output is None:
            self.written, self._held, execution.writes, execution.transfers = before
        return output


def _is_address(word: int) -> bool:
    return 2**140 < word <= ADDRESS_MASK or (type(word) is Traced and ADDRESS_MASK in word.operands)


def _bits_kept(value: int, slot: int) -> int:
    """The bits of `value` that are still the slot's own unknown contents, having passed only through masks."""
    kept, pending = 0, [(value, WORD)]
    for place, (term, mask) in enumerate(pending):
        if place == _MAX_PACKING_TERMS:
            break
        if type(term) is not Traced:
            continue
        if term.unknown == (UnknownKind.SLOT, slot):
            kept |= mask
        elif term.opcode in (_AND, _OR):
            sides = (term.operands, term.operands[::-1])
            pending += [(one, mask & other if term.opcode == _AND else mask) for one, other in sides]
    return kept
