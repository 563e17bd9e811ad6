"""What RSS and NewsAPI share: a bounded HTTP request, and the step from a feed's entries to stories."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import httpx

from fourtell.contract import rules_of
from fourtell.errors import TooLarge, Unavailable
from fourtell.sentiment.v1.index_pb2 import Story
from fourtell.text.clean import unescaped
from fourtell_sentiment.feeds.dates import feed_times

MAX_BYTES, _SECONDS = 10 * 2**20, 60
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


@dataclass(frozen=True)
class FeedOptions:
    """What the user chose for all feeds."""

    # Is told why an entry was left out.
    report: Callable[[str], None]
    user_agent: str = ""
    # The zone of a date that names none, or an ambiguous one.
    zone: str = ""


@dataclass(frozen=True)
class Entry:
    """An item of a feed, as it was written. The title and the summary may hold markup."""

    title: str
    summary: str
    url: str
    source: str
    guid: str
    date: str


def fetch(url: httpx.URL, headers: Mapping[str, str], options: FeedOptions) -> tuple[httpx.Response, bytes]:
    """Errors name the host alone, since a feed's path or query may hold a secret."""
    deadline, content = time.monotonic() + _SECONDS, bytearray()
    sent = {"user-agent": options.user_agent or f"Fourtell/{version('fourtell')}", **headers}
    try:
        # A redirect would take a key header along to another host.
        with httpx.stream("GET", url, headers=sent, timeout=20, follow_redirects="x-api-key" not in sent) as reply:
            for chunk in reply.iter_bytes():
                content += chunk
                if len(content) > MAX_BYTES:
                    raise TooLarge(f"{url.host} sent over {MAX_BYTES // 2**20} MiB")
                if time.monotonic() > deadline:
                    raise Unavailable(f"{url.host} took over {_SECONDS} s to answer")
    except httpx.HTTPError as error:
        raise Unavailable(f"{url.host} did not answer ({type(error).__name__})") from None
    return reply, bytes(content)


def stories_from(entries: Sequence[Entry], options: FeedOptions) -> list[Story]:
    """Oldest first. An entry whose date cannot be read is reported and left out, since any guess could be wrong."""
    stories = []
    for entry, published in zip(entries, feed_times([entry.date for entry in entries], options.zone), strict=True):
        story = _story(entry)
        if published:
            story.time.FromMicroseconds(published)
        elif entry.date.strip():
            options.report(
                f"{story.title[:80]!r} is dated {entry.date[:60]!r}, which is unreadable or has several meanings "
                "(--zone settles a zone's name)"
            )
            continue
        stories.append(story)
    return sorted(stories, key=lambda story: story.time.seconds)


def _story(entry: Entry) -> Story:
    """Each field is cut to the length that the service accepts."""
    title, body = (" ".join(unescaped(_TAG.sub(" ", written)).split()) for written in (entry.title, entry.summary))
    title, body = title_and_body(title, body if body != title else "")
    fields = {"title": title, "body": body, "url": entry.url, "source": entry.source, "guid": entry.guid}
    return Story(**{name: value[: _longest(name)] for name, value in fields.items()})  # type: ignore[arg-type]


def title_and_body(title: str, body: str) -> tuple[str, str]:
    """A post has no title, so its text becomes one, as far as a title's length allows."""
    if title:
        return title, body
    longest = _longest("title")
    cut = len(body) if len(body) <= longest else body.rfind(" ", 0, longest) % longest
    return body[:cut], body[cut:]


def _longest(field: str) -> int:
    return rules_of(Story.DESCRIPTOR.fields_by_name[field]).string.max_len
