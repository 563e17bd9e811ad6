"""A store, read directly or used without a server."""

import sqlalchemy as sa

from fourtell.db.database import Database
from fourtell.registry.archives import store_bundle
from fourtell.registry.replicas import Replica
from fourtell.serving.servicer import local_servicer
from fourtell.settings import Settings
from fourtell.signal import SignalContext
from fourtell_cli.signals import SIGNALS


def every_row(url):
    """Each table's rows."""
    database, tables = Database(url), sa.MetaData()
    with database.reading() as connection:
        tables.reflect(connection)
        found = {
            name: connection.execute(table.select()).all()
            for name, table in tables.tables.items()
            if name not in ("bundles", "heartbeats", "replicas")
        }
    database.engine.dispose()
    return found


def make_active(database, bundle):
    """As if a replica had started with it."""
    store_bundle(database, bundle, starting=True)
    Replica(database, bundle.manifest.domain).report(bundle.version)


def context_of(signal_name, database):
    return SignalContext(SIGNALS[signal_name], Settings(), database)


def servicer_of(database, model):
    return local_servicer(context_of(model.manifest.domain, database), model)


def row_counts(url):
    return {name: len(rows) for name, rows in every_row(url).items()}
