"""Looks into a running deployment's database."""

import sqlalchemy as sa

from fourtell.db.database import Database


def every_row(url):
    """Each table's rows."""
    database, tables = Database(url), sa.MetaData()
    with database.reading() as connection:
        tables.reflect(connection)
        found = {
            name: connection.execute(table.select()).all()
            for name, table in tables.tables.items()
            if name not in ("bundles", "heartbeats")
        }
    database.engine.dispose()
    return found


def row_counts(url):
    return {name: len(rows) for name, rows in every_row(url).items()}
