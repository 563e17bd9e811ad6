"""Turns a feed's entries into stories."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fourtell.contract import rules_of
from fourtell.sentiment.v1.index_pb2 import Story
from fourtell.text.clean import unescaped
from fourtell_sentiment.feeds.dates import feed_times
from fourtell_sentiment.feeds.fetching import FeedOptions

_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


@dataclass(frozen=True)
class Entry:
    """An item of a feed, as it was written. The title and the summary may hold markup."""

    title: str
    summary: str
    url: str
    source: str
    guid: str
    date: str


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
    last_space = body.rfind(" ", 1, longest)
    cut = last_space if len(body) > longest and last_space != -1 else longest
    return body[:cut], body[cut:]


def _longest(field: str) -> int:
    return rules_of(Story.DESCRIPTOR.fields_by_name[field]).string.max_len
