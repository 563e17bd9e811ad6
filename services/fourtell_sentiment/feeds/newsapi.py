"""Reads NewsAPI's /v2/everything (https://newsapi.org/docs/endpoints/everything), newest first, a page at a time."""

import hashlib
import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from http import HTTPStatus

import httpx
from pydantic import BaseModel, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from fourtell.errors import FourtellError, InvalidInput, Overloaded, SetupError, Unavailable
from fourtell.sentiment.v1.index_pb2 import IngestRequest
from fourtell_sentiment.feeds.entries import Entry, stories_from
from fourtell_sentiment.feeds.fetching import FeedOptions, fetch

_log = logging.getLogger(__name__)

_PAGE_SIZE, _LONGEST_QUERY = 100, 500
# Articles are listed some time after they are published, so each poll looks back past the newest one seen.
_OVERLAP = timedelta(hours=1)
# A new search looks back this far, and so does a quiet one: the free plan lists articles a day late.
_LOOK_BACK = timedelta(days=2)
_TAKEN_DOWN = "[Removed]"
_OUT_OF_PAGES = "maximumResultsReached"


class NewsApiSettings(BaseSettings):
    """The `FOURTELL_NEWSAPI_*` environment variables."""

    model_config = SettingsConfigDict(
        env_prefix="FOURTELL_NEWSAPI_", env_ignore_empty=True, use_attribute_docstrings=True
    )

    key: SecretStr
    """Your NewsAPI key, for `ingest --newsapi`."""
    url: str = "https://newsapi.org"
    """NewsAPI's address, which you can change to that of a proxy."""


class _Article(BaseModel):
    title: str | None = None
    description: str | None = None
    url: str | None = None
    source: dict[str, str | None] | None = None
    published: str | None = Field(None, alias="publishedAt")

    def entry(self) -> Entry:
        source, url = (self.source or {}).get("name") or "", self.url or ""
        return Entry(self.title or "", self.description or "", url, source, guid=url, date=self.published or "")


class _Page(BaseModel):
    status: str
    code: str = ""
    message: str = ""
    total: int = Field(0, alias="totalResults")
    articles: list[_Article] = []

    @property
    def is_too_far_back(self) -> bool:
        return self.code == "parameterInvalid" and bool(re.search("too far|far back", self.message))


@dataclass(frozen=True)
class _Stored:
    """The publication times of the articles that a poll has stored so far."""

    oldest: datetime
    newest: datetime


def _iso(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S")


def _within_plan(since: datetime, message: str) -> datetime:
    """A later start: the first day that the refusal names, which may itself be refused, or the next."""
    if day := re.search(r"\d{4}-\d\d-\d\d", message):
        return max(datetime.fromisoformat(f"{day[0]}T00:00Z"), since + timedelta(days=1))
    return since + (datetime.now(UTC) - since) / 2


class NewsApiFeed:
    name = "NewsAPI"

    def __init__(
        self,
        query: str,
        settings: NewsApiSettings,
        options: FeedOptions,
        complete_time: Callable[[str], datetime | None],
    ) -> None:
        """`complete_time` gives the progress that the store has under a feed's name."""
        if not 0 < len(query) <= _LONGEST_QUERY:
            raise InvalidInput(f"--newsapi: a query is 1 to {_LONGEST_QUERY} characters")
        self._query, self._settings, self._options, self._complete_time = query, settings, options, complete_time
        self._feed = "newsapi " + hashlib.sha256(query.encode()).hexdigest()
        # Kept if a poll is cut short, so that the next one goes on from there.
        self._stored: _Stored | None = None

    def poll(self) -> Iterator[IngestRequest]:
        """Progress is noted only after the last page, so a restart reads pages again and skips none."""
        reached, quiet_until = self._complete_time(self._feed), datetime.now(UTC) - _LOOK_BACK
        since = reached - _OVERLAP if reached else quiet_until
        until, number = self._stored.oldest if self._stored else None, 1
        while True:
            page = self._page(since, until, number)
            if page.is_too_far_back:
                if since >= quiet_until:
                    raise SetupError(f"NewsAPI says {page.code}: {page.message}")
                since = min(quiet_until, _within_plan(since, page.message))
                _log.warning("NewsAPI's plan does not reach back to the last poll, so it reads from %s", _iso(since))
                continue
            if page.code == _OUT_OF_PAGES:
                # The older articles are the first pages of a narrower search.
                if not self._stored or self._stored.oldest == until:
                    raise Unavailable("NewsAPI's plan cannot page past articles that share one second")
                until, number = self._stored.oldest, 1
                continue
            stories = stories_from([each.entry() for each in page.articles if each.title != _TAKEN_DOWN], self._options)
            yield IngestRequest(items=stories)
            times = [time for story in stories if (time := story.time.ToDatetime(UTC)) >= since]
            if times := times + ([self._stored.oldest, self._stored.newest] if self._stored else []):
                self._stored = _Stored(min(times), max(times))
            if not page.articles or number * _PAGE_SIZE >= page.total:
                break
            number += 1
        done = IngestRequest(feed=self._feed)
        done.complete_time.FromDatetime(
            max(since + _OVERLAP, quiet_until, self._stored.newest if self._stored else since)
        )
        yield done
        self._stored = None

    def _page(self, since: datetime, until: datetime | None, number: int) -> _Page:
        """Raises for any refusal but the two that `poll` can work around."""
        params = {"q": self._query, "language": "en", "sortBy": "publishedAt", "from": _iso(since)}
        params |= {"pageSize": str(_PAGE_SIZE), "page": str(number)} | ({"to": _iso(until)} if until else {})
        url, key = f"{self._settings.url.rstrip('/')}/v2/everything", self._settings.key.get_secret_value()
        reply, content = fetch(httpx.URL(url, params=params), {"x-api-key": key}, self._options)
        try:
            page = _Page.model_validate_json(content)
        except ValidationError:
            raise Unavailable(f"NewsAPI answered {reply.status_code} with something other than its JSON") from None
        if page.status == "ok" or page.code == _OUT_OF_PAGES or page.is_too_far_back:
            return page
        kind: type[FourtellError] = SetupError if reply.is_client_error else Unavailable
        if reply.status_code == HTTPStatus.TOO_MANY_REQUESTS or page.code in ("rateLimited", "apiKeyExhausted"):
            kind = Overloaded
        raise kind(f"NewsAPI says {page.code}: {page.message.replace(key, '[key]')}")
