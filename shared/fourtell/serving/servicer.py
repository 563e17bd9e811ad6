"""The three scoring calls, written once for every signal."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from fourtell.contract import message_class, service_of
from fourtell.core import Caller, Core, Item
from fourtell.db.database import Database
from fourtell.errors import FourtellError
from fourtell.inference.model import Model
from fourtell.messages import error_message, problem_with
from fourtell.serving.batcher import Batcher
from fourtell.settings import Settings


@dataclass(frozen=True)
class ServiceContext:
    """What the runtime gives a service's `build` function."""

    settings: Settings
    database: Database
    model: Model
    # Told of each namespace's committed decisions, by their ids. It must return at once.
    answered: Callable[[str, Iterable[str]], None] = lambda namespace, decision_ids: None


class Servicer:
    """Subclass it to add a signal's own calls, as `def Name(self, request, caller)`.

    The runtime has checked the key and the request by then. A plain method runs in a thread, and a
    `trace_id` field in its response is filled in.
    """

    def __init__(self, core: Core, parts: ServiceContext) -> None:
        self.parts = parts
        self._batcher = Batcher(core, parts.settings.queue_batches)
        methods = service_of(core.model.manifest.domain).methods_by_name
        self._response: Any = message_class(methods["Score"].output_type)
        self._batch_response: Any = message_class(methods["ScoreBatch"].output_type)

    @property
    def is_busy(self) -> bool:
        return self._batcher.has_backlog

    def admit(self, deadline: float) -> None:
        self._batcher.admit(deadline)

    async def _score(self, items: Sequence[Item], caller: Caller) -> list[Any]:
        results = await self._batcher.score(items, caller)
        self.parts.answered(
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
