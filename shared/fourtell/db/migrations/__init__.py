"""Alembic's environment, and the revisions of the tables that all signals share."""
