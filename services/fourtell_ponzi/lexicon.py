"""The names of a contract's functions and the words of its messages, where they are ones that Fourtell knows."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from fourtell_ponzi.evm.functions import Function
from fourtell_ponzi.evm.hashing import keccak256

# Hashing every name for a list of argument types takes milliseconds, so features look only at the usual lists.
_USUAL_TYPES, _USUAL_COUNT = {"address", "uint256", "uint8"}, 3
_COUNTED_KINDS = ("matrix", "yield", "miner", "hourglass", "referral", "funded")
_WORDS = {
    "referral": re.compile(rb"referr|refer[ae]|upline|sponsor|inviter|downline"),
    "matrix": re.compile(
        rb"matrix|(?:invalid|incorrect|wrong|previous) level|level already|user (?:is )?(?:not )?exist"
    ),
    "yield": re.compile(
        rb"no dividends|zero payout|reinvest|min(?:imum|\.)? (?:invest|deposit)|(?:invalid|wrong) plan"
    ),
}

LEXICON_NAMES = (*(f"{kind}_functions_named" for kind in _COUNTED_KINDS), *(f"{kind}_words" for kind in _WORDS))


@cache
def _kinds_by_name() -> dict[str, str]:
    _, *sections = re.split(r"^\[(\w+)\]$", Path(__file__).with_name("function_names.txt").read_text(), flags=re.M)
    return {name: kind for kind, names in zip(sections[::2], sections[1::2], strict=True) for name in names.split()}


@lru_cache(maxsize=128)
def _names_by_selector(arguments: tuple[str, ...]) -> dict[str, str]:
    return {keccak256(f"{name}({','.join(arguments)})".encode())[:4].hex(): name for name in _kinds_by_name()}


def signature_of(function: Function) -> str:
    """Such as `invest(address)`, or empty if the name is not a known one."""
    name = _names_by_selector(function.arguments).get(function.selector) if function.selector else None
    return f"{name}({','.join(function.arguments)})" if name else ""


def lexicon_features(code: bytes, functions: Iterable[Function]) -> dict[str, float]:
    usual = (each for each in functions if len(each.arguments) <= _USUAL_COUNT and set(each.arguments) <= _USUAL_TYPES)
    kinds = [_kinds_by_name().get(_names_by_selector(each.arguments).get(each.selector, "")) for each in usual]
    text = code.lower()
    counts = [*map(kinds.count, _COUNTED_KINDS), *(bool(words.search(text)) for words in _WORDS.values())]
    return dict(zip(LEXICON_NAMES, map(float, counts), strict=True))
