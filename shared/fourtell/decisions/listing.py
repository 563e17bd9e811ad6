"""The calls that give stored decisions a page at a time."""

import time
from collections.abc import Sequence
from itertools import chain

from fourtell.decisions.finding import decision_ids_named
from fourtell.decisions.labels import Label, label_histories, latest_labels
from fourtell.decisions.log import Decision, load_decisions
from fourtell.decisions.page_tokens import Position, read_token, write_token
from fourtell.decisions.results import Results
from fourtell.decisions.search import DecisionSearch, Filters
from fourtell.messages import optional_time, to_json
from fourtell.registry.v1 import registry_pb2 as registry
from fourtell.signal import SignalContext

DEFAULT_PAGE_SIZE = 50
# A page ends early at this size, which keeps it within gRPC's default limit, or after a search of this length.
PAGE_BYTES, _SEARCH_SECONDS = 2 * 2**20, 1.0
_SEARCH_CHUNK_ROWS = 1000


def fill_in_decision(listed: registry.ListedDecision | registry.Review, decision: Decision) -> None:
    listed.decision_id = decision.decision_id
    listed.decision_time.FromMicroseconds(decision.time)
    listed.request.update(to_json(decision.request))
    listed.stored.update(to_json(decision.response))


def _listed(results: Results, decision: Decision, labels: Sequence[Label]) -> registry.ListedDecision:
    listed = registry.ListedDecision(
        result=results.of(decision.response), labels=[label.as_message() for label in labels]
    )
    fill_in_decision(listed, decision)
    return listed


def list_decisions(
    context: SignalContext, namespace: str, request: registry.ListDecisionsRequest
) -> registry.ListDecisionsResponse:
    filters = Filters(
        context.signal.name,
        namespace,
        optional_time(request, "start_time"),
        optional_time(request, "end_time"),
        request.result,
        request.label,
        request.model_version,
        (request.entity.kind, request.entity.value) if request.HasField("entity") else None,
        request.newest_first,
    )
    page, search = registry.ListDecisionsResponse(), DecisionSearch(context, filters)
    after = read_token(request.page_token, search.identity)
    position, has_more = _fill_page(page, search, after, request.page_size or DEFAULT_PAGE_SIZE)
    token = write_token(position, search.identity)
    page.next_page_token = token if has_more else ""
    page.resume_token = "" if filters.newest_first else token
    return page


def _fill_page(
    page: registry.ListDecisionsResponse, search: DecisionSearch, after: Position | None, page_size: int
) -> tuple[Position, bool]:
    """Gives the position that the page reaches, and whether more may follow it."""
    deadline, page_bytes, position = time.monotonic() + _SEARCH_SECONDS, 0, Position(0)
    for chunk in search.chunks(after, _SEARCH_CHUNK_ROWS):
        for decision, labels in chunk.matches:
            if len(page.decisions) == page_size or page_bytes > PAGE_BYTES:
                return position, True
            page.decisions.append(listed := _listed(search.results, decision, labels))
            position, page_bytes = Position(decision.time, decision.decision_id), page_bytes + listed.ByteSize()
        position = chunk.position
        if not chunk.is_last and time.monotonic() > deadline:
            return position, True
    return position, False


def _decisions_in_order(context: SignalContext, namespace: str, ids: Sequence[str]) -> list[registry.ListedDecision]:
    """With their labels, and as many as fit on a page."""
    with context.database.reading() as connection:
        loaded = load_decisions(connection, context.signal, [(namespace, decision_id) for decision_id in ids])
        subjects = {decision.decision_id: context.signal.subject_of(decision) for decision in loaded}
        histories = label_histories(connection, context.signal.name, namespace, subjects.values())
    results, page, page_bytes = Results(context), list[registry.ListedDecision](), 0
    for decision in sorted(loaded, key=lambda decision: ids.index(decision.decision_id)):
        if page_bytes > PAGE_BYTES:
            break
        page.append(_listed(results, decision, histories[subjects[decision.decision_id]]))
        page_bytes += page[-1].ByteSize()
    return page


def find_decisions(
    context: SignalContext, namespace: str, request: registry.FindDecisionsRequest
) -> registry.FindDecisionsResponse:
    ids = decision_ids_named(context, namespace, request.id)
    remaining = [decision_id for decision_id in ids if decision_id > request.page_token]
    page = _decisions_in_order(context, namespace, remaining[: request.page_size or DEFAULT_PAGE_SIZE])
    token = page[-1].decision_id if page and page[-1].decision_id != ids[-1] else ""
    return registry.FindDecisionsResponse(decisions=page, total=len(ids), next_page_token=token)


def list_labelled_decisions(
    context: SignalContext, namespace: str, request: registry.ListLabelledDecisionsRequest
) -> registry.ListLabelledDecisionsResponse:
    signal, page_size = context.signal, request.page_size or DEFAULT_PAGE_SIZE
    with context.database.reading() as connection:
        by_class = [latest_labels(connection, signal.name, namespace, name, page_size) for name in signal.classes]
    latest = sorted(chain(*by_class), key=lambda label: -label.known_time)[:page_size]
    ids = [label.decision_id for label in latest if label.decision_id]
    return registry.ListLabelledDecisionsResponse(decisions=_decisions_in_order(context, namespace, ids))
