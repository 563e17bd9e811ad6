"""The secret behind the hashes of stored ids. It is kept outside the database, which holds only its fingerprint."""

import hashlib

import sqlalchemy as sa

from fourtell.db.database import Database, lock, metadata
from fourtell.errors import SetupError
from fourtell.files import secret_in
from fourtell.settings import Settings

hash_key = sa.Table(
    "hash_key",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("fingerprint", sa.Text, nullable=False),
)


def _key_and_fingerprint(settings: Settings, stored: str | None) -> tuple[bytes, str]:
    """Refuses a key that is missing or different, with which every stored id would silently look new."""
    path = settings.home / "hash.key"
    if not (settings.hash_key or path.exists() or stored is None):
        raise SetupError(f"this database's hashing key is missing: restore {path}, or set FOURTELL_HASH_KEY")
    secret = settings.hash_key.get_secret_value() if settings.hash_key else secret_in(path)
    key = hashlib.sha256(secret.encode()).digest()
    if stored not in (None, fingerprint := hashlib.sha256(key).hexdigest()):
        source = "FOURTELL_HASH_KEY" if settings.hash_key else path
        raise SetupError(f"{source} is not the hashing key that this database's ids were stored with")
    return key, fingerprint


def check_hash_key(settings: Settings, database: Database) -> bytes | None:
    """Gives the key, if the database has been used with one. It only reads."""
    with database.reading() as connection:
        stored = connection.scalar(sa.select(hash_key.c.fingerprint))
    return _key_and_fingerprint(settings, stored)[0] if stored else None


def load_hash_key(settings: Settings, database: Database) -> bytes:
    """The first key that is used with a database is recorded, and any other is then refused."""
    if key := check_hash_key(settings, database):
        return key
    with database.writing() as connection:
        lock(connection, "hash key")
        key, fingerprint = _key_and_fingerprint(settings, connection.scalar(sa.select(hash_key.c.fingerprint)))
        connection.execute(database.upsert(hash_key).on_conflict_do_nothing(), {"id": 1, "fingerprint": fingerprint})
    return key
