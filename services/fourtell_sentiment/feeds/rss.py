"""Reads an RSS or Atom feed. It has no history to page through, so all that it lists is sent each time."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any

import feedparser
import httpx

from fourtell.errors import InvalidInput, Overloaded, Unavailable
from fourtell.sentiment.v1.index_pb2 import IngestRequest
from fourtell_sentiment.feeds.entries import Entry, stories_from
from fourtell_sentiment.feeds.fetching import FeedOptions, fetch

# Some publishers write an emoji as two surrogates, on which feedparser fails.
_SURROGATE = re.compile(rb"&#(?:5[5-7]\d{3}|x[dD][89a-fA-F][0-9a-fA-F]{2});")
# Each validator in a reply, and the request header that sends it back.
_VALIDATORS = {"etag": "if-none-match", "last-modified": "if-modified-since"}


def _entries(parsed: Any, default_source: str) -> list[Entry]:
    """Dates stay as text, because feedparser takes a zone that it does not know for UTC."""
    ids = [entry.get("id") or entry.get("link", "") for entry in parsed.entries]
    uses = Counter(ids)
    return [
        Entry(
            title=entry.get("title", ""),
            summary=entry.get("summary", ""),
            url=entry.get("link") or guid,
            source=entry.get("source", {}).get("title") or parsed.feed.get("title") or default_source,
            # An id that several entries share identifies none of them.
            guid=guid if uses[guid] == 1 else "",
            date=entry.get("published") or dict(entry).get("updated", ""),
        )
        for entry, guid in zip(parsed.entries, ids, strict=True)
    ]


class RssFeed:
    def __init__(self, url: str, options: FeedOptions) -> None:
        try:
            self._url = httpx.URL(url)
        except httpx.InvalidURL as error:
            raise InvalidInput(f"--rss: {error}") from None
        if self._url.scheme not in ("http", "https"):
            raise InvalidInput("--rss: give an address that begins with https:// or http://")
        self.name, self._options = self._url.host, options
        self._conditional_headers: dict[str, str] = {}

    def poll(self) -> Iterator[IngestRequest]:
        reply, content = fetch(self._url, self._conditional_headers, self._options)
        if reply.status_code == HTTPStatus.NOT_MODIFIED:
            return
        if not reply.is_success:
            kind = Overloaded if reply.status_code == HTTPStatus.TOO_MANY_REQUESTS else Unavailable
            hint = "; it may want a --user-agent that names you" if reply.status_code == HTTPStatus.FORBIDDEN else ""
            raise kind(f"{self.name} answered {reply.status_code} {reply.reason_phrase}{hint}")
        content_type = {"content-type": reply.headers.get("content-type", "")}
        try:
            # As a stream: feedparser takes bytes for the name of a file to open.
            parsed = feedparser.parse(io.BytesIO(_SURROGATE.sub(b"", content)), response_headers=content_type)
        except (ValueError, OverflowError) as error:
            raise InvalidInput(f"{self.name} sent a feed that cannot be read ({type(error).__name__})") from None
        if not parsed.get("version"):
            raise InvalidInput(f"{self.name} sent something that is neither RSS nor Atom")
        yield IngestRequest(items=stories_from(_entries(parsed, self.name), self._options))
        # Reached only once the stories are stored.
        validators = {header: reply.headers.get(validator) for validator, header in _VALIDATORS.items()}
        self._conditional_headers = {header: value for header, value in validators.items() if value and value.isascii()}
