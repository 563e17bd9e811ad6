"""An HTTP request to a feed, with limits on its size and its time."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from importlib.metadata import version

import httpx

from fourtell.errors import TooLarge, Unavailable

MAX_BYTES, _SECONDS = 10 * 2**20, 60


@dataclass(frozen=True)
class FeedOptions:
    """What the user chose for all feeds."""

    # Is told why an entry was left out.
    report: Callable[[str], None]
    user_agent: str = ""
    # The zone of a date that names none, or an ambiguous one.
    zone: str = ""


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
