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
class CodeRecord:
    """What is stored about one contract's code: its profile of the current version, and the verdict that stands."""

    profile: Profile | None = None
    verdict: AnalystVerdict | None = None


class CodeRepository(Protocol):
    def find(self, keys: Collection[CodeKey]) -> dict[CodeKey, CodeRecord]:
        """A record for every key, which is empty for code that has not been seen."""

    def record(self, model: Model, decisions: Sequence[DecisionRecord], new: Mapping[CodeKey, Profile]) -> None:
        """Commits the decisions and the new profiles, all or none."""


class NoRepository:
    """For scoring a file, which leaves no state."""

    def find(self, keys: Collection[CodeKey]) -> dict[CodeKey, CodeRecord]:
        return {key: CodeRecord() for key in keys}

    def record(self, model: Model, decisions: Sequence[DecisionRecord], new: Mapping[CodeKey, Profile]) -> None:
        return
