"""The clock that stories get their known times from, and that readings close by.

It is a row in the store, so it never runs backwards, whichever replica's own clock is behind. Advancing it locks the
row until the transaction ends. A reader that has advanced it therefore sees every story that was known earlier, and no
story that arrives afterwards can be known earlier.
"""

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.database import Database
from fourtell_sentiment.index.tables import index_clocks


def advance_clock(database: Database, connection: sa.Connection, namespace: str) -> int:
    """The present, in microseconds: later than any time that was given out before."""
    insert = database.upsert(index_clocks).values(namespace=namespace, time=now_micros())
    proposed, last = insert.excluded.time, index_clocks.c.time
    later = {"time": sa.case((proposed > last, proposed), else_=last + 1)}
    upsert = insert.on_conflict_do_update(index_elements=["namespace"], set_=later)
    return connection.execute(upsert.returning(index_clocks.c.time)).scalar_one()
