"""JSON replies, and errors as RFC 9457 problem documents."""

import math
from http import HTTPStatus
from typing import Any

import orjson
from starlette.responses import Response

from fourtell import errors
from fourtell.messages import error_message

PROBLEM_TYPE = "application/problem+json"
STATUSES: dict[type[errors.FourtellError], HTTPStatus] = {
    errors.InvalidInput: HTTPStatus.BAD_REQUEST,
    errors.Unauthenticated: HTTPStatus.UNAUTHORIZED,
    errors.Forbidden: HTTPStatus.FORBIDDEN,
    errors.NotFound: HTTPStatus.NOT_FOUND,
    errors.Conflict: HTTPStatus.CONFLICT,
    errors.TooLarge: HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    errors.Overloaded: HTTPStatus.TOO_MANY_REQUESTS,
    errors.Unavailable: HTTPStatus.SERVICE_UNAVAILABLE,
    errors.DeadlineExceeded: HTTPStatus.GATEWAY_TIMEOUT,
}
_EXTRA_HEADERS = {
    HTTPStatus.UNAUTHORIZED: {"www-authenticate": "Bearer"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"retry-after": "1"},
}


def json_reply(document: Any, status: int = HTTPStatus.OK) -> Response:
    return Response(orjson.dumps(document), status, media_type="application/json")


def problem_reply(error: errors.FourtellError, trace_id: str, status: HTTPStatus | None = None) -> Response:
    status = status or STATUSES.get(type(error), HTTPStatus.INTERNAL_SERVER_ERROR)
    told = error_message(error)
    problem = {"type": "about:blank", "title": status.phrase, "status": status.value, "detail": told.message}
    problem |= {"reason": told.reason, "trace_id": trace_id} | ({"field": told.field} if told.field else {})
    waiting = {"retry-after": str(math.ceil(error.retry_seconds))} if isinstance(error, errors.Overloaded) else None
    return Response(orjson.dumps(problem), status, waiting or _EXTRA_HEADERS.get(status), PROBLEM_TYPE)
