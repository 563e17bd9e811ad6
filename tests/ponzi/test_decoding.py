from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fourtell.errors import InvalidInput
from fourtell_ponzi.counts import count_features
from fourtell_ponzi.evm.listing import MAX_CODE_BYTES, Listing, read_hex, read_listing
from fourtell_ponzi.evm.opcodes import BY_NAME, NAMES, decode, opcodes_of, operand_width
from fourtell_ponzi.evm.trailer import without_metadata
from fourtell_ponzi.sketches import sketch_of
from harness.ponzi.support import DOUBLER, solidity_trailer

digests = st.binary(min_size=32, max_size=32)


def test_a_cut_off_operand_is_one_instruction_padded_with_zeros():
    for width in range(1, 33):
        for present in range(width + 1):
            operand = b"\xff" * present
            assert decode(bytes([0x5F + width]) + operand) == (
                (0, 0x5F + width, int.from_bytes(operand.ljust(width, b"\0"))),
            )


def test_recent_forks_are_known():
    names = [NAMES[opcode] for opcode in opcodes_of(bytes.fromhex("5f5c5d5e494a1e"))]
    assert names == ["PUSH0", "TLOAD", "TSTORE", "MCOPY", "BLOBHASH", "BLOBBASEFEE", "CLZ"]


@given(st.binary(max_size=200))
def test_instructions_cover_any_bytes_exactly_once(code):
    end = 0
    for offset, opcode, _ in decode(code):
        assert (offset, opcode) == (end, code[offset])
        end += 1 + operand_width(opcode)
    assert len(code) <= end <= len(code) + 32
    assert np.isfinite(count_features(opcodes_of(code))).all()


@pytest.mark.parametrize(
    "trailer",
    [
        "a165627a7a72305820" + "5b" * 32 + "0029",
        "a265627a7a72315820" + "ff" * 32 + "64736f6c63430005100032",
        "a265627a7a72305820" + "0a" * 32 + "6c6578706572696d656e74616cf50037",
        "a164736f6c634300081e000a",
        "a165767970657283000307000b",
        "841901a28000a16576797065728300030a0013",
    ],
)
def test_each_compilers_trailer_is_removed(trailer):
    assert without_metadata(DOUBLER + bytes.fromhex(trailer)) == DOUBLER


@given(digests, digests)
def test_an_embedded_trailer_is_blanked_in_place(inner, outer):
    stripped = without_metadata(DOUBLER + solidity_trailer(inner) + DOUBLER + solidity_trailer(outer))
    assert stripped == DOUBLER + bytes(53) + DOUBLER


@pytest.mark.parametrize("ending", [b"\xff\xff", b"\x00\x20", b"\xa1\x64ipfs\x58\x55" + DOUBLER + b"\x00\x5d"])
def test_what_is_not_a_real_trailer_stays(ending):
    assert without_metadata(DOUBLER + ending) == DOUBLER + ending


SPELLINGS = {
    "etherscan": ("{name} 0x{operand}", "'{opcode:02x}'(Unknown Opcode)", "\n"),
    "etherscan's tool": ("[{offset}] {name} 0x{operand}", "[{offset}] '{opcode:02x}'(Unknown Opcode)", "<br>"),
    "solc": ("{name} 0x{short}", "0x{opcode:X}", " "),
    "geth": ("{offset:05x}: {name} 0x{operand}", "{offset:05x}: opcode {opcode:#x} not defined", "\r\n"),
    "old geth": ("{offset} {name} => {operand}", "{offset} Missing opcode {opcode:#x}", "\n"),
    "list": ("'{name} 0x{operand}'", "'UNKNOWN_0x{opcode:02x}'", ", "),
}


def listing_of(code, spelling):
    push, unknown, separator = SPELLINGS[spelling]
    plain = push.split("{name}")[0] + "{name}" + "'" * push.endswith("'")
    return separator.join(
        (unknown if opcode not in NAMES else push if operand_width(opcode) else plain).format(
            offset=offset,
            opcode=opcode,
            name=NAMES.get(opcode),
            operand=operand.to_bytes(operand_width(opcode)).hex(),
            short=f"{operand:X}",
        )
        for offset, opcode, operand in decode(code)
    )


@given(st.binary(max_size=120), st.sampled_from(list(SPELLINGS)))
def test_a_listing_gives_back_its_code(body, spelling):
    code = b"\x01" + body + bytes(33)
    assert read_listing(listing_of(code, spelling)) == code


def test_solcs_own_listing_gives_its_code(contracts):
    for contract in filter(lambda contract: contract.runtime, contracts.values()):
        program = without_metadata(contract.runtime)
        assert read_listing(contract.listing).startswith(program)


def test_old_names_and_any_case_are_read():
    assert read_listing("sha3 Suicide DIFFICULTY push1 0x0") == bytes.fromhex("20ff446000")


def test_names_of_bytes_that_are_no_instructions_do_not_spoil_a_listing():
    assert read_listing("PUSH1 0x01 STOP PUSH JUMPSUB STOP") == bytes.fromhex("600100b0fe00")
    assert read_listing("STOP LOG2 PUSH5 0x6970667358 NEWOP") == bytes.fromhex("00a2646970667358fe")


def test_a_wrapped_line_keeps_its_operand():
    assert read_listing("PUSH1\n0x60 PUSH1 0x40") == bytes.fromhex("60606040")


def test_listings_without_operands_keep_their_opcodes():
    opcodes = opcodes_of(DOUBLER)
    assert read_listing(" ".join(NAMES[opcode] for opcode in opcodes)) == Listing(opcodes)
    assert read_listing(opcodes.hex(" ")) == Listing(opcodes)
    assert read_listing(DOUBLER.hex(" ")) == DOUBLER


@pytest.mark.parametrize(
    ("read", "text", "said"),
    [
        (read_hex, "0x608", "bytecode: has an odd number"),
        (read_hex, "0x60zz", "bytecode: is not hex: it has 'z' after 2 digits"),
        (read_hex, "0x73__$abc$__", "is not hex"),
        (read_hex, "00" * (MAX_CODE_BYTES + 1), "bytecode: holds more than"),
        (read_listing, "PUSH1 0x60 MSTOR", "opcodes: word 3, 'MSTOR', is not an instruction"),
        (read_listing, "PUSH1 0x6060 STOP", "too wide for PUSH1"),
        (read_listing, " \n ", "opcodes: has no instructions"),
        (read_listing, "PUSH32 0 " * 2000, "opcodes: holds more than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_code_is_refused_by_name(read, text, said):
    with pytest.raises(InvalidInput, match=said):
        read(text)


@given(
    st.lists(st.sampled_from([*BY_NAME, "0x", "0x1", "ff", "[1]", "#", "'", "1:", "\n", "PUSH"]) | st.text(max_size=4))
)
def test_any_text_is_read_or_refused(words):
    with suppress(InvalidInput):
        assert isinstance(read_listing(" ".join(words)), bytes | Listing)


def test_sketches_estimate_likeness():
    rng = np.random.default_rng(0)
    one, other = (rng.integers(1, 11, 2000, np.uint8).tobytes() for _ in range(2))
    assert (sketch_of(one) == sketch_of(one + other[:100])).mean() > 0.85
    assert (sketch_of(one) == sketch_of(other)).mean() < 0.15
