"""What really happened to a contract's money lately, as far as the node can tell. It informs no verdict."""

from typing import Any

from fourtell.ponzi.v1.ponzi_pb2 import Activity
from fourtell_ponzi.chain.node import Question
from fourtell_ponzi.chain.view import ChainView, number_in
from fourtell_ponzi.evm.accounts import hex_address
from fourtell_ponzi.evm.hashing import keccak256
from fourtell_ponzi.evm.operations import WORD
from fourtell_ponzi.simulation.behaviour import SimulatedTerms

# Most nodes search this many blocks at once.
_BLOCKS = 1000
_TRANSFER = f"0x{keccak256(b'Transfer(address,address,uint256)').hex()}"
_LARGEST_DECIMALS = 36


def activity_of(view: ChainView, account: int, terms: SimulatedTerms) -> Activity | None:
    """None if the contract takes a token whose address is not known."""
    first, last = max(view.head[0] - _BLOCKS + 1, 0), view.head[0]
    blocks, address = {"fromBlock": hex(first), "toBlock": hex(last)}, hex_address(account)
    questions: list[Question]
    if terms.asset == "coin":
        decimals, balances = terms.decimals, [view.balance(account)]
        questions = [("trace_filter", [blocks | {side: [address]}]) for side in ("toAddress", "fromAddress")]
    elif terms.token:
        token, topic = int(terms.token, 16), f"0x{account:064x}"
        stated = view.call(account, token, "decimals()", optional=True)
        decimals = stated[0] if stated and stated[0] <= _LARGEST_DECIMALS else terms.decimals
        balances = view.call(account, token, "balanceOf(address)", account, optional=True)
        sides = ([_TRANSFER, None, topic], [_TRANSFER, topic])
        questions = [("eth_getLogs", [blocks | {"address": terms.token, "topics": topics}]) for topics in sides]
    else:
        return None
    activity = Activity(first_block=first, balance=balances[0] / 10**decimals if balances else None)
    moved_in, moved_out = view.rpc.ask(questions, optional=True)
    if isinstance(moved_in, list) and isinstance(moved_out, list):
        deposits, payouts = ([amount for each in moved if (amount := _amount(each))] for moved in (moved_in, moved_out))
        activity.deposits, activity.deposited = len(deposits), sum(deposits) / 10**decimals
        activity.payouts, activity.paid_out = len(payouts), sum(payouts) / 10**decimals
    return activity


def _amount(entry: Any) -> int:
    """Of a token's log, or of a call's trace. A delegated call only repeats the value of the call that it is in."""
    if not isinstance(entry, dict) or entry.get("error"):
        return 0
    action = entry.get("action")
    if isinstance(action, dict):
        amount = action.get("value") if action.get("callType") != "delegatecall" else None
    else:
        amount = entry.get("data")
    # Masked, since a log that only imitates a transfer may hold any number of words.
    return (number_in(amount) or 0) & WORD
