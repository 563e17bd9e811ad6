"""The SQL database, SQLite or PostgreSQL: connections, migrations, backups and API keys."""
