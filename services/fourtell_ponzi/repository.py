"""What the core needs of a store."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, Protocol

from fourtell.core import DecisionRecord
from fourtell.inference.model import Model
from fourtell.ponzi.v1.ponzi_pb2 import AnalystVerdict, Deployer
from fourtell_ponzi.sightings import Sighting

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


@dataclass
class ScoredBatch:
    # Every code that was looked up, with the profiles that were worked out for it.
    codes: dict[CodeKey, CodeRecord]
    decisions: list[DecisionRecord] = field(default_factory=list)
    sightings: list[Sighting] = field(default_factory=list)


class CodeRepository(Protocol):
    def find(self, keys: Collection[CodeKey]) -> dict[CodeKey, CodeRecord]:
        """A record for every key, which is empty for code that has not been seen."""

    def nearest_verdict(self, namespace: str, profile: Profile) -> AnalystVerdict | None:
        """An analyst's verdict on a near copy, if one carries over."""

    def deployer(self, namespace: str, chain: str, address: str, stated: str) -> Deployer | None:
        """The record of the address's deployer: the one that is stored, or else the `stated` one, if any."""

    def record(self, model: Model, batch: ScoredBatch) -> None:
        """Commits all of it, or none."""


class NoRepository:
    """For scoring a file, which leaves no state."""

    def find(self, keys: Collection[CodeKey]) -> dict[CodeKey, CodeRecord]:
        return {key: CodeRecord() for key in keys}

    def nearest_verdict(self, namespace: str, profile: Profile) -> AnalystVerdict | None:
        return None

    def deployer(self, namespace: str, chain: str, address: str, stated: str) -> Deployer | None:
        return None

    def record(self, model: Model, batch: ScoredBatch) -> None:
        return
