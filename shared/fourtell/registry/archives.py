"""Bundles as zip archives in the store, from which any replica can fetch them."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.database import Database, metadata
from fourtell.errors import InvalidInput, NotFound, TooLarge
from fourtell.inference.bundle import MANIFEST, MODEL_CARD, Bundle

MAX_BUNDLE_BYTES = 512 * 2**20
_MAX_FILES = 100

bundles = sa.Table(
    "bundles",
    metadata,
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("signal", sa.Text, nullable=False),
    sa.Column("method", sa.Text, nullable=False),
    sa.Column("add_time", sa.BigInteger, nullable=False),
    # When a replica last tried to start with it as its configured model.
    sa.Column("start_time", sa.BigInteger),
    sa.Column("archive", sa.LargeBinary, nullable=False),
)


def pack(bundle: Bundle) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in (MANIFEST, MODEL_CARD, *bundle.manifest.checksums):
            if (bundle.path / name).exists():
                archive.writestr(zipfile.ZipInfo(name), (bundle.path / name).read_bytes())
    if content.tell() > MAX_BUNDLE_BYTES:
        raise TooLarge(f"{bundle.path} is over the limit of {MAX_BUNDLE_BYTES // 2**20} MiB for a bundle")
    return content.getvalue()


def unpack(content: bytes, folder: Path) -> None:
    try:
        archive = zipfile.ZipFile(io.BytesIO(content))
        files = archive.infolist()
        if len(files) > _MAX_FILES or sum(file.file_size for file in files) > MAX_BUNDLE_BYTES:
            raise TooLarge(f"a bundle may hold {_MAX_FILES} files and {MAX_BUNDLE_BYTES // 2**20} MiB at most")
        archive.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise InvalidInput(f"the bundle is not a readable zip archive: {error}") from None


def store_bundle(database: Database, bundle: Bundle, *, starting: bool = False) -> None:
    """Stores it unless it is there. `starting` also records that a replica is starting with it."""
    this_bundle = bundles.c.version == bundle.version
    with database.reading() as connection:
        is_stored = connection.scalar(sa.select(bundles.c.version).where(this_bundle))
    row = {"version": bundle.version, "signal": bundle.manifest.domain, "method": bundle.manifest.method}
    archive = b"" if is_stored else pack(bundle)
    with database.writing() as connection:
        if not is_stored:
            # Out of the pool, where its driver would keep a copy of the archive.
            connection.detach()
            database.allow_long_transaction(connection)
            connection.execute(
                database.upsert(bundles).on_conflict_do_nothing(), row | {"archive": archive, "add_time": now_micros()}
            )
        if starting:
            connection.execute(bundles.update().where(this_bundle).values(start_time=now_micros()))


def stored_archive(database: Database, signal_name: str, version: str) -> bytes:
    with database.reading() as connection:
        content = connection.scalar(sa.select(bundles.c.archive).filter_by(signal=signal_name, version=version))
    if content is None:
        raise NotFound(f"the store has no {signal_name} model {version}")
    return content


def list_bundles(connection: sa.Connection, signal_name: str) -> Sequence[Any]:
    query = sa.select(*bundles.c["version", "method", "add_time", "start_time"]).filter_by(signal=signal_name)
    return connection.execute(query.order_by(bundles.c.add_time)).all()
