"""Other contracts, as the simulated contract finds them.

Any account that it treats as an ERC-20 is a working token, in which investors are rich and have approved it. Price
feeds and exchanges give plausible answers, and any other answer is an unknown.
"""

import hashlib
from collections.abc import Callable
from typing import TYPE_CHECKING

from fourtell_ponzi.evm.hashing import keccak256
from fourtell_ponzi.evm.memory import CallData
from fourtell_ponzi.evm.operations import ADDRESS_MASK
from fourtell_ponzi.evm.traced import ANSWER, Unknown, UnknownKind, taint_of, tainted
from fourtell_ponzi.simulation.execution import Transfer
from fourtell_ponzi.simulation.people import ELSEWHERE

if TYPE_CHECKING:
    from fourtell_ponzi.simulation.world import World

_ANSWER_WORDS = 10
_ECRECOVER, _SHA256, _IDENTITY = 1, 2, 4
_WALLET_UNITS = 10**7
# In the eight decimals of a price feed.
_PRICE = 2000 * 10**8
_YES = CallData.of_words([1])


def answer(world: "World", target: int, data: CallData) -> CallData | None:
    """What `target` returns, or None if it reverts."""
    if type(target) is int and target in (_ECRECOVER, _SHA256, _IDENTITY):
        # Nobody in the simulation can sign for anybody.
        return {_IDENTITY: data, _SHA256: CallData(hashlib.sha256(data.raw).digest())}.get(target, CallData(bytes(32)))
    world.execution.callees.append(target)
    if handler := _HANDLERS.get(data.raw[:4]):
        return handler(world, target & ADDRESS_MASK, data)
    world.execution.calls_unknown_code = True
    return unknown_answer(world, target, data)


def unknown_answer(world: "World", target: int, data: CallData) -> CallData:
    """Words that read as 1, which is also true, until something else is assumed."""
    call = (target & ADDRESS_MASK) << 40 | int.from_bytes(data.raw[:4]) << 8
    return CallData.of_words(
        [world.read(Unknown(UnknownKind.ANSWER, call | word), 1, ANSWER) for word in range(_ANSWER_WORDS)]
    )


def _moved(world: "World", token: int, payer: int | None, payee: int, amount: int) -> CallData | None:
    return _YES if world.move(Transfer(token, payer, world.party_at(payee), amount, taint_of(payee))) else None


def _transfer(world: "World", token: int, data: CallData) -> CallData | None:
    return _moved(world, token, None, data.argument(0), data.argument(1))


def _transfer_from(world: "World", token: int, data: CallData) -> CallData | None:
    return _moved(world, token, world.party_at(data.argument(0)), data.argument(1), data.argument(2))


def _mint(world: "World", token: int, data: CallData) -> CallData | None:
    return _moved(world, token, ELSEWHERE, data.argument(0), data.argument(1))


def _balance_of(world: "World", token: int, data: CallData) -> CallData:
    holder = world.party_at(data.argument(0))
    return CallData.of_words([world.holding(token)]) if holder is None else _wallet(world, token, data)


def _wallet(world: "World", token: int, data: CallData) -> CallData:
    return _words(_WALLET_UNITS * 10**world.decimals)


def _latest_round(world: "World", feed: int, data: CallData) -> CallData:
    now = int(world.now())
    return _words(1, _PRICE, now, now, 1)


def _quote(amount_at: int) -> Callable[["World", int, CallData], CallData]:
    """An exchange at par: a list of two amounts, both the one that was asked about."""
    return lambda world, _, data: CallData.of_words([32, 2, *[data.argument(amount_at)] * 2])


def _words(*words: int) -> CallData:
    return CallData.of_words([tainted(word, ANSWER) for word in words])


_BY_SIGNATURE: dict[str, Callable[["World", int, CallData], CallData | None]] = {
    "transfer(address,uint256)": _transfer,
    "transferFrom(address,address,uint256)": _transfer_from,
    "mint(address,uint256)": _mint,
    "balanceOf(address)": _balance_of,
    "allowance(address,address)": lambda world, token, data: (
        _words(0) if world.party_at(data.argument(0)) is None else _wallet(world, token, data)
    ),
    "totalSupply()": lambda world, *_: _words(100 * _WALLET_UNITS * 10**world.decimals),
    "decimals()": lambda world, *_: _words(world.decimals),
    "ownerOf(uint256)": lambda world, *_: _words(world.addresses[world.execution.transaction.caller]),
    "latestRoundData()": _latest_round,
    "latestAnswer()": lambda *_: _words(_PRICE),
    "getReserves()": lambda world, *_: _words(*[_WALLET_UNITS * 10**world.decimals] * 2, int(world.now())),
    "getAmountsOut(uint256,address[])": _quote(0),
    "getAmountsIn(uint256,address[])": _quote(0),
    "swapExactTokensForTokens(uint256,uint256,address[],address,uint256)": _quote(0),
    "swapExactTokensForETH(uint256,uint256,address[],address,uint256)": _quote(0),
    "swapExactETHForTokens(uint256,address[],address,uint256)": _quote(0),
}
_HANDLERS = {keccak256(signature.encode())[:4]: handler for signature, handler in _BY_SIGNATURE.items()}
