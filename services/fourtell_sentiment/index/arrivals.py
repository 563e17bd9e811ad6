"""A story as it arrives: without its publisher's marks, with its companies, and with the keys to find its copies by."""

import hashlib
import re
import zlib
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from fourtell.card_numbers import masked
from fourtell.core import now_micros
from fourtell.feature_store.features import HOUR
from fourtell.messages import optional_time
from fourtell.sentiment.v1.index_pb2 import Story
from fourtell.text.clean import clean
from fourtell_sentiment.entities import Mention, Watchlist, ticker_of
from fourtell_sentiment.index.wording import Wording, contradict, same_body, same_headline

# How far apart in time a reworded copy, a copy under the same headline, and an edit can be from their story.
REWORDING_WINDOW, SYNDICATION_WINDOW, EDIT_WINDOW = 24 * HOUR, 48 * HOUR, 7 * 24 * HOUR
# A key begins with the number of its period, so that a look-up meets only stories from about the same time.
_KEY_PERIOD = 48 * HOUR
# A publisher that uses a headline again after this long, at a new address, has a daily column.
_RECURRING = 18 * HOUR
# A headline with this many terms tells one story, whatever summary each feed puts under it.
_SPECIFIC_HEADLINE = 6

_WIRE_PREFIX = re.compile(
    r"^(?:(?:(?:update|wrapup) \d+|corrected|correction|refile|rpt|breaking|exclusive) ?[-:] ?)+", re.IGNORECASE
)
_WIRES = ("reuters", "bloomberg", "ap", "associated press", "afp", "yahoo finance", "cnbc", "marketwatch", "wsj")


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def without_publisher(title: str, body: str, source: str) -> str:
    """A story's text. Aggregators add the publisher to the title, and to a summary that only repeats the title."""
    publishers = "|".join(map(re.escape, filter(None, (source.strip(), *_WIRES))))
    title = re.sub(rf"(?<=.) [-|\u2013\u2014] (?:{publishers})$", "", " ".join(title.split()), flags=re.IGNORECASE)
    if (body := body.strip()).startswith(title) and clean(body[len(title) :]) == clean(source):
        body = ""
    # WordPress ends every summary with the site's name.
    body = re.sub(r"The post .{1,300} appeared first on .{1,100}$", "", body)
    return f"{title}\n\n{body}".strip().replace("\0", "")


def mentions_in(text: str, source: str, watchlist: Watchlist) -> dict[str, Mention]:
    """A publisher that names itself in its story about another company is not a subject of that story."""
    mentions = watchlist.mentions(text)
    publisher = clean(source).removeprefix("the ")
    subjects = {
        ticker: mention
        for ticker, mention in mentions.items()
        if mention.in_headline or not any(publisher.startswith(spelling) for spelling in mention.spellings)
    }
    return subjects or mentions


@dataclass(frozen=True, eq=False)
class Content:
    """What a story says, where and when. Its parts are worked out when a comparison first needs them."""

    text: str
    source: str
    url: str
    time: int
    # The tickers that its sender gave.
    given: frozenset[str]
    watchlist: Watchlist

    @cached_property
    def mentions(self) -> dict[str, Mention]:
        return mentions_in(self.text, self.source, self.watchlist)

    @cached_property
    def subjects(self) -> tuple[str, ...]:
        """The companies of the headline, in order, or else those of the body."""
        in_headline = tuple(ticker for ticker, mention in self.mentions.items() if mention.in_headline)
        return in_headline or tuple(self.mentions)

    @cached_property
    def _title(self) -> str:
        return self.text.partition("\n\n")[0]

    @cached_property
    def is_correction(self) -> bool:
        prefix = _WIRE_PREFIX.match(self._title)
        return bool(prefix and "correct" in prefix[0].lower())

    @cached_property
    def headline_digest(self) -> str:
        """The same whatever the letter case, punctuation or wire prefix. A sign or a decimal point changes it.

        Released stores hold this digest, so it must not change.
        """
        title = re.sub(r"(?<=\d),(?=\d{3})", "", _WIRE_PREFIX.sub("", clean(self._title)))
        return digest(re.findall(r"(?:(?<!\w)[+-])?\d+(?:\.\d+)?|[^\W\d_]+", title))

    @cached_property
    def headline(self) -> Wording:
        """Without the companies, which are compared by ticker, however they are spelled."""
        spellings = " ".join(spelling for mention in self.mentions.values() for spelling in mention.spellings)
        return Wording.of(_WIRE_PREFIX.sub("", self._title), without=set(re.findall(r"\w+", spellings)))

    @cached_property
    def body(self) -> Wording:
        return Wording.of(self.text.partition("\n\n")[2])

    def is_same_item(self, other: "Content") -> bool:
        return (self.text, self.source, self.url, self.time) == (other.text, other.source, other.url, other.time)

    def repeats(self, earlier: "Content") -> bool:
        """Whether this has the same companies and the same content as an earlier story."""
        apart = abs(self.time - earlier.time)
        if apart > SYNDICATION_WINDOW or (self.is_correction and not earlier.is_correction):
            return False
        if self.source and self.source == earlier.source and self.url != earlier.url and apart > _RECURRING:
            return False
        if self.given and earlier.given and self.given.isdisjoint(earlier.given):
            # A file may have a row for each of one story's tickers.
            return self.is_same_item(earlier)
        if self.subjects != earlier.subjects:
            return False
        if self.headline_digest != earlier.headline_digest:
            is_reworded = apart <= REWORDING_WINDOW and same_headline(self.headline, earlier.headline)
            return is_reworded and same_body(self.body, earlier.body)
        if len(self.headline.terms) >= _SPECIFIC_HEADLINE:
            return not contradict(self.body, earlier.body)
        if bool(self.body.terms) != bool(earlier.body.terms):
            # "Company announcement" alone does not say which one it is.
            return bool(self.subjects or self.headline.directions)
        return same_body(self.body, earlier.body)


@dataclass(frozen=True)
class Arrival:
    """A story that a sender wants counted."""

    # The same each time that this very item is sent.
    story_id: str
    content: Content
    # A digest of the publisher and its own id for the story, or empty.
    guid: str
    # If the sender gave one.
    known_time: int | None

    @classmethod
    def of(cls, written: Story, watchlist: Watchlist) -> "Arrival":
        story = masked(written)
        published, known = optional_time(story, "time"), optional_time(story, "known_time")
        time = min(each for each in (published, known, now_micros()) if each is not None)
        text = without_publisher(story.title, story.body, story.source)
        source, url = story.source.replace("\0", ""), story.url.replace("\0", "")
        given = frozenset([ticker_of(story.ticker)] if story.ticker else [])
        # An entry with no date is known by its address, or it would be new again every other day.
        story_id = digest(text, source, url, *given, published or known or url or story.guid or time)
        guid = digest(source, story.guid) if story.guid else ""
        return cls(story_id, Content(text, source, url, time, given, watchlist), guid, known)

    @property
    def tickers(self) -> set[str]:
        return {*self.content.given, *self.content.mentions}

    @cached_property
    def _digests(self) -> dict[str, int]:
        """What a copy or an edit would share with this story, and for how long.

        Two headlines that differ by up to two terms each have a pair in common among their first four in any one order.
        """
        content = self.content
        terms = sorted(content.headline.term_set, key=lambda term: zlib.crc32(term.encode()))[:4]
        windows = {digest(content.subjects, pair): REWORDING_WINDOW for pair in combinations(terms, 2)}
        windows[content.headline_digest] = SYNDICATION_WINDOW
        return windows | ({self.guid: EDIT_WINDOW} if self.guid else {})

    @property
    def keys(self) -> list[str]:
        """The keys to store this story under."""
        return [f"{self.content.time // _KEY_PERIOD}:{each[:12]}" for each in self._digests]

    @property
    def search_keys(self) -> list[str]:
        """The keys under which the story that this one repeats or edits would be stored."""
        time = self.content.time
        return [
            f"{period}:{each[:12]}"
            for each, window in self._digests.items()
            for period in range((time - window) // _KEY_PERIOD, (time + window) // _KEY_PERIOD + 1)
        ]
