"""Made-up businesses and their honest customers. Every business draws its own habits, so that no quirk is shared."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, field

DAY, HOUR, MINUTE = 86_400, 3600, 60
DAYS = 120
# The fields that a business may send, with the share of businesses that do.
_SENT = {"merchant": 0.85, "category": 0.6, "place": 0.3, "customer_id": 0.55, "device_id": 0.5, "ip": 0.5}
_SENT |= {"email": 0.4, "payment_outcome": 0.35}
# How busy each local hour is.
_DAYTIME = (2, 1, 0.6, 0.5, 0.5, 1, 2, 4, 6, 7, 8, 8, 9, 9, 8, 8, 8, 9, 9, 9, 8, 7, 5, 3)


@dataclass
class Customer:
    """`ids` are what the next payment is sent with."""

    ids: dict[str, str]
    usual_amount: float
    home: tuple[float, float]
    merchants: list[int]
    start: float = 0.0
    end: float = DAYS * DAY


@dataclass
class Business:
    name: str
    rng: random.Random
    customers: list[Customer] = field(default_factory=list)

    def __post_init__(self) -> None:
        rng = self.rng
        self.sent = {name for name, share in _SENT.items() if rng.random() < share}
        self.usual_amount = self.between(9, 260)
        self.spread_between_cards, self.spread = rng.uniform(0.2, 0.8), rng.uniform(0.2, 1.05)
        self.payments_a_day = self.between(0.015, 3.5)
        self.one_off_share = rng.choice([0, 0.1, 0.5, 0.9]) if self.payments_a_day < 0.5 else 0.02
        self.merchant_count = round(self.between(2, 600))
        # A caller who sends no zone gives UTC's hour, which says little.
        self.clock_shift = rng.choice([0, 0, 0, rng.uniform(-10, 10)])
        night = self.between(0.3, 8)
        self.hour_weights = [weight + night for weight in _DAYTIME]
        self.address_churn, self.shared_address_share = rng.uniform(0.03, 0.6), rng.choice([0, 0.02, 0.15])
        # Tills and kiosks, which many honest cards use.
        self.shared_device_share = rng.choice([0, 0, 0, 0.03])
        self.place_noise = self.between(0.02, 0.8)
        self.decline_rate, self.repeat_rate = rng.uniform(0.02, 0.1), self.between(0.01, 0.15)
        self.large_purchase_share = self.between(0.0003, 0.02)
        self.label_days = self.between(3, 30)
        # Coffees, fares and apps, which say nothing of what a card usually spends.
        self.small_purchase_share = rng.choice([0, 0, rng.uniform(0.02, 0.4)])

    def between(self, low: float, high: float) -> float:
        """Evenly spread on a log scale."""
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def new_id(self) -> str:
        return f"{self.rng.getrandbits(52):x}"

    def new_customer(self) -> Customer:
        rng = self.rng
        ids = {name: self.new_id() for name in ("card_id", "customer_id", "device_id", "ip", "email")}
        merchants = [self.any_merchant() for _ in range(round(self.between(1, 90)))]
        usual_amount = self.usual_amount * rng.lognormvariate(0, self.spread_between_cards)
        return Customer(ids, usual_amount, self.any_place(), merchants)

    def any_merchant(self) -> int:
        return int(self.merchant_count * self.rng.random() ** 1.6)

    def any_place(self) -> tuple[float, float]:
        return self.rng.uniform(-40, 58), self.rng.uniform(-120, 130)

    def at_usual_hour(self, time: float) -> float:
        hour = self.rng.choices(range(24), self.hour_weights)[0] + self.rng.random()
        return time // DAY * DAY + hour * HOUR

    def payment(
        self, ids: dict[str, str], time: float, amount: float, merchant: int, place: tuple[float, float], declined: bool
    ) -> dict:
        row: dict = {name: value for name, value in ids.items() if name == "card_id" or name in self.sent}
        if self.rng.random() < 0.1:
            row.pop("device_id", None)
        row |= {"time": time + self.clock_shift * HOUR, "amount": round(amount, 2), "label": 0}
        if "merchant" in self.sent:
            row["merchant"] = f"{self.name} {merchant}"
        if "category" in self.sent:
            row["category"] = str(merchant % 12)
        if "place" in self.sent:
            row["latitude"], row["longitude"] = (each + self.rng.gauss(0, self.place_noise) for each in place)
        if "payment_outcome" in self.sent and declined:
            row["payment_outcome"] = "declined"
        return row

    def honest_payments(self, count: int) -> Iterator[dict]:
        """Adds customers until they have made about that many."""
        made = 0
        while made < count:
            customer, rng = self.new_customer(), self.rng
            if self.customers and rng.random() < 0.1:
                # A household, or one person's other card.
                other = rng.choice(self.customers)
                shared = rng.choice([("ip",), ("ip", "device_id"), ("ip", "device_id", "customer_id", "email")])
                customer.ids |= {name: other.ids[name] for name in shared}
                customer.home = other.home
            customer.start = rng.choice([0, rng.uniform(0, DAYS * DAY)])
            self.customers.append(customer)
            for row in self._payments_of(customer):
                made += 1
                yield row

    def _times(self, customer: Customer) -> list[float]:
        rng, rate = self.rng, self.payments_a_day * self.rng.gammavariate(2, 0.5)
        if rng.random() < self.one_off_share:
            customer.start = rng.uniform(0, DAYS * DAY)
            return [self.at_usual_hour(customer.start)]
        times, time = [], customer.start
        while (time := time + rng.expovariate(rate / DAY)) < customer.end:
            times.append(self.at_usual_hour(time))
        return sorted(times)

    def _payments_of(self, customer: Customer) -> Iterator[dict]:
        rng, devices, place, back_home = self.rng, [customer.ids["device_id"]], customer.home, 0.0
        addresses, previous = [customer.ids["ip"]], -math.inf
        for time in self._times(customer):
            if time - previous > 10 * HOUR:
                if rng.random() < 0.015:
                    place, back_home = self.any_place(), time + rng.uniform(2, 12) * DAY
                elif time > back_home:
                    place = customer.home
            previous = time
            if rng.random() < 0.03:
                devices.append(self.new_id())
            if rng.random() < self.address_churn:
                addresses.append(self.new_id())
            ids = customer.ids | {
                "device_id": rng.choice(devices[-2:]),
                "ip": rng.choice([addresses[0], addresses[-1]]),
            }
            if rng.random() < self.shared_address_share:
                ids["ip"] = f"{self.name} carrier {int(30 * rng.random() ** 2)}"
            if rng.random() < self.shared_device_share:
                ids["device_id"] = f"{self.name} kiosk {rng.randrange(3)}"
            merchant = rng.choice(customer.merchants) if rng.random() < 0.8 else self.any_merchant()
            # Now and then a holiday or a sofa, and now and then a check of the card.
            unusual = rng.choices([1, self.between(3, 20), 0], [0.98, self.large_purchase_share, 0.008])[0]
            amount = customer.usual_amount * rng.lognormvariate(0, self.spread) * unusual
            if rng.random() < self.small_purchase_share:
                amount = self.between(1, 12)
            # A retry after a decline, a round of drinks, or a walk through the shops.
            for _ in range(1 + (rng.random() < self.repeat_rate) * round(self.between(1, 5))):
                yield self.payment(ids, time, amount, merchant, place, declined := rng.random() < self.decline_rate)
                # A basket that is split, or a clock that is coarse, gives no gap at all.
                time += rng.choices([0, self.between(1, 3 * HOUR)], [0.2, 0.8])[0]
                if not declined:
                    amount = customer.usual_amount * rng.lognormvariate(-0.3, self.spread)
                    merchant = rng.choice([merchant, self.any_merchant()])
