"""The kinds of failure that a caller can be told about. Transports map them to their own codes."""

import logging


class FourtellError(Exception):
    """A failure whose message is written for the user. `reason` is stable, for programs."""

    reason = "INTERNAL"
    # Set by the client.
    trace_id = ""
    # When to try again, for the kinds that are temporary.
    retry_seconds = 1.0

    def __init__(self, message: str, *, field: str = "") -> None:
        super().__init__(f"{field}: {message}" if field else message)
        self.field = field


class InvalidInput(FourtellError):
    reason = "INVALID_INPUT"


class TooLarge(FourtellError):
    reason = "TOO_LARGE"


class Unauthenticated(FourtellError):
    reason = "UNAUTHENTICATED"


class Forbidden(FourtellError):
    reason = "FORBIDDEN"


class NotFound(FourtellError):
    reason = "NOT_FOUND"


class Conflict(FourtellError):
    reason = "CONFLICT"


class Overloaded(FourtellError):
    reason = "OVERLOADED"

    def __init__(self, message: str, *, retry_seconds: float = 1.0) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


class Unavailable(FourtellError):
    reason = "UNAVAILABLE"


class DeadlineExceeded(FourtellError):
    reason = "DEADLINE_EXCEEDED"


class SetupError(FourtellError):
    """Something that the operator must put right: a setting, a bundle, a port."""

    reason = "SETUP"


def as_known(error: Exception) -> FourtellError:
    """The error as a caller may see it. An unexpected one is logged, and its text is withheld."""
    if isinstance(error, FourtellError) and not isinstance(error, SetupError):
        return error
    logging.getLogger(__name__).error("unexpected error", exc_info=error)
    return FourtellError("internal error; the server's log has the cause under this trace id")


def from_reason(reason: str, message: str, field: str) -> FourtellError:
    """The error that another process reported. `message` already names the field."""
    kinds = {kind.reason: kind for kind in FourtellError.__subclasses__()}
    error = kinds.get(reason, FourtellError)(message)
    error.field = field
    return error
