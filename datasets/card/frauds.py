"""Made-up frauds. Each function is one attack on a business, with its own size, pace and amounts."""

from collections.abc import Iterator

from datasets.card.populations import DAY, DAYS, HOUR, MINUTE, Business, Customer

_OWN_IDS = ("customer_id", "device_id", "ip", "email")


def _start(business: Business, victim: Customer | None = None) -> float:
    """Thieves keep no office hours, and some prefer the night."""
    rng = business.rng
    time = rng.uniform(victim.start if victim else 0, DAYS * DAY)
    return time // DAY * DAY + rng.uniform(-2, 5) * HOUR if rng.random() < 0.3 else time


def _loot(business: Business, usual_amount: float) -> float:
    """The typical amount of one attack."""
    if business.rng.random() < 0.3:
        return business.rng.lognormvariate(6.2, 1.3)
    return usual_amount * business.between(1.2, 14)


def _run(
    business: Business,
    ids: dict[str, str],
    time: float,
    count: int,
    gap: float,
    loot: float,
    place: tuple[float, float],
) -> Iterator[dict]:
    rng, merchant = business.rng, business.any_merchant()
    for _ in range(count):
        amount = loot * rng.lognormvariate(0, 0.45) if rng.random() < 0.85 else business.between(0.5, 25)
        yield business.payment(ids, time, amount, merchant, place, rng.random() < 0.3)
        time += rng.expovariate(1 / gap)
        merchant = merchant if rng.random() < 0.3 else business.any_merchant()


def stolen_card(business: Business) -> Iterator[dict]:
    """A customer's card is used by someone else, under another account."""
    rng, thief, victim = business.rng, business.new_customer(), business.rng.choice(business.customers)
    ids, place = thief.ids | {"card_id": victim.ids["card_id"]}, rng.choice([victim.home, thief.home])
    count, gap = round(business.between(1, 14)), business.between(MINUTE, 8 * HOUR)
    return _run(business, ids, _start(business, victim), count, gap, _loot(business, victim.usual_amount), place)


def takeover(business: Business) -> Iterator[dict]:
    """A customer's account and saved card are used from elsewhere."""
    thief, victim = business.new_customer(), business.rng.choice(business.customers)
    ids = victim.ids | {name: thief.ids[name] for name in ("device_id", "ip")}
    count, gap = round(business.between(1, 7)), business.between(MINUTE, 3 * HOUR)
    return _run(business, ids, _start(business, victim), count, gap, _loot(business, victim.usual_amount), thief.home)


def stranger(business: Business) -> Iterator[dict]:
    """A card that the business has never seen."""
    thief, count, gap = business.new_customer(), round(business.between(1, 5)), business.between(MINUTE, 5 * HOUR)
    return _run(business, thief.ids, _start(business), count, gap, _loot(business, thief.usual_amount), thief.home)


def _with_another_card(business: Business, ids: dict[str, str], kept: list[str]) -> dict[str, str]:
    other = business.rng.choice(business.customers) if business.rng.random() < 0.15 else business.new_customer()
    return business.new_customer().ids | {name: ids[name] for name in kept} | {"card_id": other.ids["card_id"]}


def many_cards(business: Business) -> Iterator[dict]:
    """One person or ring works through stolen cards, over hours or weeks, and hides only some of their traces."""
    rng, thief, time = business.rng, business.new_customer(), _start(business)
    kept, gap = rng.sample(_OWN_IDS, rng.randint(1, 4)), business.between(10 * MINUTE, 3 * DAY)
    loot, tries = _loot(business, business.usual_amount), business.between(1, 4)
    for _ in range(round(business.between(2, 22))):
        ids, count = _with_another_card(business, thief.ids, kept), 1 + int(rng.random() * tries)
        yield from _run(business, ids, time, count, business.between(MINUTE, 6 * HOUR), loot, thief.home)
        time += rng.expovariate(1 / gap)


def card_testing(business: Business) -> Iterator[dict]:
    """A script tries small payments, to learn which cards work."""
    rng, thief, time, merchant = business.rng, business.new_customer(), _start(business), business.any_merchant()
    kept, gap, amount = rng.sample(_OWN_IDS, rng.randint(1, 4)), business.between(2, 400), business.between(0.3, 25)
    ids, change = thief.ids, rng.choice([1, 1, 1, 0.4, 0.03])
    for _ in range(round(business.between(8, 90))):
        yield business.payment(ids, time, amount * rng.lognormvariate(0, 0.3), merchant, thief.home, rng.random() < 0.8)
        ids = _with_another_card(business, thief.ids, kept) if rng.random() < change else ids
        time += rng.expovariate(1 / gap)


def slow_drain(business: Business) -> Iterator[dict]:
    """Larger payments hide among the cardholder's own, for a week or two."""
    victim, count = business.rng.choice(business.customers), round(business.between(3, 14))
    ids, loot = (
        business.new_customer().ids | {"card_id": victim.ids["card_id"]},
        victim.usual_amount * business.between(2, 8),
    )
    return _run(business, ids, _start(business, victim), count, business.between(0.4, 2) * DAY, loot, victim.home)


ATTACKS = (stolen_card, takeover, stranger, many_cards, card_testing, slow_drain)


def disputed(business: Business, honest: list[dict], count: int) -> Iterator[tuple[dict, str]]:
    """Ordinary payments that turn out to be fraud: their buyers deny them, or their merchant was compromised."""
    rng = business.rng
    for row in rng.choices(honest, [row["amount"] ** 0.5 + 1e-9 for row in honest], k=round(count * rng.random())):
        yield row, "friendly"
    left = count * rng.choice([0, 3, 8]) if "merchant" in business.sent and business.merchant_count > 15 else 0
    while left > 0:
        first = rng.choice(honest)
        end, share = first["time"] + rng.uniform(14, 70) * DAY, rng.uniform(0.6, 1.6)
        for row in honest:
            if row["merchant"] == first["merchant"] and first["time"] <= row["time"] < end and rng.random() < share:
                left -= 1
                yield row, "compromised_merchant"
        left -= 1
