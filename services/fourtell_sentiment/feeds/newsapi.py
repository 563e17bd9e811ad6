"""NewsAPI's /v2/everything (https://newsapi.org/docs/endpoints/everything), newest first, a page at a time."""

import hashlib
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

import httpx
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from fourtell.errors import FourtellError, InvalidInput, Overloaded, SetupError, Unavailable
from fourtell.sentiment.v1.index_pb2 import IngestRequest
from fourtell_sentiment.feeds.fetching import fetch, story_from

_PAGE_SIZE, _LONGEST_QUERY = 100, 500
# Articles are listed some time after they are published, so each poll looks back past the newest one seen.
_OVERLAP, _FIRST_LOOK = timedelta(hours=1), timedelta(days=2)
_TAKEN_DOWN = "[Removed]"
_PLAN_IS_OUT_OF_PAGES = "maximumResultsReached"


class _Article(BaseModel):
    title: str | None = None
    description: str | None = None
    url: str | None = None
    source: dict[str, str | None] | None = None
    published: AwareDatetime | None = Field(None, alias="publishedAt")


class _Page(BaseModel):
    status: str
    code: str = ""
    message: str = ""
    total: int = Field(0, alias="totalResults")
    articles: list[_Article] = []


def _iso(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S")


class NewsApiFeed:
    name = "NewsAPI"

    def __init__(self, url: str, key: str, query: str, complete_time: Callable[[str], datetime | None]) -> None:
        if not 0 < len(query) <= _LONGEST_QUERY:
            raise InvalidInput(f"--newsapi: a query is 1 to {_LONGEST_QUERY} characters")
        self._url, self._key, self._query, self._complete_time = url.rstrip("/"), key, query, complete_time
        self._feed = "newsapi " + hashlib.sha256(query.encode()).hexdigest()
        # Of a walk that was cut short: the newest and the oldest article that it had stored.
        self._walked: tuple[datetime, datetime] | None = None

    def poll(self) -> Iterator[IngestRequest]:
        """Progress is noted only after the last page, so a restart reads pages again and skips none."""
        reached = self._complete_time(self._feed)
        since = reached - _OVERLAP if reached else datetime.now(UTC) - _FIRST_LOOK
        until, number = self._walked and self._walked[1], 1
        while True:
            page = self._page(since, until, number)
            if page.code == _PLAN_IS_OUT_OF_PAGES:
                # The older articles are the first pages of a narrower search.
                if not self._walked or self._walked[1] == until:
                    raise Unavailable("NewsAPI's plan cannot page past articles that share one second")
                until, number = self._walked[1], 1
                continue
            yield IngestRequest(
                items=[
                    story_from(
                        each.title or "",
                        each.description or "",
                        each.url or "",
                        (each.source or {}).get("name") or "",
                        each.published,
                    )
                    for each in reversed(page.articles)
                    if each.title != _TAKEN_DOWN
                ]
            )
            if times := [
                *(each.published for each in page.articles if each.published and each.published >= since),
                *(self._walked or ()),
            ]:
                self._walked = (max(times), min(times))
            if not page.articles or number * _PAGE_SIZE >= page.total:
                break
            number += 1
        done = IngestRequest(feed=self._feed)
        done.complete_time.FromDatetime(max(since + _OVERLAP, self._walked[0] if self._walked else since))
        yield done
        self._walked = None

    def _page(self, since: datetime, until: datetime | None, number: int) -> _Page:
        asked = {"q": self._query, "language": "en", "sortBy": "publishedAt", "from": _iso(since)}
        asked |= {"pageSize": str(_PAGE_SIZE), "page": str(number)} | ({"to": _iso(until)} if until else {})
        reply, content = fetch(httpx.URL(f"{self._url}/v2/everything", params=asked), {"x-api-key": self._key})
        try:
            page = _Page.model_validate_json(content)
        except ValidationError:
            raise Unavailable(f"NewsAPI answered {reply.status_code} with something other than its JSON") from None
        if page.status == "ok" or page.code == _PLAN_IS_OUT_OF_PAGES:
            return page
        kind: type[FourtellError] = SetupError if reply.is_client_error else Unavailable
        if reply.status_code == HTTPStatus.TOO_MANY_REQUESTS or page.code in ("rateLimited", "apiKeyExhausted"):
            kind = Overloaded
        raise kind(f"NewsAPI says {page.code}: {page.message.replace(self._key, '[key]')}")
