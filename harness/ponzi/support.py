"""The core in this process, and sample code."""

from fourtell.core import Caller, Item
from fourtell.ponzi.v1.ponzi_pb2 import ScoreRequest
from fourtell_ponzi.chain.node import Nodes
from fourtell_ponzi.core import PonziCore
from fourtell_ponzi.repository import NoRepository
from fourtell_ponzi.settings import PonziSettings

# Queues each caller for twice their deposit, and pays the queue while it can. Model-labelled.
DOUBLER = bytes.fromhex(
    "34156053575f54806001015f555f5f5260020260205f20013381553460020290600101555b60015460020260205f2001"
    "80600101548047106053576001546001016001555f5f5f5f8486545ff15050506024565b00"
)
# Adds each deposit to a total.
PIGGY_BANK = bytes.fromhex("345f54015f5500")


def solidity_trailer(digest):
    body = b"\xa2\x64ipfs\x58\x22\x12\x20" + digest + b"\x64solc\x43\x00\x08\x1e"
    return body + len(body).to_bytes(2)


def minimal_proxy(target):
    return bytes.fromhex(f"363d3d373d3d3d363d73{target[2:]}5af43d82803e903d91602b57fd5bf3")


class Scorer:
    def __init__(self, model, memory=None, chains=None, **settings):
        self.core = PonziCore(model, memory or NoRepository(), chains or Nodes(PonziSettings(**settings)))

    def all(self, *requests, namespace="default"):
        return self.core.score([Item(ScoreRequest(**request), Caller(namespace)) for request in requests])

    def __call__(self, code=None, namespace="default", **request):
        return self.all(request if code is None else request | {"bytecode": f"0x{code.hex()}"}, namespace=namespace)[0]


def substance(response):
    """A reply without its id."""
    copy = type(response)()
    copy.CopyFrom(response)
    copy.ClearField("decision_id")
    return copy
