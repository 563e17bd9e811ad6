"""Alembic's entry point. `fourtell.db.schema.migrate` supplies the connection and the transaction."""

from alembic import context

from fourtell.db.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
