"""Sample payments: everyday spending, a few stolen cards, and a ring of cards that share one device."""

import random
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from fourtell.client import Client

Payment = dict[str, Any]

# By category: a shop, and what people usually spend there.
_SHOPS = {
    "grocery_pos": ("Grocer", 60),
    "gas_transport": ("Fuel", 55),
    "food_dining": ("Diner", 35),
    "home": ("Hardware", 45),
}
_CUSTOMERS, _RING_CARDS = 12, 9
_DAYS_OF_THEFT, _PAYMENTS_IN_A_THEFT = 4, 3
_LABELLED_GOOD = 60


def _payment(owner: object, time: datetime, shop: str, category: str, amount: float, **ids: str) -> Payment:
    return {
        "transaction_id": f"sample-{owner}-{time:%Y%m%dT%H%M}",
        "card_id": f"sample-card-{owner}",
        "customer_id": f"sample-customer-{owner}",
        "device_id": f"sample-device-{owner}",
        "time": time.isoformat(),
        "merchant": f"Sample {shop}",
        "category": category,
        "amount": round(amount, 2),
        "currency": "USD",
        **ids,
    }


def _everyday_spending(day: datetime) -> list[Payment]:
    # Seeded by the day, so that a second run repeats the first and adds nothing.
    rng, payments = random.Random(day.toordinal()), []
    for customer in range(_CUSTOMERS):
        category, (shop, usual) = rng.choice(list(_SHOPS.items()))
        time, amount = day + timedelta(hours=rng.uniform(9, 19)), usual * rng.uniform(0.7, 1.4)
        payments.append(_payment(customer, time, shop, category, amount, ip=f"192.0.2.{customer + 1}"))
    return payments


def _theft(day: datetime) -> list[Payment]:
    """One customer's card makes large purchases from a stranger's device."""
    rng, victim = random.Random(day.toordinal()), day.toordinal() % _CUSTOMERS
    thief = {"device_id": f"sample-thief-{victim}", "ip": f"198.51.100.{victim + 1}"}
    times = [day + timedelta(hours=20, minutes=25 * step) for step in range(_PAYMENTS_IN_A_THEFT)]
    return [_payment(victim, time, "Electronics", "shopping_net", rng.uniform(850, 1150), **thief) for time in times]


def _ring(day: datetime) -> list[Payment]:
    """Cards that have never been seen each buy once, from one device. No single card's history shows it."""
    rng, shared = random.Random(day.toordinal()), {"device_id": "sample-ring-device", "ip": "203.0.113.7"}
    times = [day + timedelta(hours=22, minutes=11 * step) for step in range(_RING_CARDS)]
    return [
        _payment(f"ring-{time:%j%H%M}", time, "Gift Cards", "shopping_net", rng.choice((100, 150, 200, 250)), **shared)
        for time in times
    ]


def send_payments(client: Client, days: Sequence[datetime]) -> None:
    everyday = [payment for day in days for payment in _everyday_spending(day)]
    stolen = [payment for day in days[-_DAYS_OF_THEFT:] for payment in _theft(day)]
    ring = _ring(days[-1])
    client.post("card/score-batch", {"items": sorted(everyday + stolen, key=lambda payment: payment["time"])})
    # One at a time, so that the ring's last payment is the newest in the review queue.
    for payment in ring:
        client.post("card/score-batch", {"items": [payment]})
    labelled = {False: everyday[:_LABELLED_GOOD], True: [*stolen[:-_PAYMENTS_IN_A_THEFT], ring[0]]}
    labels = [
        {"transaction_id": payment["transaction_id"], "fraud": is_fraud, "source": "sample"}
        for is_fraud, payments in labelled.items()
        for payment in payments
    ]
    client.post("card/label", {"items": labels})
