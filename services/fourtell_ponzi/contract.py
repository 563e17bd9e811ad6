"""The code that is judged, and how it is read from a request."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass

from fourtell.card_numbers import mask
from fourtell.errors import InvalidInput
from fourtell.ponzi.v1.ponzi_pb2 import ScoreRequest
from fourtell_ponzi.evm.accounts import InitialStorage
from fourtell_ponzi.evm.listing import Listing, read_hex, read_listing
from fourtell_ponzi.evm.opcodes import opcodes_of
from fourtell_ponzi.evm.trailer import without_metadata
from fourtell_ponzi.simulation.creation import deployment_of


@dataclass(frozen=True)
class Contract:
    """Runtime code without its metadata, or a listing that lacks operands."""

    code: bytes | Listing
    from_creation_code: bool = False
    # What its constructor stored.
    storage: InitialStorage | None = None
    # The rest of a diamond, whose first facet is `code`.
    other_facets: tuple[bytes, ...] = ()

    @classmethod
    def given(cls, code: bytes | Listing) -> "Contract":
        """From a caller, who may send creation code or runtime code."""
        if isinstance(code, Listing):
            return cls(code)
        if deployment := deployment_of(code):
            return cls(without_metadata(deployment.code), True, deployment.storage)
        return cls(without_metadata(code))

    @classmethod
    def of_facets(cls, codes: Iterable[bytes]) -> "Contract":
        """A diamond. It is the same contract in whatever order its facets are listed."""
        first, *others = sorted({without_metadata(code) for code in codes} - {b""}) or [b""]
        return cls(first, other_facets=tuple(others))

    @property
    def opcodes(self) -> bytes:
        if isinstance(self.code, Listing):
            return self.code.opcodes
        return b"".join(map(opcodes_of, (self.code, *self.other_facets)))

    @property
    def hash(self) -> str:
        # A prefix begins with 0xEF, as deployed code may not.
        content = b"\xeflisting" + self.code.opcodes if isinstance(self.code, Listing) else self.code
        if self.other_facets:
            content = b"\xefdiamond" + b"".join(hashlib.sha256(code).digest() for code in (content, *self.other_facets))
        return hashlib.sha256(content).hexdigest()


def contract_in(request: ScoreRequest) -> Contract | None:
    """The contract whose code the request holds, or None if it gives an address."""
    if request.address:
        return None
    # Digits are hex too, and a request is stored as it came.
    text = request.opcodes or request.bytecode
    if re.fullmatch(r"[\d\s]{13,48}", text) and mask(text) != text:
        raise InvalidInput("is a card number, not code", field=request.WhichOneof("contract") or "")
    return Contract.given(read_listing(request.opcodes) if request.opcodes else read_hex(request.bytecode))
