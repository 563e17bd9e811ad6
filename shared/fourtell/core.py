"""What a service's core is given and gives back. A core imports neither grpc nor SQLAlchemy."""

from __future__ import annotations

import math
import random
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from google.protobuf.message import Message

from fourtell.errors import FourtellError, InvalidInput

if TYPE_CHECKING:
    from fourtell.inference.model import Model

Request = TypeVar("Request", bound=Message)

DEFAULT_NAMESPACE = "default"
# For the sample traffic of `fourtell demo`.
DEMO_NAMESPACE = "demo"
# Ids must differ, but are no secret, and asking the system for each would give up the interpreter's lock.
_ids = random.Random()


@dataclass(frozen=True, slots=True)
class Caller:
    """The sender of a request. The defaults are for scoring a file."""

    namespace: str = DEFAULT_NAMESPACE
    key_name: str = ""
    # Passed on when one service calls another.
    key: str = field(default="", repr=False)
    trace_id: str = ""
    # On the clock of `time.monotonic`.
    deadline: float = math.inf
    scopes: frozenset[str] = frozenset()
    # Milliseconds in each stage, filled in as the call is served.
    timings: dict[str, float] = field(default_factory=dict, compare=False)
    # The W3C trace context of the call.
    traceparent: str = ""


@dataclass(frozen=True, slots=True)
class Item(Generic[Request]):
    """A request that has passed its proto's rules."""

    request: Request
    caller: Caller


@dataclass(frozen=True, slots=True)
class DecisionRecord:
    """A decision that a core has made, ready to be stored."""

    caller: Caller
    # With no card number left in it.
    request: Message
    response: Any
    # Whatever else went into the answer, as JSON values.
    details: dict[str, Any] = field(default_factory=dict)
    # The signal's own packed form of the features that it was made with.
    snapshot: bytes | None = None


class DecisionLog(Protocol):
    def record(self, model: Model, records: Sequence[DecisionRecord]) -> None:
        """Commits all of them, or none."""


class NoDecisionLog:
    """For scoring a file, which leaves no state."""

    def record(self, model: Model, records: Sequence[DecisionRecord]) -> None:
        return


class Core(Protocol):
    """Scores batches of one signal's requests with one model."""

    model: Model

    @staticmethod
    def cost(request: Any) -> float:
        """The share of a batch that this request takes, above zero. A batch should take a quarter of a second at most.

        It is asked in the service's own process, before the request has been checked.
        """

    def score(self, items: Sequence[Item]) -> Sequence[Any | FourtellError]:
        """A committed response, or an error, for each item. Raising fails them all and stores none."""


def check_namespace(namespace: str) -> str:
    if not re.fullmatch(r"[a-z0-9_-]{1,64}", namespace):
        raise InvalidInput("a namespace is up to 64 lower-case letters, digits, hyphens and underscores")
    return namespace


def now_micros() -> int:
    return time.time_ns() // 1000


def stamp(model: Model, caller: Caller) -> dict[str, Any]:
    """The fields that every response has. Ids sort by time, which orders a batch and keeps their index compact."""
    return {
        "decision_id": f"{time.time_ns():016x}{_ids.getrandbits(64):016x}",
        "trace_id": caller.trace_id,
        "model": {"name": model.manifest.method, "version": model.bundle.version},
    }
