"""The calls `ListReviews` and `ClaimReview`."""

from fourtell.core import Caller
from fourtell.decisions.claims import Claimant, live_claims
from fourtell.decisions.listing import DEFAULT_PAGE_SIZE, PAGE_BYTES, fill_in_decision
from fourtell.decisions.log import load_decisions
from fourtell.decisions.page_tokens import read_token, write_token
from fourtell.decisions.reviews import ReviewFilters, count_reviews, waiting_reviews
from fourtell.messages import optional_time
from fourtell.registry.v1 import registry_pb2 as registry
from fourtell.signal import SignalContext

# The column that each order sorts by, and whether it descends.
_ORDERS = {
    registry.REVIEW_ORDER_NEWEST: ("time", True),
    registry.REVIEW_ORDER_RISK: ("risk", True),
    registry.REVIEW_ORDER_AMOUNT: ("amount", True),
}


def _filters(context: SignalContext, namespace: str, request: registry.ListReviewsRequest) -> ReviewFilters:
    return ReviewFilters(
        context.signal.name,
        namespace,
        optional_time(request, "start_time"),
        optional_time(request, "end_time"),
        request.min_risk,
        request.min_amount,
        *_ORDERS.get(request.order, ("time", False)),
    )


def list_reviews(
    context: SignalContext, namespace: str, request: registry.ListReviewsRequest
) -> registry.ListReviewsResponse:
    filters = _filters(context, namespace, request)
    after, page_size = read_token(request.page_token, filters), request.page_size or DEFAULT_PAGE_SIZE
    with context.database.reading() as connection:
        page = registry.ListReviewsResponse(total=count_reviews(connection, filters))
        positions = waiting_reviews(connection, filters, after, page_size + 1)
        keys = [(namespace, position.decision_id) for position in positions[:page_size]]
        by_id = {decision.decision_id: decision for decision in load_decisions(connection, context.signal, keys)}
        claims = live_claims(connection, context.signal.name, namespace)
    page_bytes = 0
    for listed, position in enumerate(positions):
        if listed == page_size or page_bytes > PAGE_BYTES:
            page.next_page_token = write_token(positions[listed - 1], filters)
            break
        claim = claims.get(position.decision_id)
        review = page.reviews.add(claimed_by=claim.key_name if claim else "")
        fill_in_decision(review, by_id[position.decision_id])
        page_bytes += review.ByteSize()
    return page


def claim_review(
    context: SignalContext, caller: Caller, request: registry.ClaimReviewRequest
) -> registry.ClaimReviewResponse:
    with context.database.writing() as connection:
        claimant = Claimant(connection, context.signal.name, caller, request.claimant)
        if request.decision_id:
            decision_id = request.decision_id if claimant.take(request.decision_id) else None
        else:
            decision_id = claimant.take_next(_filters(context, caller.namespace, request.queue), request.skipped)
        found = load_decisions(connection, context.signal, [(caller.namespace, decision_id)] if decision_id else [])
    response = registry.ClaimReviewResponse()
    for decision in found:
        fill_in_decision(response.review, decision)
        response.review.claimed_by = claimant.held_by_others.get(decision.decision_id, "")
    return response
