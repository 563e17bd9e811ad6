"""Code written to make the analysis slow."""


def _many_functions(count, loop):
    """Each takes ether, records it, and runs `loop` while it has gas to spare."""
    start = 5 + 11 * count + 1
    dispatcher = "".join(f"8063{0x10000000 + number * 0x3F1B5:08x}1461{start:04x}57" for number in range(count))
    return bytes.fromhex(f"5f3560e01c{dispatcher}00 5b343355 5b{loop}6127105a1161{start + 4:04x}57 5f5f5f5f34335af100")


HOSTILE = {
    "endless loop": bytes.fromhex("5b34505f56"),
    "endless constructor": bytes.fromhex("5b5f5f5f395f56"),
    "endless hashing": bytes.fromhex("5b60205f20505f56"),
    "endless storing": bytes.fromhex("5b345a555f56"),
    "calls itself": bytes.fromhex("3433555f5f5f5f34305af100"),
    "creates for ever": bytes.fromhex("5b5f5f34f0505f56"),
    "huge memory": bytes.fromhex("345f195200"),
    "growing stack": bytes.fromhex("5b345f5f56"),
    "branches everywhere": b"".join(
        bytes.fromhex(f"5b345461{7 * (block * 7919 % 9000):04x}57") for block in range(9000)
    ),
    "all landings": b"\x5b" * 65_000,
    "endless arithmetic on unknowns": _many_functions(120, "5f54600154025f540460025410506003543411505f543401600455"),
    "endless powers": _many_functions(120, "5f195f190a50"),
    "endless copying": _many_functions(120, "620100005f5f37"),
    "endless token calls": _many_functions(
        120, "6323b872dd60e01b5f5233600452306024525f546044525f5f60645f5f6001545af150"
    ),
    "many hashing functions": _many_functions(120, "60205f2050"),
    "thousands of functions": _many_functions(4000, ""),
    "many pairing checks": _many_functions(120, "60015f526002602052" + "5f196040525f5f60605f60075afa50"),
}
