"""A contract's public functions, recovered from its dispatcher."""

from dataclasses import dataclass

import evmole

_MAX_FUNCTIONS = 128


@dataclass(frozen=True)
class Function:
    # Eight hex digits; empty for the fallback.
    selector: str
    offset: int
    # ABI types, with tuples flattened.
    arguments: tuple[str, ...] = ()
    # Which of a diamond's facets it is in.
    facet: int = 0


FALLBACK = Function("", 0)


def functions_of(code: bytes, facet: int = 0) -> list[Function]:
    """The functions, in the order of their selectors, which no compiler setting changes."""
    # Finding arguments runs each function, so a dispatcher with thousands of them must not get that far.
    few = len(evmole.contract_info(code, selectors=True).functions or ()) <= _MAX_FUNCTIONS
    found = evmole.contract_info(code, selectors=True, arguments=few).functions or ()
    return [
        Function(function.selector, function.bytecode_offset, _types(function.arguments or ""), facet)
        for function in sorted(found, key=lambda function: function.selector)[:_MAX_FUNCTIONS]
    ]


def _types(signature: str) -> tuple[str, ...]:
    return tuple(filter(None, signature.replace("(", "").replace(")", "").replace("uint160", "address").split(",")))
