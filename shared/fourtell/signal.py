"""What a signal gives the platform.

A signal is a subclass of `Signal`, registered by one entry point in the group `fourtell.signals`. Every process loads
every signal, the gateway too, so the subclass's module imports only stubs, and its methods import the rest. For its
annotations, this module also names the types that those methods take and give.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from fourtell.errors import InvalidInput

if TYPE_CHECKING:
    from pydantic import BaseModel
    from sqlalchemy import Connection as Connection

    from fourtell.core import Core as Core
    from fourtell.core import DecisionRecord as DecisionRecord
    from fourtell.db.database import Database
    from fourtell.decisions.log import Decision as Decision
    from fourtell.feature_store.sources import Source as Source
    from fourtell.inference.bundle import Manifest as Manifest
    from fourtell.inference.model import Model as Model
    from fourtell.offline.evaluation.predictions import Predictions
    from fourtell.offline.tables.layouts import Layout
    from fourtell.offline.tables.reader import Columns
    from fourtell.offline.tables.table import Table
    from fourtell.offline.training.job import Job as Job
    from fourtell.serving.servicer import ServiceContext as ServiceContext
    from fourtell.serving.servicer import Servicer as Servicer
    from fourtell.settings import Settings

# Gives a response for each stored decision, from the inputs that were stored with it. It stores nothing.
Rescorer = Callable[[Sequence["Decision"]], Sequence[Any]]


@dataclass(frozen=True)
class Prediction:
    """A response in the terms that all signals share. Every field is empty if the input was not assessed."""

    predicted: str = ""
    # In the order of `Signal.classes`.
    probabilities: Sequence[float] = ()
    # A consequence beyond the class, such as "declined", whose share of the traffic a promotion also checks.
    action: str = ""

    @classmethod
    def binary(cls, classes: Sequence[str], flagged: bool, probability: float, action: str = "") -> Prediction:
        return cls(classes[flagged], (1 - probability, probability), action)


class Rescoring(ABC):
    """Reads a signal's stored decisions, for replay, shadowing, comparison, drift and export."""

    @abstractmethod
    def rescorer(self, model: Model) -> Rescorer:
        """Raises if the signal cannot serve this model."""

    @abstractmethod
    def prediction(self, response: Any) -> Prediction: ...

    @abstractmethod
    def drift_values(self, decisions: Sequence[Decision]) -> list[dict[str, float]]:
        """The score and features of each assessed decision, under the names in a bundle's `profile`."""

    def feature_columns(self, decisions: Sequence[Decision]) -> Mapping[str, Any]:
        """Each feature's values, with NaN where it is unknown. A signal with many features has a quicker way."""
        assessed = [decision for decision in decisions if self.prediction(decision.response).predicted]
        by_id = {each.decision_id: row for each, row in zip(assessed, self.drift_values(assessed), strict=True)}
        rows = [by_id.get(decision.decision_id, {}) for decision in decisions]
        return {name: [row.get(name, math.nan) for row in rows] for name in set().union(*rows)}


class Labelling:
    """What a signal presumes about decisions that have no label, and derives from labels. By default, nothing."""

    # Microseconds after which a decision without a label may have a presumed one.
    settling_time: int | None = None

    def presumed_labels(self, decisions: Sequence[Decision]) -> list[str | None]:
        return [None] * len(decisions)

    def after_withdrawal(self, connection: Connection, namespace: str, subject: str) -> None:
        """Updates what the signal derives from a subject's labels, in the transaction that has just removed one."""
        return


class Retention(Protocol):
    """Deletes old rows from a signal's own tables."""

    @property
    def fewest_days_kept(self) -> int: ...

    def prune(self, before: int) -> int:
        """Gives the number of rows deleted."""


class ReviewPriority(NamedTuple):
    """What the review queue can be sorted and filtered by."""

    # From 0 to 1. What could not be assessed is not safe, so it has the highest.
    risk: float
    # The money at stake, in the model's currency.
    amount: float = 0.0


@dataclass(frozen=True)
class EntityFilter:
    """Picks out the stored decisions about one entity, such as a card or a contract."""

    # The entity as it is stored, which for a card is its keyed hash.
    key: str
    matches: Callable[[Decision], bool]
    # Whether the stored request of every match has the key in it, so that the store can skip the others.
    is_in_request: bool = False


@dataclass(frozen=True)
class FileInput:
    """Scores and evaluates a file's rows, with no server and no store."""

    # For each field, the other column names that it is known by.
    aliases: Mapping[str, Sequence[str]]
    # Gives a result for each row. It also takes a core for each signal in `Signal.depends_on`.
    score: Callable[..., Iterator[dict[str, Any]]]
    # Takes the name of a split, or None for the rows that the model did not learn from.
    predict: Callable[[Table, Model, str | None], Predictions]
    # A core that stores nothing, for a signal that another depends on.
    core: Callable[[Model], Core] | None = None
    # A field that may hold a card number. A row's id that contains it is masked in the results.
    secret_field: str = ""
    # Kinds of file that are known by their headers. The first that fits is used.
    layouts: Sequence[Layout] = ()
    # Gives the rows of a kind of file that is not a table, or None for any other file.
    own_records: Callable[[Path], list[Any] | None] | None = None
    # Completes a table that has just been read, with fields that are made from several columns.
    complete: Callable[[Table], None] = lambda table: None
    # By the name of its option, what reads a file that goes with the tables, such as their disputes, into them.
    side_files: Mapping[str, Callable[[Sequence[Table], Path, Columns], None]] = field(default_factory=dict)


@dataclass(frozen=True)
class Trainer:
    """A method's training code."""

    # Leaves `model.onnx`, and any other files, in the job's folder.
    train: Callable[[Job], Manifest]
    # The settings that `--set` takes, and the ranges of those that `--tune` searches.
    options: type[BaseModel]
    search: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    # For a published method: takes the protocol's name, and gives a report.
    reproduce: Callable[[Job, str], dict[str, Any]] | None = None


@dataclass(frozen=True)
class Method:
    name: str
    # Imports the training libraries, which serving does without.
    load: Callable[[], Trainer]
    published: bool = False


class Signal(ABC):
    name: ClassVar[str]
    # It has `Score`, `ScoreBatch` and `ScoreStream`, and any calls of its own.
    service: ClassVar[ServiceDescriptor]
    # The default gRPC port. Signals are listed in the order of their ports.
    port: ClassVar[int]
    classes: ClassVar[Sequence[str]]
    # The enum field of a response that holds its result. Without one, the result is the predicted class.
    result_field: ClassVar[str] = ""
    # The values of a manifest's `features_version` that this release can serve. A released one stays for ever.
    features_versions: ClassVar[Container[int]]
    # The bundle that serves until another is configured or promoted.
    starter: ClassVar[Path]
    # The Alembic revisions of its own tables.
    migrations: ClassVar[Path | None] = None
    # The scopes that allow each call of its own. A call that is not listed needs an admin key.
    call_scopes: ClassVar[Mapping[str, Sequence[str]]] = {}
    # The signals that it calls under its caller's key.
    depends_on: ClassVar[Sequence[str]] = ()
    # How many items a key may be over its rate before it is refused.
    burst: ClassVar[int] = 0
    # Whether each item of a call must see the ones before it, so that a call is never spread over workers.
    is_ordered: ClassVar[bool] = False
    # The field of a request that holds the caller's own id for it, by which a repeat is recognised.
    request_id_field: ClassVar[str] = ""
    # Whether the model runs in process when Triton does not answer.
    falls_back: ClassVar[bool] = False
    # The entries of a decision's `details` that a replay shows.
    shown_details: ClassVar[Sequence[str]] = ()
    # The fields of a response, and the entries of its `details`, that are stored once for a batch if it agrees on them.
    shared_fields: ClassVar[Sequence[str]] = ("model",)
    shared_details: ClassVar[Sequence[str]] = ()
    # The fields of a reply that rank the parts of its input. Another runtime's rounding may reorder them.
    explanations: ClassVar[Sequence[str]] = ()
    # The first is the default.
    methods: ClassVar[Sequence[Method]] = ()

    @abstractmethod
    def core(self, context: SignalContext, model: Model) -> Core:
        """What scores and stores requests, in each worker process."""

    @abstractmethod
    def servicer(self, context: ServiceContext) -> Servicer:
        """What answers calls, in the service's own process."""

    @abstractmethod
    def rescoring(self, context: SignalContext) -> Rescoring: ...

    def labelling(self, context: SignalContext) -> Labelling:
        return Labelling()

    def retention(self, context: SignalContext) -> Retention | None:
        return None

    def feature_source(self, context: SignalContext) -> Source | None:
        """Its events and features in the feature store."""
        return None

    def restore_inputs(self, connection: Connection, decisions: list[Decision]) -> list[Decision]:
        """Completes decisions as they are read, for a signal that stores large inputs once, apart from them."""
        return decisions

    def decision_id_of(self, context: SignalContext, namespace: str, transaction_id: str) -> str | None:
        """The decision on a caller's own id, for a signal that has a `request_id_field`."""
        return None

    def is_repeatable(self, request: Any) -> bool:
        """Whether scoring it again gives its first decision, so that the gateway may try another replica."""
        return False

    def is_flagged(self, response: Any) -> bool:
        """Whether the decision goes to the decision feed."""
        return False

    def subject_of(self, decision: Decision | DecisionRecord) -> str:
        """What a label on this decision is about, and is stored under. Decisions may share a subject."""
        return decision.response.decision_id

    def review_priority(self, response: Any, details: Mapping[str, Any]) -> ReviewPriority | None:
        """Puts a decision on the review queue until its subject has a label. None is for one that needs no review."""
        return None

    def entity_filter(self, context: SignalContext, namespace: str, kind: str, value: str) -> EntityFilter:
        raise InvalidInput(f"{self.name} decisions are not about an entity", field="entity")

    def file_input(self) -> FileInput:
        raise InvalidInput(f"{self.name} does not read files")

    def import_model(self, source: str, job: Job) -> Manifest:
        """Converts a model that was trained elsewhere, as `Trainer.train` trains one."""
        raise InvalidInput(f"a {self.name} model reads features that only Fourtell computes: it must be trained here")

    @cached_property
    def request_type(self) -> type[Message]:
        return GetMessageClass(self.service.methods_by_name["Score"].input_type)

    @cached_property
    def response_type(self) -> type[Message]:
        return GetMessageClass(self.service.methods_by_name["Score"].output_type)


@dataclass(frozen=True)
class SignalContext:
    """A signal in one deployment. Its parts are built on first use, since some need secrets that others do not."""

    signal: Signal
    settings: Settings
    database: Database

    @cached_property
    def rescoring(self) -> Rescoring:
        return self.signal.rescoring(self)

    @cached_property
    def labelling(self) -> Labelling:
        return self.signal.labelling(self)


@cache
def installed_signals() -> Mapping[str, Signal]:
    signals = [entry.load()() for entry in entry_points(group="fourtell.signals")]
    return {signal.name: signal for signal in sorted(signals, key=lambda signal: signal.port)}
