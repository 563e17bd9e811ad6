"""Scores one batch with a core. Requests and responses are bytes, since they cross between processes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from google.protobuf.message import Message

from fourtell.core import Caller, Core, Item
from fourtell.errors import DeadlineExceeded, FourtellError, Unavailable, as_known
from fourtell.telemetry.stages import timings, working_for
from fourtell.validation import problem_with

# For each call that has items in the batch: its caller, and those items.
Batch = Sequence[tuple[Caller, Sequence[bytes]]]


class BatchResult(NamedTuple):
    # One for each item.
    answers: list[bytes | FourtellError]
    stage_milliseconds: dict[str, float]
    # The name of what ran the model.
    inference: str


def score_batch(core: Core, request_type: type[Message], batch: Batch) -> BatchResult:
    """An invalid item fails alone. Raises if the store or Triton is away, or if every caller's time has run out."""
    with working_for([caller.traceparent for caller, _ in batch], max(caller.deadline for caller, _ in batch)):
        items = [Item(request_type.FromString(content), caller) for caller, contents in batch for content in contents]
        problems = [problem_with(item.request) for item in items]
        valid = [item for item, problem in zip(items, problems, strict=True) if not problem]
        results = iter(_score_apart(core, valid) if valid else ())
        answers = [problem or _serialized(next(results)) for problem in problems]
        return BatchResult(answers, timings(), core.model.inference.name)


def _serialized(result: Message | FourtellError) -> bytes | FourtellError:
    return result if isinstance(result, FourtellError) else result.SerializeToString()


def _score_apart(core: Core, items: list[Item]) -> list[Any]:
    """A batch that breaks the core is halved until the item at fault fails alone."""
    try:
        return [result for _, result in zip(items, core.score(items), strict=True)]
    except (Unavailable, DeadlineExceeded):
        raise
    except Exception as error:
        if len(items) == 1:
            return [as_known(error)]
    half = len(items) // 2
    return _score_apart(core, items[:half]) + _score_apart(core, items[half:])
