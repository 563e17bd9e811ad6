"""What the core needs of a store."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from fourtell.core import DecisionRecord
from fourtell.inference.model import Model
from fourtell.ponzi.v1.ponzi_pb2 import AnalystVerdict
from fourtell_ponzi.profile import Profile


class CodeKey(NamedTuple):
    namespace: str
    code_hash: str


@dataclass
class Known:
    profile: Profile | None = None
    verdict: AnalystVerdict | None = None


class Memory(Protocol):
    def recall(self, keys: Collection[CodeKey]) -> dict[CodeKey, Known]:
        """An entry for every key."""

    def record(self, model: Model, answers: Sequence[DecisionRecord], new: Mapping[CodeKey, Profile]) -> None:
        """Commit the answers and the new profiles, all or none."""


class NoMemory:
    """For scoring a file, which leaves no state."""

    def recall(self, keys: Collection[CodeKey]) -> dict[CodeKey, Known]:
        return {key: Known() for key in keys}

    def record(self, model: Model, answers: Sequence[DecisionRecord], new: Mapping[CodeKey, Profile]) -> None:
        return
