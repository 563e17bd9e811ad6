"""Converts errors to gRPC statuses, and back."""

from datetime import timedelta
from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2

from fourtell import errors
from fourtell.messages import error_message

_CODES = {
    errors.InvalidInput: grpc.StatusCode.INVALID_ARGUMENT,
    errors.Unauthenticated: grpc.StatusCode.UNAUTHENTICATED,
    errors.Forbidden: grpc.StatusCode.PERMISSION_DENIED,
    errors.NotFound: grpc.StatusCode.NOT_FOUND,
    errors.Conflict: grpc.StatusCode.ALREADY_EXISTS,
    errors.TooLarge: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.Overloaded: grpc.StatusCode.RESOURCE_EXHAUSTED,
    errors.Unavailable: grpc.StatusCode.UNAVAILABLE,
    errors.DeadlineExceeded: grpc.StatusCode.DEADLINE_EXCEEDED,
}
_DETAILS_KEY = "grpc-status-details-bin"


def to_status(error: errors.FourtellError, trace_id: str) -> tuple[grpc.StatusCode, str, tuple[Any, ...]]:
    """The code, the message and the trailing metadata, which holds a `google.rpc.ErrorInfo` and any `RetryInfo`."""
    told = error_message(error)
    code = _CODES.get(type(error), grpc.StatusCode.INTERNAL)
    rich = status_pb2.Status(code=code.value[0], message=told.message)
    facts = {"trace_id": trace_id, "field": told.field}
    rich.details.add().Pack(error_details_pb2.ErrorInfo(reason=told.reason, domain="fourtell", metadata=facts))
    if isinstance(error, errors.Overloaded | errors.Unavailable):
        delay = timedelta(seconds=error.retry_seconds)
        rich.details.add().Pack(error_details_pb2.RetryInfo(retry_delay=delay))
    return code, told.message, ((_DETAILS_KEY, rich.SerializeToString()), ("trace-id", trace_id))


def from_status(failure: Any, signal_name: str) -> errors.FourtellError:
    """`failure` is the error of a call, blocking or asynchronous."""
    trailers = dict(tuple(failure.trailing_metadata() or ()))
    if _DETAILS_KEY in trailers:
        rich, info = status_pb2.Status.FromString(trailers[_DETAILS_KEY]), error_details_pb2.ErrorInfo()
        if rich.details and rich.details[0].Unpack(info):
            error, retry = (
                errors.from_reason(info.reason, rich.message, info.metadata["field"]),
                error_details_pb2.RetryInfo(),
            )
            if isinstance(error, errors.Overloaded) and rich.details[-1].Unpack(retry):
                error.retry_seconds = retry.retry_delay.ToTimedelta().total_seconds()
            return error
    if failure.code() == grpc.StatusCode.DEADLINE_EXCEEDED:
        return errors.DeadlineExceeded(f"the {signal_name} service did not answer in time")
    if failure.code() == grpc.StatusCode.RESOURCE_EXHAUSTED:
        return errors.TooLarge(f"the request is too large for the {signal_name} service")
    return errors.Unavailable(f"the {signal_name} service cannot be reached ({failure.code().name})")
