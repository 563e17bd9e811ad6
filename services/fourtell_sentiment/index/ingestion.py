"""The `Ingest` call: checks stories, scores the ones that say something new, and stores them."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from fourtell.core import Caller
from fourtell.db.database import Database
from fourtell.errors import Forbidden, FourtellError, InvalidInput
from fourtell.messages import error_message
from fourtell.scopes import ADMIN
from fourtell.sentiment.v1.index_pb2 import IngestRequest, IngestResponse, Story
from fourtell.sentiment.v1.sentiment_pb2 import ScoreRequest, ScoreResponse
from fourtell.v1.common_pb2 import Receipt
from fourtell.validation import problem_with
from fourtell_sentiment.entities import Watchlist
from fourtell_sentiment.index.arrivals import Arrival
from fourtell_sentiment.index.progress import note_progress
from fourtell_sentiment.index.stories import StoryBatch

# Gives a ScoreResponse for each request, with an error in place of any that failed.
Score = Callable[[Sequence[ScoreRequest], Caller], Awaitable[Sequence[Any]]]


def _problem_with(story: Story, caller: Caller) -> FourtellError | None:
    if story.HasField("known_time") and ADMIN not in caller.scopes:
        return Forbidden("would change earlier readings, and needs an admin key", field="known_time")
    return problem_with(story)


async def ingest(
    database: Database, watchlist: Watchlist, score: Score, request: IngestRequest, caller: Caller
) -> IngestResponse:
    problems = await asyncio.to_thread(lambda: dict(enumerate(_problem_with(story, caller) for story in request.items)))
    receipts = {position: Receipt(error=error_message(problem)) for position, problem in problems.items() if problem}
    arrivals = await asyncio.to_thread(
        lambda: {at: Arrival.of(story, watchlist) for at, story in enumerate(request.items) if at not in receipts}
    )
    batch = StoryBatch(database, caller.namespace, watchlist)
    responses: dict[str, ScoreResponse] = {}
    added, is_complete = None, True
    # More than one round only if a story fails and its copy must take its place, or another sender gets in between.
    while arrivals and added is None:
        unscored = await asyncio.to_thread(batch.unscored, list(arrivals.values()), responses)
        answers = await score([ScoreRequest(text=each.content.text, find_entities=True) for each in unscored], caller)
        responses |= {arrival.story_id: answer for arrival, answer in zip(unscored, answers, strict=True)}
        for position, arrival in list(arrivals.items()):
            if arrival.story_id in responses and responses[arrival.story_id].HasField("error"):
                error = responses[arrival.story_id].error
                receipts[position] = Receipt(error=error)
                # A story that is refused for its text would be refused again, and must not hold its feed back.
                is_complete &= error.reason == InvalidInput.reason
                del arrivals[position]
        added = await asyncio.to_thread(batch.store, list(arrivals.values()), responses)
    receipts |= {position: Receipt(added=is_new) for position, is_new in zip(arrivals, added or (), strict=True)}
    if request.HasField("complete_time") and is_complete:
        reached = request.complete_time.ToMicroseconds()
        await asyncio.to_thread(note_progress, database, caller.namespace, request.feed, reached)
    return IngestResponse(results=[receipts[position] for position in sorted(receipts)])
