"""Reads the decisions that match some filters, in order and in chunks of bounded size."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import sqlalchemy as sa

from fourtell.decisions.labels import Label, label_histories
from fourtell.decisions.log import Decision, decisions, decisions_from_rows
from fourtell.decisions.ordering import settled_time
from fourtell.decisions.page_tokens import Position
from fourtell.decisions.results import Results
from fourtell.errors import InvalidInput
from fourtell.signal import EntityFilter, SignalContext

NO_LABEL = "none"
# One query looks at no more rows than this, so that a filter which matches nothing still returns soon.
_ROWS_SEARCHED = 50_000
_FIRST_CHUNK_ROWS, _CHUNK_BYTES = 64, 8 * 2**20


@dataclass(frozen=True)
class Filters:
    signal_name: str
    namespace: str
    # The start is included, and the end is not.
    start_time: int | None = None
    end_time: int | None = None
    result: str = ""
    label: str = ""
    model_version: str = ""
    # Its kind and its value. The value may be a card number, so it stays out of the text that tokens are made from.
    entity: tuple[str, str] | None = field(default=None, repr=False)
    newest_first: bool = False


class Match(NamedTuple):
    decision: Decision
    # The last one stands.
    labels: list[Label]


@dataclass(frozen=True)
class Chunk:
    matches: list[Match]
    # How far the search has come, which may be well past the last match.
    position: Position
    is_last: bool


def _check_choice(name: str, value: str, choices: list[str]) -> None:
    if value and value not in choices:
        raise InvalidInput(f"must be one of {', '.join(choices)}", field=name)


class DecisionSearch:
    """Raises `InvalidInput` for a filter that the signal does not have."""

    def __init__(self, context: SignalContext, filters: Filters) -> None:
        self._context, self._filters, self.results = context, filters, Results(context)
        signal = context.signal
        _check_choice("result", filters.result, self.results.names)
        _check_choice("label", filters.label, [*signal.classes, NO_LABEL])
        self._entity: EntityFilter | None = None
        if filters.entity:
            self._entity = signal.entity_filter(context, filters.namespace, *filters.entity)
        # What this search's tokens are tied to.
        self.identity = (filters, filters.entity and filters.entity[0], self._entity and self._entity.key)

    def chunks(self, after: Position | None, most_rows: int) -> Iterator[Chunk]:
        """Goes as far as the decisions that are committed now. Each chunk is read in a transaction of its own."""
        filters, database = self._filters, self._context.database
        first_time = filters.start_time or 0
        last_time = settled_time(database, filters.namespace, filters.signal_name)
        if filters.end_time is not None:
            last_time = min(last_time, filters.end_time - 1)
        start, final_time = (last_time + 1, first_time) if filters.newest_first else (first_time, last_time)
        position, row_limit, is_last = after or Position(start), min(most_rows, _FIRST_CHUNK_ROWS), False
        while not is_last:
            with database.reading() as connection:
                edge = self._edge(connection, position, final_time)
                rows = connection.execute(self._query(connection, position, edge).limit(row_limit)).all()
                found = decisions_from_rows(connection, self._context.signal, rows)
                matches = self._matches(connection, found)
            if len(rows) == row_limit:
                position = Position(rows[-1].time, rows[-1].decision_id)
                row_bytes = sum(each.request.ByteSize() + each.response.ByteSize() for each in found) // len(rows)
                row_limit = min(most_rows, 1 + _CHUNK_BYTES // row_bytes)
            else:
                # A token may be past the edge already, and must not move back.
                position = min(position, Position(edge)) if filters.newest_first else max(position, Position(edge + 1))
                is_last = edge == final_time
            yield Chunk(matches, position, is_last)

    def _between(self, query: sa.Select, position: Position, edge: int) -> sa.Select:
        """From `position` up to and including the time `edge`, in order."""
        time, filters = decisions.c.time, self._filters
        query = query.filter_by(namespace=filters.namespace, signal=filters.signal_name)
        if filters.newest_first:
            return query.where(time.between(edge, position.key)).order_by(time.desc())
        return query.where(time.between(position.key, edge)).order_by(time)

    def _edge(self, connection: sa.Connection, position: Position, final_time: int) -> int:
        """The time at which the next query stops. It is early only where a filter in SQL might match few rows."""
        if not (self._filters.model_version or (self._entity and self._entity.is_in_request)):
            return final_time
        times = self._between(sa.select(decisions.c.time), position, final_time)
        return connection.scalar(times.offset(_ROWS_SEARCHED).limit(1)) or final_time

    def _query(self, connection: sa.Connection, position: Position, edge: int) -> sa.Select:
        query, decision_id = self._between(decisions.select(), position, edge), decisions.c.decision_id
        is_other_time = decisions.c.time != position.key
        if self._filters.newest_first:
            query = query.where(is_other_time | (decision_id < position.decision_id)).order_by(decision_id.desc())
        else:
            query = query.where(is_other_time | (decision_id > position.decision_id)).order_by(decision_id)
        if self._filters.model_version:
            query = query.filter_by(model_version=self._filters.model_version)
        if self._entity and self._entity.is_in_request:
            find = sa.func.instr if connection.dialect.name == "sqlite" else sa.func.pg_catalog.position
            query = query.where(find(decisions.c.request, self._entity.key.encode()) > 0)
        return query

    def _matches(self, connection: sa.Connection, found: list[Decision]) -> list[Match]:
        filters = self._filters
        if filters.result:
            found = [decision for decision in found if self.results.of(decision.response) == filters.result]
        if self._entity:
            found = list(filter(self._entity.matches, found))
        subjects = list(map(self._context.signal.subject_of, found))
        histories = label_histories(connection, filters.signal_name, filters.namespace, subjects)
        matches = [Match(decision, histories[subject]) for decision, subject in zip(found, subjects, strict=True)]
        if filters.label:
            return [each for each in matches if (each.labels[-1].label if each.labels else NO_LABEL) == filters.label]
        return matches
