"""Reads code as people paste it: hex, or an opcode listing from an explorer, a compiler or a data set."""

import re
from dataclasses import dataclass
from itertools import pairwise

from fourtell.errors import InvalidInput
from fourtell_ponzi.evm.opcodes import BY_NAME, INVALID, JUMP, JUMPDEST, JUMPI, decode, operand_width

# Ethereum takes creation code of up to 49,152 bytes (EIP-3860); some chains take more.
MAX_CODE_BYTES = 65_536

_SPELLINGS = BY_NAME | {
    "SHA3": BY_NAME["KECCAK256"],
    "KECCAK": BY_NAME["KECCAK256"],
    "DIFFICULTY": BY_NAME["PREVRANDAO"],
    "SUICIDE": BY_NAME["SELFDESTRUCT"],
    "SLOTNUM": 0x4B,
    "DUPN": 0xE6,
    "SWAPN": 0xE7,
    "EXCHANGE": 0xE8,
    "GETPC": BY_NAME["PC"],
    # From data sets that count every width as one instruction.
    "PUSH": BY_NAME["PUSH1"],
    "DUP": BY_NAME["DUP1"],
    "SWAP": BY_NAME["SWAP1"],
    "LOG": BY_NAME["LOG1"],
}
# Names that disassemblers give to bytes that never became instructions. They turn up in trailers.
_NEVER_ADOPTED = (
    "ASSERT_FAIL UNKNOWN MISSING JUMPTO JUMPIF JUMPV JUMPSUB JUMPSUBV BEGINSUB BEGINDATA RETURNSUB PUTLOCAL "
    "GETLOCAL SLOADBYTES SSTOREBYTES SSIZE TXEXECGAS CALLBLACKBOX DATALOAD DATALOADN DATASIZE DATACOPY RJUMP "
    "RJUMPI RJUMPV CALLF RETF JUMPF EOFCREATE RETURNCONTRACT RETURNDATALOAD EXTCALL EXTDELEGATECALL EXTSTATICCALL"
)
_SPELLINGS |= dict.fromkeys(_NEVER_ADOPTED.split(), INVALID)
_TRAILER_KEYS = (b"ipfs".hex().upper(), b"bzzr".hex().upper())
_UNNAMED_BYTE = re.compile(
    r"'([0-9A-F]{1,2})' ?\(UNKNOWN OPCODE\)|(?:MISSING )?OPCODE 0X([0-9A-F]{1,2})\b(?: NOT DEFINED)?"
    r"|\b(?:UNKNOWN|INVALID)_(?:0X)?([0-9A-F]{1,2})\b"
)
_BRACKETED_OFFSET = re.compile(r"\[\d{1,6}\]")
# `0000c:`, or a number before a name, at the start of a line.
_LINE_OFFSET = re.compile(r"^[ \t]{0,16}(?:0X)?(?:[0-9A-F]{1,8}:|\d[0-9A-F]{0,7}(?=[ \t]{1,16}[A-Z']))", re.M)
_SEPARATORS = re.compile(r"<BR ?/?>|=>|\\N|[,;|'\"\[\]]")
_NUMBER = re.compile(r"(?:0X)?[0-9A-F]+")
# Where a linker would put a library's address: `__$`, a hash and `$__`, or in old compilers its name, padded.
_LIBRARY_PLACEHOLDER, _UNKNOWN_LIBRARY = re.compile(r"__.{36}__"), "11" * 20
_BYTE = re.compile(r"(?:0X)?[0-9A-F]{2}")


@dataclass(frozen=True)
class Listing:
    """Opcodes whose operands were left out. They can be counted, but not run."""

    opcodes: bytes


def read_hex(text: str, field: str = "bytecode") -> bytes:
    digits = "".join(text.split())
    digits = digits[2:] if digits[:2] in ("0x", "0X") else digits
    digits = _LIBRARY_PLACEHOLDER.sub(_UNKNOWN_LIBRARY, digits)
    if stray := re.search(r"[^0-9a-fA-F]", digits):
        raise InvalidInput(f"is not hex: it has {stray[0]!r} after {stray.start()} digits", field=field)
    if len(digits) % 2:
        raise InvalidInput("has an odd number of hex digits", field=field)
    return _within_limit(bytes.fromhex(digits), field)


def read_listing(text: str) -> bytes | Listing:
    text = text.upper()
    words = _SEPARATORS.sub(" ", text).split()
    if words and all(map(_BYTE.fullmatch, words)):
        return _from_byte_values(read_hex("".join(word[-2:] for word in words), "opcodes"))
    if len(words) == 1 and words[0] not in _SPELLINGS and _NUMBER.fullmatch(words[0]):
        return read_hex(words[0], "opcodes")
    text = _BRACKETED_OFFSET.sub(" ", text).strip()
    # In a listing that does not begin with an offset, a number that begins a line is a wrapped operand.
    if _LINE_OFFSET.match(text):
        text = _LINE_OFFSET.sub(" ", text)
    text = _UNNAMED_BYTE.sub(lambda match: f" #{match[match.lastindex or 0]} ", text)
    return _assemble(_SEPARATORS.sub(" ", text).split())


def _within_limit(code: bytes, field: str) -> bytes:
    if len(code) > MAX_CODE_BYTES:
        raise InvalidInput(f"holds more than {MAX_CODE_BYTES} bytes of code", field=field)
    return code


def _from_byte_values(values: bytes) -> bytes | Listing:
    """`60 80 60 40 52` has operands and `60 60 52` has none. Only whole code has jumps that land."""
    instructions = decode(values)
    jump_targets = {offset for offset, opcode, _ in instructions if opcode == JUMPDEST}
    landed = sum(
        operand_width(pushed) > 0 and opcode in (JUMP, JUMPI) and target in jump_targets
        for (_, pushed, target), (_, opcode, _) in pairwise(instructions)
    )
    return values if landed > len(jump_targets) / 4 else Listing(values)


def _assemble(words: list[str]) -> bytes | Listing:
    if not words:
        raise InvalidInput("has no instructions", field="opcodes")
    if "PUSH1" in words:
        # Among real widths, this is old geth's name for the byte 0xb0.
        words = ["#B0" if word == "PUSH" else word for word in words]
    instructions: list[tuple[int, str | None]] = []
    for position, word in enumerate(words, 1):
        last, operand = instructions[-1] if instructions else (0, None)
        if word in _SPELLINGS:
            instructions.append((_SPELLINGS[word], None))
        elif operand_width(last) and operand is None and _NUMBER.fullmatch(word):
            instructions[-1] = (last, word.removeprefix("0X"))
        # solc writes a byte that is no instruction as its value.
        elif re.fullmatch(r"(?:#|0X)[0-9A-F]{1,2}", word):
            instructions.append((int(word.removeprefix("#"), 16), None))
        # Any byte can be in a trailer's hash, so there a name from a future fork does no harm.
        elif word.isalpha() and any(str(operand).startswith(_TRAILER_KEYS) for _, operand in instructions[-48:]):
            instructions.append((INVALID, None))
        elif word != "0X":
            raise InvalidInput(f"word {position}, {word[:24]!r}, is not an instruction", field="opcodes")
    # A trailer read as instructions often ends in a PUSH that was cut off.
    lacking = any(operand_width(opcode) and operand is None for opcode, operand in instructions[:-1])
    if lacking or "PUSH" in words:
        return Listing(_within_limit(bytes(opcode for opcode, _ in instructions), "opcodes"))
    *body, (last, operand) = instructions
    code = b"".join(_encode(*instruction) for instruction in body)
    return _within_limit(code + _encode(last, operand, may_be_cut=True), "opcodes")


def _encode(opcode: int, operand: str | None, *, may_be_cut: bool = False) -> bytes:
    digits, width = operand or "", operand_width(opcode)
    if len(digits.lstrip("0")) > 2 * width:
        raise InvalidInput(f"0x{digits[:24]} is too wide for PUSH{width}", field="opcodes")
    if may_be_cut and len(digits) % 2 == 0 and len(digits) < 2 * width:
        width = len(digits) // 2
    return bytes([opcode]) + int(digits or "0", 16).to_bytes(width)
