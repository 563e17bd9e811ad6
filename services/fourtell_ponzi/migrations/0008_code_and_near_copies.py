"""Adds tables for code that is stored once, for finding near copies, and for accounts to score again."""

import numpy as np
import sqlalchemy as sa
from alembic import op

from fourtell.core import now_micros
from fourtell.db.migrations.columns import key, required

revision = "0008"
down_revision = "0007"

_PROFILES = """
    SELECT namespace, code_hash, profile FROM ponzi_profiles AS p
    WHERE EXISTS (SELECT 1 FROM {table} AS t WHERE t.namespace = p.namespace AND {matches})
"""
_WITH_A_VERDICT = _PROFILES.format(table="labels", matches="t.signal = 'ponzi' AND t.subject = p.code_hash")
_SIGHTED = _PROFILES.format(table="ponzi_sightings", matches="t.code_hash = p.code_hash")


def upgrade() -> None:
    op.add_column("ponzi_profiles", sa.Column("last_used", sa.BigInteger))
    # Any decision that is stored now may rest on any profile.
    op.execute(
        sa.text("UPDATE ponzi_profiles SET last_used = :now").bindparams(
            sa.bindparam("now", now_micros(), sa.BigInteger)
        )
    )
    op.create_index("ponzi_sightings_by_code", "ponzi_sightings", ["namespace", "code_hash"])
    op.create_table(
        "ponzi_code",
        *key(sa.Text, "namespace", "digest"),
        *required(sa.LargeBinary, "compressed"),
        *required(sa.BigInteger, "last_used"),
    )
    op.create_table(
        "ponzi_rescans", *key(sa.Text, "namespace", "chain", "address"), *required(sa.BigInteger, "known_time")
    )
    bands = op.create_table(
        "ponzi_sketch_bands",
        *key(sa.Text, "namespace"),
        *key(sa.Boolean, "has_verdict"),
        *key(sa.BigInteger, "band"),
        *key(sa.Text, "code_hash"),
    )
    for has_verdict, query in ((True, _WITH_A_VERDICT), (False, _SIGHTED)):
        stored = sa.text(query).columns(profile=sa.JSON).execution_options(yield_per=500)
        for rows in op.get_bind().execute(stored).partitions():
            indexed = [
                {"namespace": namespace, "has_verdict": has_verdict, "band": band, "code_hash": code_hash}
                for namespace, code_hash, profile in rows
                for band in _bands(profile["sketch"])
            ]
            op.bulk_insert(bands, indexed)


def _bands(sketch: list[int]) -> set[int]:
    return {band ^ place for place, band in enumerate(np.array(sketch, "<u2").view("<i8").tolist())}
