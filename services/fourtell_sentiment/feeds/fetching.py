"""One bounded HTTP request to a feed, and its entries as stories."""

import re
import time
from collections.abc import Mapping
from datetime import datetime
from importlib.metadata import version

import httpx

from fourtell.contract import rules_of
from fourtell.errors import TooLarge, Unavailable
from fourtell.sentiment.v1.index_pb2 import Story
from fourtell.text.clean import unescaped

MAX_BYTES, _SECONDS = 10 * 2**20, 60
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


def fetch(url: httpx.URL, headers: Mapping[str, str]) -> tuple[httpx.Response, bytes]:
    """Errors name the host alone, since a feed's path or query may hold a secret."""
    deadline, content = time.monotonic() + _SECONDS, bytearray()
    sent = {"user-agent": f"Fourtell/{version('fourtell')}", **headers}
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


def story_from(title: str, summary: str, url: str, source: str, published: datetime | None) -> Story:
    """Markup is dropped from the title and the summary. The service refuses a text that is too long."""
    title, body = (" ".join(unescaped(_TAG.sub(" ", written)).split()) for written in (title, summary))
    longest_url = rules_of(Story.DESCRIPTOR.fields_by_name["url"]).string.max_len
    story = Story(
        title=title or body, body=body if title and body != title else "", url=url[:longest_url], source=source[:200]
    )
    if published and published.year > 1970:
        story.time.FromDatetime(published)
    return story
