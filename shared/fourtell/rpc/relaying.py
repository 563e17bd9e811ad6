"""What both ends of a relayed call share."""

from fourtell.errors import FourtellError, from_reason
from fourtell.relay.v1.relay_pb2 import Answer

MOST_RELAYED_CALLS = 256


def error_in(answer: Answer) -> FourtellError | None:
    if not answer.HasField("error"):
        return None
    error = from_reason(answer.error.reason, answer.error.message, answer.error.field)
    error.retry_seconds = answer.retry_seconds
    return error
