"""`/v1/token/assess`: a contract and its posts, asked of three services at once, and one finding from their answers."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from fourtell.card_numbers import mask
from fourtell.errors import Forbidden, FourtellError, InvalidInput, TooLarge, Unauthenticated, Unavailable
from fourtell.messages import error_message
from fourtell.ponzi.v1.ponzi_pb2 import Verdict
from fourtell.sarcasm.v1 import sarcasm_pb2
from fourtell.sentiment.v1 import sentiment_pb2
from fourtell.token.v1.token_pb2 import AssessRequest, AssessResponse, Excerpt, Finding, Post
from fourtell.validation import check
from fourtell_gateway.promotion import Span, complaints, promised_returns

# The rest of the caller's time is for sending what the other services said.
SHARE_OF_DEADLINE = 0.9
_CALLERS_FAULT = (InvalidInput, TooLarge, Unauthenticated, Forbidden)
_MOST_EXCERPTS = 5


def _excerpts(post: str, spans: list[Span]) -> list[Excerpt]:
    return [Excerpt(text=mask(post[start:end]), start=start, end=end) for start, end in spans[:_MOST_EXCERPTS]]


def _read_posts(posts: Sequence[str]) -> list[Post]:
    return [
        Post(promised_returns=_excerpts(post, promised_returns(post)), complaints=_excerpts(post, complaints(post)))
        for post in posts
    ]


def conclude(reply: AssessResponse) -> None:
    """Sets the finding and its reasons from the rest of the reply."""

    def add_posts(code: str, message: str, applies: Callable[[Post], Any]) -> bool:
        if positions := [position for position, post in enumerate(reply.posts) if applies(post)]:
            reply.reasons.add(code=code, message=f"{message}: {len(positions)} of {len(reply.posts)}", posts=positions)
        return bool(positions)

    if is_ponzi := reply.ponzi.verdict == Verdict.VERDICT_PONZI:
        reply.reasons.add(code="PONZI_CONTRACT", message="the contract was judged to be a Ponzi scheme")
    has_complaints = add_posts("COMPLAINTS", "posts that complain of fraud or lost money", lambda post: post.complaints)
    has_promises = add_posts("PROMISED_RETURNS", "posts that promise returns", lambda post: post.promised_returns)
    if not is_ponzi and reply.ponzi.verdict != Verdict.VERDICT_NO_SIGN:
        reply.reasons.add(
            code="CONTRACT_NOT_ASSESSED", message=reply.ponzi.not_assessed or "the contract got no clear verdict"
        )
    # The patterns are English, and only the text services can tell whether a post is.
    add_posts(
        "POSTS_NOT_ASSESSED",
        "posts that could not be read",
        lambda post: not (post.sentiment.HasField("score") or post.sarcasm.HasField("sarcastic")),
    )
    if is_ponzi or (has_promises and has_complaints):
        reply.finding = Finding.FINDING_HIGH_RISK
    elif has_promises or has_complaints:
        reply.finding = Finding.FINDING_WARNING_SIGNS
    else:
        reply.finding = Finding.FINDING_CANNOT_ASSESS if reply.reasons else Finding.FINDING_NO_SIGN


async def assess(request: AssessRequest, ask: Callable[[str, str, Any], Awaitable[Any]]) -> AssessResponse:
    """`ask` takes a signal's name, a method and its request."""
    asked: dict[str, tuple[str, Any]] = {"ponzi": ("Score", check(request).contract)}
    items: list[Any] = [{"text": post} for post in request.posts]
    if items:
        asked["sentiment"] = ("ScoreBatch", sentiment_pb2.ScoreBatchRequest(items=items))
        asked["sarcasm"] = ("ScoreBatch", sarcasm_pb2.ScoreBatchRequest(items=items))
    posts, replies = await asyncio.gather(
        asyncio.to_thread(_read_posts, request.posts),
        asyncio.gather(*(ask(signal_name, *call) for signal_name, call in asked.items()), return_exceptions=True),
    )
    found = AssessResponse(posts=posts)
    for signal_name, reply in zip(asked, replies, strict=True):
        if isinstance(reply, FourtellError) and not isinstance(reply, _CALLERS_FAULT):
            found.missing.add(domain=signal_name, cause=error_message(reply))
        elif isinstance(reply, BaseException):
            raise reply
        elif signal_name == "ponzi":
            found.ponzi.CopyFrom(reply)
        else:
            for post, result in zip(found.posts, reply.results, strict=True):
                if result.HasField("error"):
                    found.missing.add(domain=signal_name, cause=result.error)
                else:
                    getattr(post, signal_name).CopyFrom(result)
    if all(isinstance(reply, FourtellError) for reply in replies):
        raise Unavailable("; ".join(missing.cause.message for missing in found.missing))
    found.partial = bool(found.missing)
    conclude(found)
    return found
