"""RSS and Atom. A feed has no history to page through, so what it lists is sent, and the store drops repeats."""

import io
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from http import HTTPStatus
from typing import Any

import feedparser
import httpx

from fourtell.errors import InvalidInput, Overloaded, Unavailable
from fourtell.sentiment.v1.index_pb2 import IngestRequest, Story
from fourtell_sentiment.feeds.fetching import fetch, story_from

# Some publishers write an emoji as two surrogates, on which feedparser fails.
_HALF_AN_EMOJI = re.compile(rb"&#(?:5[5-7]\d{3}|x[dD][89a-fA-F][0-9a-fA-F]{2});")
_VALIDATORS = {"etag": "if-none-match", "last-modified": "if-modified-since"}


def _story(entry: Any, source: str) -> Story:
    parts = entry.get("published_parsed") or entry.get("updated_parsed")
    published = datetime(*parts[:5], min(parts[5], 59), tzinfo=UTC) if parts and 1970 < parts[0] < 9999 else None  # type: ignore[misc]
    link = entry.get("link") or entry.get("id", "")
    return story_from(
        entry.get("title", ""), entry.get("summary", ""), link, entry.get("source", {}).get("title", source), published
    )


class RssFeed:
    def __init__(self, url: str) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InvalidInput(f"--rss: {error}") from None
        self.name = self._url.host
        self._conditions: dict[str, str] = {}

    def poll(self) -> Iterator[IngestRequest]:
        reply, content = fetch(self._url, self._conditions)
        if reply.status_code == HTTPStatus.NOT_MODIFIED:
            return
        if not reply.is_success:
            kind = Overloaded if reply.status_code == HTTPStatus.TOO_MANY_REQUESTS else Unavailable
            raise kind(f"{self.name} answered {reply.status_code} {reply.reason_phrase}")
        kind_of_content = {"content-type": reply.headers.get("content-type", "")}
        try:
            # As a stream: feedparser takes bytes for the name of a file to open.
            parsed = feedparser.parse(io.BytesIO(_HALF_AN_EMOJI.sub(b"", content)), response_headers=kind_of_content)
        except (ValueError, OverflowError) as error:
            raise InvalidInput(f"{self.name} sent a feed that cannot be read ({type(error).__name__})") from None
        if not parsed.get("version"):
            raise InvalidInput(f"{self.name} sent something that is neither RSS nor Atom")
        stories = [_story(entry, parsed.feed.get("title", self.name)) for entry in parsed.entries]
        yield IngestRequest(items=sorted(stories, key=lambda story: story.time.seconds))
        # Reached only once the stories are stored.
        validators = {asked: reply.headers.get(told) for told, asked in _VALIDATORS.items()}
        self._conditions = {asked: value for asked, value in validators.items() if value and value.isascii()}
