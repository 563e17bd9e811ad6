"""What the core needs of a store."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

from fourtell.core import DecisionRecord
from fourtell.inference.model import Model
from fourtell.ponzi.v1.ponzi_pb2 import AnalystVerdict

if TYPE_CHECKING:
    # `store prune` loads this module, in an image without the libraries that analyse code.
    from fourtell_ponzi.profile import Profile


class CodeKey(NamedTuple):
    namespace: str
    code_hash: str


@dataclass
class CodeRecord:
    """What is stored about one contract's code: its profile of the current version, and the verdict that stands."""

    profile: Profile | None = None
    verdict: AnalystVerdict | None = None
    # Whether the profile is yet to be stored, and whether the store's note of its last use is out of date.
    is_new: bool = False
    is_stale: bool = False


class CodeRepository(Protocol):
    def find(self, keys: Collection[CodeKey]) -> dict[CodeKey, CodeRecord]:
        """A record for every key, which is empty for code that has not been seen."""

    def nearest_verdict(self, namespace: str, profile: Profile) -> AnalystVerdict | None:
        """An analyst's verdict on a near copy, if one carries over."""

    def record(self, model: Model, decisions: Sequence[DecisionRecord], used: Mapping[CodeKey, CodeRecord]) -> None:
        """Commits the decisions and the new profiles, all or none."""


class NoRepository:
    """For scoring a file, which leaves no state."""

    def find(self, keys: Collection[CodeKey]) -> dict[CodeKey, CodeRecord]:
        return {key: CodeRecord() for key in keys}

    def nearest_verdict(self, namespace: str, profile: Profile) -> AnalystVerdict | None:
        return None

    def record(self, model: Model, decisions: Sequence[DecisionRecord], used: Mapping[CodeKey, CodeRecord]) -> None:
        return
