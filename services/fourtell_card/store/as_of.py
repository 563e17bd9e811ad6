"""Features as they were known at any time. This reads a card's whole history, so scoring avoids it."""

from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from fourtell.decisions.labels import RANK, labels
from fourtell_card.features.batch import FeatureBatch
from fourtell_card.features.card_history import card_pasts
from fourtell_card.features.columns import DAY
from fourtell_card.features.definitions import compute_features
from fourtell_card.features.history import DAYS, SETTLED_AGE, CardPast, Reports
from fourtell_card.labelling import FRAUD
from fourtell_card.payment import Payment, as_columns
from fourtell_card.settings import CardSettings
from fourtell_card.store.tables import payments

_FACTS = "card merchant merchant_name category time known_time amount currency time_zone latitude longitude"


def past_as_of(
    connection: sa.Connection, payment: Payment, known_time: int, settings: CardSettings, currency: str
) -> tuple[CardPast, Reports]:
    """Leaves out the stored payment that has this one's key."""
    known = (payments.c.known_time <= known_time) & (payments.c.payment != payment.key)
    earlier = sa.select(*payments.c[tuple(_FACTS.split())]).where(
        known, payments.c.card == payment.card, payments.c.time <= payment.time
    )
    rows = connection.execute(earlier.order_by(payments.c.time, payments.c.arrival)).all() if payment.card else []
    columns = as_columns([*rows, replace(payment, known_time=known_time, attributes={})], settings, currency)
    # In time order and all known, which spares the look-back its work for late payments.
    ((_, past),) = card_pasts(replace(columns, known_time=np.arange(len(columns))))

    reports, today = Reports.empty(1), payment.time // DAY
    day = payments.c.time // sa.literal_column(str(DAY), sa.BigInteger)
    in_range = known & (payments.c.time >= (today - DAYS + 1) * DAY) & (payments.c.time < (today + 1) * DAY)
    standing = sa.select(labels.c.label == FRAUD).filter_by(namespace=payment.namespace, signal="card")
    standing = standing.where(labels.c.subject == payments.c.payment, labels.c.known_time <= known_time)
    is_fraud = standing.order_by(*(column.desc() for column in labels.c[RANK])).limit(1).scalar_subquery()
    by_day = sa.select(day, sa.func.count(), sa.func.count().filter(is_fraud)).where(in_range).group_by(day)
    for number, count, frauds in (
        connection.execute(by_day.where(payments.c.merchant == payment.merchant)) if payment.merchant else ()
    ):
        reports.merchant_payments[0, today - number] = count if today - number >= SETTLED_AGE else 0
        reports.merchant_frauds[0, today - number] = frauds
    for number, _, frauds in connection.execute(by_day.where(payments.c.card == payment.card)) if payment.card else ():
        reports.card_frauds[0, today - number] = frauds
    return CardPast(past.totals[-1:], past.recent[-1:], past.familiar[-1:]), reports


def features_as_of(
    connection: sa.Connection, payment: Payment, known_time: int, settings: CardSettings, currency: str
) -> FeatureBatch:
    columns = as_columns([replace(payment, known_time=known_time)], settings, currency)
    return compute_features(columns, *past_as_of(connection, payment, known_time, settings, currency))
