"""The three scoring calls, written once for every signal."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from fourtell.contract import message_class
from fourtell.core import Caller, Core, Item
from fourtell.errors import FourtellError
from fourtell.inference.model import Model
from fourtell.messages import error_message, problem_with
from fourtell.serving.batcher import Batcher
from fourtell.signal import SignalContext


@dataclass(frozen=True)
class ServiceContext(SignalContext):
    """What a signal's servicer is built from."""

    model: Model
    # Is told the namespace and the ids of committed decisions. It must return at once.
    on_decided: Callable[[str, Iterable[str]], None] = lambda namespace, decision_ids: None


class Servicer:
    """Answers the scoring calls. A signal subclasses it to add its own, as `def Name(self, request, caller)`.

    The data plane has checked the key and the request by then. A plain method runs in a thread, and the
    `trace_id` of its response is filled in.
    """

    def __init__(self, core: Core, context: ServiceContext) -> None:
        self.context = context
        self._batcher = Batcher(core, context.settings.queue_batches)
        self._response: Any = context.signal.response_type
        self._batch_response: Any = message_class(context.signal.service.methods_by_name["ScoreBatch"].output_type)

    @property
    def is_busy(self) -> bool:
        return self._batcher.has_backlog

    def admit(self, deadline: float) -> None:
        self._batcher.admit(deadline)

    async def _score(self, items: Sequence[Item], caller: Caller) -> list[Any]:
        results = await self._batcher.score(items, caller)
        self.context.on_decided(
            caller.namespace, (result.decision_id for result in results if not isinstance(result, FourtellError))
        )
        return results

    async def Score(self, request: Message, caller: Caller) -> Message:
        (result,) = await self._score([Item(request, caller)], caller)
        if isinstance(result, FourtellError):
            raise result
        return result

    async def ScoreBatch(self, request: Any, caller: Caller) -> Message:
        return self._batch_response(results=await self.answer_each(request.items, caller))

    async def answer_each(self, requests: Sequence[Any], caller: Caller) -> list[Message]:
        problems = [item if isinstance(item, FourtellError) else problem_with(item) for item in requests]
        valid = [Item(request, caller.of_item(at)) for at, request in enumerate(requests) if not problems[at]]
        answers = iter(await self._score(valid, caller))
        results = [problem or next(answers) for problem in problems]
        return [
            self._response(error=error_message(result), trace_id=caller.trace_id)
            if isinstance(result, FourtellError)
            else result
            for result in results
        ]
