"""Keeps the running totals on a card's payments right when the usual appending cannot."""

import numpy as np
import sqlalchemy as sa

from fourtell_card.features.history import thousandths
from fourtell_card.settings import CardSettings
from fourtell_card.store.history import totals_at
from fourtell_card.store.tables import payments

_RETOTAL = sa.text("""
    UPDATE card_payments
    SET running_count = :count + fresh.count, running_priced = :priced + fresh.priced,
        running_thousandths = :thousandths + fresh.thousandths
    FROM (
        SELECT payment, count(*) OVER so_far AS count, count(converted) OVER so_far AS priced,
            sum(thousandths) OVER so_far AS thousandths
        FROM card_payments WHERE card = :card AND time >= :time
        WINDOW so_far AS (ORDER BY time, arrival)
    ) AS fresh
    WHERE card_payments.payment = fresh.payment AND card_payments.card = :card AND card_payments.time >= :time
""")


def retotal(connection: sa.Connection, card: str, from_time: int) -> None:
    """For a late payment. The work grows only with the number of payments after it."""
    ((count, priced, total),) = totals_at(connection, [card], [from_time - 1]).tolist()
    connection.execute(
        _RETOTAL, {"card": card, "time": from_time, "count": count, "priced": priced, "thousandths": total}
    )


def reconvert(connection: sa.Connection, card: str, settings: CardSettings, currency: str) -> None:
    """For a card last seen by a model that read another currency."""
    rows = connection.execute(
        sa.select(*payments.c["payment", "amount", "currency"]).where(payments.c.card == card)
    ).all()
    amounts = np.array([row.amount * settings.rate(row.currency, currency) for row in rows])
    changes = [
        {"key": row.payment, "converted": None if np.isnan(amount) else amount, "thousandths": whole}
        for row, amount, whole in zip(rows, amounts.tolist(), thousandths(amounts).tolist(), strict=True)
    ]
    connection.execute(payments.update().where(payments.c.payment == sa.bindparam("key")), changes)
    retotal(connection, card, 0)
