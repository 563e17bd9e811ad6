"""The three scoring calls, written once for every signal."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from google.protobuf.message import Message

from fourtell.contract import message_class
from fourtell.core import Caller
from fourtell.errors import FourtellError
from fourtell.inference.model import Model
from fourtell.messages import error_message
from fourtell.serving.fair_queue import FairQueue
from fourtell.serving.pool import WorkerPool
from fourtell.serving.scheduler import Scheduler
from fourtell.serving.workers import WorkerThread
from fourtell.signal import SignalContext


@dataclass(frozen=True)
class ServiceContext(SignalContext):
    """What a signal's servicer is built from."""

    model: Model
    # The workers that have that model.
    pool: WorkerPool
    # Is told the namespace and the ids of committed decisions. It must return at once.
    on_decided: Callable[[str, Iterable[str]], None] = lambda namespace, decision_ids: None


class Servicer:
    """Answers the scoring calls. A signal subclasses it to add its own, as `def Name(self, request, caller)`.

    The data plane has checked the key and the request by then. A plain method runs in a thread, and the
    `trace_id` of its response is filled in.
    """

    def __init__(self, context: ServiceContext, cost: Callable[[Any], float]) -> None:
        """`cost` is the core's."""
        self.context, self._cost = context, cost
        self.scheduler = Scheduler(FairQueue(context.settings.queue_batches, context.signal.is_ordered), context.pool)
        self._response: Any = context.signal.response_type
        self._batch_response: Any = message_class(context.signal.service.methods_by_name["ScoreBatch"].output_type)

    async def _score(self, requests: Sequence[Message], caller: Caller) -> list[Any]:
        answers = await self.scheduler.score(requests, list(map(self._cost, requests)), caller) if requests else []
        results = [self._response.FromString(answer) if isinstance(answer, bytes) else answer for answer in answers]
        self.context.on_decided(
            caller.namespace, (result.decision_id for result in results if not isinstance(result, FourtellError))
        )
        return results

    async def Score(self, request: Message, caller: Caller) -> Message:
        (result,) = await self._score([request], caller)
        if isinstance(result, FourtellError):
            raise result
        return result

    async def ScoreBatch(self, request: Any, caller: Caller) -> Message:
        return self._batch_response(results=await self.answer_each(request.items, caller))

    async def answer_each(self, requests: Sequence[Any], caller: Caller) -> list[Message]:
        """A response for each request. An error in a request's place is passed through."""
        answers = iter(await self._score([each for each in requests if not isinstance(each, FourtellError)], caller))
        results = [each if isinstance(each, FourtellError) else next(answers) for each in requests]
        return [
            self._response(error=error_message(result), trace_id=caller.trace_id)
            if isinstance(result, FourtellError)
            else result
            for result in results
        ]


def local_servicer(context: SignalContext, model: Model) -> Servicer:
    """One that scores in this process."""
    pool = WorkerPool(lambda: WorkerThread(context, model), most_workers=1)
    return context.signal.servicer(ServiceContext(context.signal, context.settings, context.database, model, pool))
