"""The calls `ListDecisions` and `ListReviews`."""

import time
from typing import Any

from fourtell.decisions.log import Decision, load_decisions
from fourtell.decisions.page_tokens import Position, read_token, write_token
from fourtell.decisions.reviews import ReviewFilters, count_reviews, waiting_reviews
from fourtell.decisions.search import Filters, Search
from fourtell.messages import to_json
from fourtell.registry.v1 import registry_pb2 as registry
from fourtell.signal import SignalContext

_DEFAULT_PAGE_SIZE = 50
# A page ends early at this size, which keeps it within gRPC's default limit, or after a search of this length.
_PAGE_BYTES, _SEARCH_SECONDS = 2 * 2**20, 1.0
_SEARCH_CHUNK_ROWS = 1000
_REVIEW_ORDERS = {
    registry.REVIEW_ORDER_NEWEST: ("time", True),
    registry.REVIEW_ORDER_RISK: ("risk", True),
    registry.REVIEW_ORDER_AMOUNT: ("amount", True),
}


def _time(request: Any, name: str) -> int | None:
    return getattr(request, name).ToMicroseconds() if request.HasField(name) else None


def _fill(listed: registry.ListedDecision | registry.Review, decision: Decision) -> None:
    listed.decision_id = decision.decision_id
    listed.decision_time.FromMicroseconds(decision.time)
    listed.request.update(to_json(decision.request))
    listed.stored.update(to_json(decision.response))


def list_decisions(
    context: SignalContext, namespace: str, request: registry.ListDecisionsRequest
) -> registry.ListDecisionsResponse:
    filters = Filters(
        context.signal.name,
        namespace,
        _time(request, "start_time"),
        _time(request, "end_time"),
        request.result,
        request.label,
        request.model_version,
        (request.entity.kind, request.entity.value) if request.HasField("entity") else None,
        request.newest_first,
    )
    page, search = registry.ListDecisionsResponse(), Search(context, filters)
    after = read_token(request.page_token, search.identity)
    position, has_more = _fill_page(page, search, after, request.page_size or _DEFAULT_PAGE_SIZE)
    token = write_token(position, search.identity)
    page.next_page_token = token if has_more else ""
    page.resume_token = "" if filters.newest_first else token
    return page


def _fill_page(
    page: registry.ListDecisionsResponse, search: Search, after: Position | None, page_size: int
) -> tuple[Position, bool]:
    """Gives the position that the page reaches, and whether more may follow it."""
    deadline, page_bytes, position = time.monotonic() + _SEARCH_SECONDS, 0, Position(0)
    for chunk in search.chunks(after, _SEARCH_CHUNK_ROWS):
        for decision, labels in chunk.matches:
            if len(page.decisions) == page_size or page_bytes > _PAGE_BYTES:
                return position, True
            listed = page.decisions.add(
                result=search.results.of(decision.response), labels=[label.as_message() for label in labels]
            )
            _fill(listed, decision)
            position, page_bytes = Position(decision.time, decision.decision_id), page_bytes + listed.ByteSize()
        position = chunk.position
        if not chunk.is_last and time.monotonic() > deadline:
            return position, True
    return position, False


def list_reviews(
    context: SignalContext, namespace: str, request: registry.ListReviewsRequest
) -> registry.ListReviewsResponse:
    filters = ReviewFilters(
        context.signal.name,
        namespace,
        _time(request, "start_time"),
        _time(request, "end_time"),
        request.min_risk,
        request.min_amount,
        *_REVIEW_ORDERS.get(request.order, ("time", False)),
    )
    after, page_size = read_token(request.page_token, filters), request.page_size or _DEFAULT_PAGE_SIZE
    with context.database.reading() as connection:
        page = registry.ListReviewsResponse(total=count_reviews(connection, filters))
        positions = waiting_reviews(connection, filters, after, page_size + 1)
        keys = [(namespace, position.decision_id) for position in positions[:page_size]]
        by_id = {decision.decision_id: decision for decision in load_decisions(connection, context.signal, keys)}
    page_bytes = 0
    for listed, position in enumerate(positions):
        if listed == page_size or page_bytes > _PAGE_BYTES:
            page.next_page_token = write_token(positions[listed - 1], filters)
            break
        _fill(review := page.reviews.add(), by_id[position.decision_id])
        page_bytes += review.ByteSize()
    return page
