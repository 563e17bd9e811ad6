"""Analysts' verdicts on code, and their reach to near copies."""

from collections.abc import Collection, Mapping

import numpy as np
import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.db.bulk import in_chunks, insert_rows
from fourtell.decisions.labels import Label, label_histories
from fourtell.ponzi.v1.ponzi_pb2 import Account, AnalystVerdict
from fourtell_ponzi.near_copies import verdict_carries_over
from fourtell_ponzi.profile import Profile
from fourtell_ponzi.repository import CodeKey
from fourtell_ponzi.sketches import bands_of, similarity
from fourtell_ponzi.store.tables import is_superseded, of_codes, profiles, rescans, rows_of, sightings, sketch_bands

EVERY_VERSION = of_codes(profiles).order_by(profiles.c.features_version)

# Those that share the most bands are compared.
_MAX_VERDICTS_COMPARED, _MAX_SIGHTED_COMPARED = 20, 2000


def profile_in(row: sa.Row) -> Profile:
    return Profile.from_json(np.frombuffer(row.counts, "<f4"), row.profile)


def verdict_of(label: Label) -> AnalystVerdict:
    verdict = AnalystVerdict(ponzi=label.label == "ponzi", note=label.note, key_name=label.author)
    verdict.known_time.FromMicroseconds(label.known_time)
    return verdict


def latest_profiles(connection: sa.Connection, namespace: str, hashes: Collection[str]) -> dict[str, Profile]:
    return {
        key.code_hash: profile_in(row)
        for some in in_chunks(list(hashes))
        for key, row in rows_of(connection, EVERY_VERSION, {CodeKey(namespace, code_hash) for code_hash in some})
    }


def index_codes(connection: sa.Connection, codes: Mapping[CodeKey, Profile], *, has_verdict: bool) -> None:
    rows = [
        {"namespace": key.namespace, "has_verdict": has_verdict, "band": band, "code_hash": key.code_hash}
        for key in sorted(codes)
        for band in sorted(set(bands_of(codes[key].sketch).tolist()))
    ]
    insert_rows(connection, sketch_bands, rows, "ON CONFLICT DO NOTHING")


_SHARING_A_BAND = (
    sa.select(sketch_bands.c.code_hash)
    .filter_by(namespace=sa.bindparam("namespace"), has_verdict=sa.bindparam("has_verdict"))
    .where(sketch_bands.c.band.in_(sa.bindparam("bands")))
    .group_by(sketch_bands.c.code_hash)
    .order_by(sa.func.count().desc(), sketch_bands.c.code_hash)
    .limit(sa.bindparam("limit"))
)


def _resembling(
    connection: sa.Connection, namespace: str, profile: Profile, *, has_verdict: bool
) -> dict[str, Profile]:
    limit = _MAX_VERDICTS_COMPARED if has_verdict else _MAX_SIGHTED_COMPARED
    bands = bands_of(profile.sketch).tolist()
    asked = {"namespace": namespace, "has_verdict": has_verdict, "bands": bands, "limit": limit}
    return latest_profiles(connection, namespace, connection.scalars(_SHARING_A_BAND, asked).all())


def nearest_verdict(connection: sa.Connection, namespace: str, profile: Profile) -> AnalystVerdict | None:
    """The verdict on the most similar code whose verdict carries over. Between equals, an accusation wins."""
    candidates, found = _resembling(connection, namespace, profile, has_verdict=True), []
    for code_hash, history in label_histories(connection, "ponzi", namespace, candidates).items():
        verdict = verdict_of(history[-1])
        if verdict_carries_over(candidates[code_hash], profile, is_ponzi=verdict.ponzi):
            verdict.given_on.id = code_hash
            verdict.given_on.similarity = float(similarity(candidates[code_hash].sketch, profile.sketch))
            found.append(verdict)
    return max(found, key=lambda each: (each.given_on.similarity, each.ponzi, each.given_on.id), default=None)


def queue_rescans(connection: sa.Connection, namespace: str, judged: Collection[str]) -> list[Account]:
    """Queues and returns the accounts last seen running one of these codes, or a near copy without a verdict."""
    near = {
        code_hash
        for profile in latest_profiles(connection, namespace, judged).values()
        for code_hash, other in _resembling(connection, namespace, profile, has_verdict=False).items()
        if verdict_carries_over(profile, other, is_ponzi=True)
    }
    near -= label_histories(connection, "ponzi", namespace, near).keys()
    seen = sa.select(sightings.c.chain, sightings.c.address).filter_by(namespace=namespace).where(~is_superseded())
    queries = (seen.where(sightings.c.code_hash.in_(some)) for some in in_chunks(sorted({*judged, *near})))
    accounts = sorted(row for query in queries for row in connection.execute(query))
    queued = {"namespace": namespace, "known_time": now_micros()}
    rows = [queued | {"chain": chain, "address": address} for chain, address in accounts]
    insert_rows(connection, rescans, rows, "ON CONFLICT DO NOTHING")
    return [Account(chain=chain, address=address) for chain, address in accounts]
