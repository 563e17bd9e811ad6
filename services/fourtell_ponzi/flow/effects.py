"""Instructions that touch memory, storage, the block or other accounts, on abstract values."""

from dataclasses import dataclass, field

from fourtell_ponzi.evm.hashing import slot_of
from fourtell_ponzi.evm.opcodes import BY_NAME, NAMES
from fourtell_ponzi.evm.operations import WORD
from fourtell_ponzi.flow.facts import (
    ARRAY,
    BALANCE,
    BY_CALLER,
    BY_INPUT,
    BY_ITEM,
    BY_TIME,
    BY_VARIABLE,
    CALLER,
    CHANCE,
    DEPOSIT,
    EXTERNAL,
    FIRST_PLACE_BIT,
    INPUT,
    INPUT_SIZE,
    ITEM,
    MAPPING,
    TIME,
    VARIABLE,
    Call,
    Check,
    FunctionFacts,
    Pointer,
    StateVariable,
    Value,
    Write,
)

_ORIGINS = {
    BY_NAME[name]: taint
    for taint, names in {
        CALLER: "CALLER ORIGIN",
        BALANCE: "BALANCE SELFBALANCE",
        TIME: "TIMESTAMP NUMBER",
        CHANCE: "BLOCKHASH PREVRANDAO COINBASE",
        INPUT: "CALLDATALOAD",
        INPUT_SIZE: "CALLDATASIZE",
    }.items()
    for name in names.split()
}
_KEY_KINDS = ((CALLER, BY_CALLER), (INPUT, BY_INPUT), (VARIABLE, BY_VARIABLE), (ITEM, BY_ITEM), (TIME, BY_TIME))
# By the leading bits of where their items begin.
_ARRAY_SLOTS = {slot_of(slot) >> 32: slot for slot in range(128)}
_MAX_PLACES, _MAX_WORDS = 256, 96
# Code may copy the metadata that was cut from its end.
_LONGEST_TRAILER = 128


@dataclass(slots=True)
class PathState:
    stack: list[Value] = field(default_factory=list)
    # Words at known addresses.
    memory: dict[int, Value] = field(default_factory=dict)
    # The taints of all that was put at other addresses.
    scattered: int = 0
    guarded: bool = False

    def fork(self) -> "PathState":
        return PathState(self.stack.copy(), self.memory.copy(), self.scattered, self.guarded)

    def load(self, address: int | None) -> Value:
        return self.memory.get(address) or (None, self.scattered, None)  # type: ignore[arg-type]

    def store(self, address: int | None, value: Value) -> None:
        if address is not None and (len(self.memory) < _MAX_WORDS or address in self.memory):
            self.memory[address] = value
        else:
            self.scattered |= value[1]


class Effects:
    def __init__(self, code: bytes, facts: FunctionFacts, places: dict[object, int]) -> None:
        self._code = code
        self.facts = facts
        # Shared by all functions, so that a write in one can be matched with a read in another.
        self._places = places

    def apply(self, offset: int, opcode: int, operands: list[Value], path: PathState) -> Value:
        """The result, which is ignored if the instruction has none."""
        if opcode in _ORIGINS:
            return None, _ORIGINS[opcode], None
        match NAMES[opcode], operands:
            case "MSTORE", [address, value]:
                path.store(address[0], value)
            case "MLOAD", [address]:
                return path.load(address[0])
            case "ISZERO", [(_, taint, ref)]:
                return None, taint, Check(ref.subject, not ref.truth) if type(ref) is Check else ref
            case "SLOAD", [key]:
                return self._read(key)
            case "KECCAK256", [start, size]:
                return self._hash(start[0], size[0], path)
            case "SSTORE", [key, value]:
                place, (kind, _, slot) = self._place(key)
                self.facts.writes.append(Write(offset, place, kind, slot, key[1], value[1], path.guarded))
            case "NOT", [(constant, taint, _)]:
                return None if constant is None else constant ^ WORD, taint, None
            case "CALLVALUE", _:
                return None, DEPOSIT, Check(DEPOSIT, True)
            case "CODECOPY", [start, (int(source), _, _), (32, _, _)]:
                # Long constants and Vyper's immutables are kept as data.
                path.store(start[0], (int.from_bytes(self._code[source : source + 32]), 0, None))
            case "CODECOPY", [_, (int(source), _, _), (int(size), _, _)] if source < len(self._code):
                self.facts.goes_past_the_end |= source + size > len(self._code) + _LONGEST_TRAILER
            case "CALLDATACOPY", [start, _, _]:
                path.store(start[0], (None, INPUT, None))
                path.scattered |= INPUT
            case "CALL" | "CALLCODE", [_, target, amount, _, _, output, _] if amount[0] != 0:
                self.facts.payments.append(Call(offset, target, amount[1], path.guarded))
            case "CALL" | "STATICCALL", [_, target, *_, output, _]:
                self.facts.calls.append(Call(offset, target, 0, path.guarded))
                path.store(output[0], (None, EXTERNAL, None))
                path.scattered |= EXTERNAL
            case "DELEGATECALL" | "CALLCODE", [_, target, *_, size, _, _]:
                self.facts.delegations.append(Call(offset, target, size[1], path.guarded))
            case "CREATE" | "CREATE2", _:
                self.facts.creates = True
            case "ADDMOD" | "MULMOD", [first, second, _]:
                return None, first[1] | second[1], None
        return None, 0, None

    def _hash(self, start: int | None, size: int | None, path: PathState) -> Value:
        if start is not None and size in (32, 64):
            (slot, taint, ref), key = path.load(start + size - 32), path.load(start)
            if size == 64 and slot is None and type(ref) is not Pointer and key[0] is not None:
                # Vyper puts the slot before the key.
                (slot, taint, ref), key = key, (slot, taint, ref)
            if type(ref) is Pointer:
                return None, taint | key[1], Pointer(ref.kind, ref.slot)
            if slot is not None:
                if size == 64 and key[1] & INPUT:
                    self.facts.registers.add(slot)
                if size == 32:
                    return None, 0, Pointer(ARRAY, slot)
                return None, key[1], Pointer(MAPPING, slot, None if key[0] is None else slot_of(key[0], slot))
        taint = path.scattered
        for address, value in path.memory.items():
            if start is not None and start <= address < start + (size or 256):
                taint |= value[1]
        return None, taint & ~TIME | (CHANCE if taint & TIME else 0), None

    def _place(self, key: Value) -> tuple[int, Pointer]:
        """The bit of the variable, array or mapping that `key` is in, and which that is."""
        slot, _, ref = key
        if slot is not None and slot >> 32 not in _ARRAY_SLOTS:
            where = Pointer(VARIABLE, slot, slot)
        else:
            where = ref if type(ref) is Pointer else Pointer(ARRAY, slot or -1)
            where = where._replace(slot=_ARRAY_SLOTS.get(where.slot >> 32, where.slot))
        number = self._places.setdefault(where[:2], min(len(self._places), _MAX_PLACES))
        return 1 << FIRST_PLACE_BIT + number, where

    def _read(self, key: Value) -> Value:
        place, where = self._place(key)
        if where.kind != VARIABLE:
            self.facts.tables[where] = place
        if where.entry is not None:
            self.facts.slots_read.add(where.entry)
        how = sum(how for source, how in _KEY_KINDS if key[1] & source)
        return (
            None,
            place | where.kind | how | key[1] & CHANCE,
            None if where.entry is None else StateVariable(where.entry),
        )
