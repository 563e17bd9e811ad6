"""Made-up payments, contracts and stories. Every name says that it is a sample, and the labels are invented."""

import math
import random
from datetime import UTC, datetime, timedelta
from typing import Any

from fourtell.client import Client, ponzi
from fourtell.contract import rules_of
from fourtell.progress import note

_SHOPS = {
    "grocery_pos": ("Grocer", 60),
    "gas_transport": ("Fuel", 55),
    "food_dining": ("Diner", 35),
    "home": ("Hardware", 45),
}
_COMPANIES = {"ACME": "Acme", "GLBX": "Globex", "INIT": "Initech"}
_GOOD = ("{} beats estimates as sales rise {}%", "{} shares jump {}% on strong demand", "{} raises its outlook by {}%")
_BAD = ("{} misses estimates as sales fall {}%", "{} shares drop {}% on weak demand", "{} cuts its outlook by {}%")
_DULL = ("{} will meet investors in room {}", "{} files report number {}")
_POSTS = {"Oh great, outage number {} this week. Just what I needed.": True, "The update arrived after {} days.": False}
_DAYS = 21


def _payment(card: int, time: datetime, shop: str, category: str, amount: float) -> dict[str, Any]:
    return {
        "transaction_id": f"sample-{card}-{time:%Y%m%dT%H%M}",
        "card_id": f"sample-card-{card}",
        "time": time.isoformat(),
        "merchant": f"Sample {shop}",
        "category": category,
        "amount": round(amount, 2),
    }


def _payments(client: Client, today: datetime) -> None:
    payments, stolen = [], []
    for days_ago in range(_DAYS, 0, -1):
        day = today - timedelta(days=days_ago)
        # Seeded by the day, so that a second run repeats the first and adds nothing.
        rng = random.Random(day.toordinal())
        for card in range(12):
            category, (shop, usual) = rng.choice(list(_SHOPS.items()))
            payments.append(
                _payment(card, day + timedelta(hours=rng.uniform(9, 19)), shop, category, usual * rng.uniform(0.7, 1.4))
            )
        for step in range(3 if days_ago <= 4 else 0):
            time = day + timedelta(hours=22, minutes=25 * step)
            stolen.append(_payment(day.toordinal() % 12, time, "Electronics", "shopping_net", rng.uniform(850, 1150)))
    client.post("card/score-batch", {"items": sorted(payments + stolen, key=lambda payment: payment["time"])})
    judged = [(payment, False) for payment in payments[:60]] + [(payment, True) for payment in stolen[:4]]
    labels = [{"transaction_id": each["transaction_id"], "fraud": fraud, "source": "sample"} for each, fraud in judged]
    client.post("card/label", {"items": labels})


def _stories(client: Client, today: datetime) -> None:
    stories = []
    for days_ago in range(_DAYS, 0, -1):
        day = today - timedelta(days=days_ago)
        rng = random.Random(day.toordinal())
        for phase, (ticker, name) in enumerate(_COMPANIES.items()):
            mood = math.sin(day.toordinal() / 3 + 2 * phase)
            for _ in range(rng.randint(2, 6)):
                forms = rng.choices((_GOOD, _DULL, _BAD), (1.05 + mood, 0.6, 1.05 - mood))[0]
                title = rng.choice(forms).format(f"{name} (${ticker})", rng.randint(2, 30))
                stories.append(
                    {
                        "title": title,
                        "source": "Sample Wire",
                        "time": (day + timedelta(hours=rng.uniform(6, 20))).isoformat(),
                    }
                )
    for start in range(0, len(stories), 100):
        client.post("sentiment/ingest", {"items": stories[start : start + 100]})


def _posts(client: Client) -> None:
    posts = [(form.format(number), sarcastic) for number in range(2, 62) for form, sarcastic in _POSTS.items()]
    results = client.post("sarcasm/score-batch", {"items": [{"text": text} for text, _ in posts]})["results"]
    labels = [
        {"decision_id": result["decision_id"], "sarcastic": sarcastic, "source": "sample"}
        for result, (_, sarcastic) in zip(results, posts, strict=True)
    ]
    client.post("sarcasm/label", {"items": labels})


def send_all(client: Client) -> None:
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    note("Sending sample payments, a sample contract, stories and posts")
    _payments(client, today)
    doubler = rules_of(ponzi.ScoreRequest.DESCRIPTOR.fields_by_name["bytecode"]).string.example[0]
    client.ponzi.score(ponzi.ScoreRequest(bytecode=doubler))
    _stories(client, today)
    _posts(client)
