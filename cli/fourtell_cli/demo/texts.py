"""Sample texts: news about three companies that ends in a sell-off, and posts that are sarcastic or sincere."""

import math
import random
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from fourtell.client import Client

_COMPANIES = {"ACME": "Acme", "GLBX": "Globex", "INIT": "Initech"}
# By label. Each takes a company and a number.
_HEADLINES = {
    "SENTIMENT_POSITIVE": (
        "{} beats estimates as sales rise {}%",
        "{} shares jump {}% on strong demand",
        "{} raises its outlook by {}%",
    ),
    "SENTIMENT_NEUTRAL": ("{} will hold {} meetings with investors", "{} publishes its {}-page annual report"),
    "SENTIMENT_NEGATIVE": (
        "{} misses estimates as sales fall {}%",
        "{} shares drop {}% on weak demand",
        "{} cuts its outlook by {}%",
    ),
}
_DAYS_OF_SELL_OFF = 3
# Whether each is sarcastic.
_POSTS = {"Oh great, outage number {} this week. Just what I needed.": True, "The update arrived after {} days.": False}


def _headlines(day: datetime, is_sell_off: bool) -> Iterator[tuple[datetime, str, str]]:
    """The time, title and label of each of a day's stories."""
    rng = random.Random(day.toordinal())
    for phase, (ticker, name) in enumerate(_COMPANIES.items()):
        mood = math.sin(day.toordinal() / 3 + 2 * phase)
        weights, stories = (
            ((0, 0.05, 1), 12) if is_sell_off else ((1.4 + mood, 0.6, 0.4 - 0.35 * mood), rng.randint(3, 5))
        )
        for label in rng.choices(list(_HEADLINES), weights, k=stories):
            title = rng.choice(_HEADLINES[label]).format(f"{name} (${ticker})", rng.randint(2, 60))
            yield day + timedelta(hours=rng.uniform(6, 20)), title, label


def send_stories(client: Client, days: Sequence[datetime]) -> None:
    """Ingests and labels a day at a time, since drift is looked for in the order in which labels come."""
    for day in days:
        headlines = sorted(_headlines(day, is_sell_off=day in days[-_DAYS_OF_SELL_OFF:]))
        items = [{"title": title, "source": "Sample Wire", "time": time.isoformat()} for time, title, _ in headlines]
        client.post("sentiment/ingest", {"items": items})
        period = {"start_time": day.isoformat(), "end_time": (day + timedelta(days=1)).isoformat()}
        stored = client.post("sentiment/list-stories", {**period, "revised": True, "page_size": 100})["stories"]
        label_of = {title: label for _, title, label in headlines}
        labels = [
            {"decision_id": story["decision_id"], "label": label_of[story["title"]], "source": "sample"}
            for story in stored
            if story["title"] in label_of
        ]
        if labels:
            client.post("sentiment/label", {"items": labels})


def send_posts(client: Client) -> None:
    posts = [(form.format(number), sarcastic) for number in range(2, 62) for form, sarcastic in _POSTS.items()]
    results = client.post("sarcasm/score-batch", {"items": [{"text": text} for text, _ in posts]})["results"]
    labels = [
        {"decision_id": result["decision_id"], "sarcastic": sarcastic, "source": "sample"}
        for result, (_, sarcastic) in zip(results, posts, strict=True)
    ]
    client.post("sarcasm/label", {"items": labels})
