"""`/v1/token/assess`: a contract and its posts, asked of three services at once."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from fourtell.errors import Forbidden, FourtellError, InvalidInput, TooLarge, Unauthenticated, Unavailable
from fourtell.messages import check, error_message
from fourtell.sarcasm.v1 import sarcasm_pb2
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell.token.v1.token_pb2 import AssessRequest, AssessResponse, Post

# The rest of the caller's time is for sending what the other services said.
SHARE_OF_DEADLINE = 0.9
_CALLERS_FAULT = (InvalidInput, TooLarge, Unauthenticated, Forbidden)


async def assess(request: AssessRequest, ask: Callable[[str, str, Any], Awaitable[Any]]) -> AssessResponse:
    """`ask` takes a domain, a method and its request."""
    asked: dict[str, tuple[str, Any]] = {"ponzi": ("Score", check(request).contract)}
    items: list[Any] = [{"text": post} for post in request.posts]
    if items:
        asked["sentiment"] = ("ScoreBatch", sentiment_pb2.ScoreBatchRequest(items=items))
        asked["sarcasm"] = ("ScoreBatch", sarcasm_pb2.ScoreBatchRequest(items=items))
    replies = await asyncio.gather(*(ask(domain, *call) for domain, call in asked.items()), return_exceptions=True)
    found = AssessResponse(posts=[Post() for _ in items])
    for domain, reply in zip(asked, replies, strict=True):
        if isinstance(reply, FourtellError) and not isinstance(reply, _CALLERS_FAULT):
            found.missing.add(domain=domain, cause=error_message(reply))
        elif isinstance(reply, BaseException):
            raise reply
        elif domain == "ponzi":
            found.ponzi.CopyFrom(reply)
        else:
            for post, result in zip(found.posts, reply.results, strict=True):
                if result.HasField("error"):
                    found.missing.add(domain=domain, cause=result.error)
                else:
                    getattr(post, domain).CopyFrom(result)
    if all(isinstance(reply, FourtellError) for reply in replies):
        raise Unavailable("; ".join(missing.cause.message for missing in found.missing))
    found.partial = bool(found.missing)
    return found
