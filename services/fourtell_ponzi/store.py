"""Cached features, analysts' verdicts and the code seen at each address."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from fourtell.core import Caller, DecisionRecord, now_micros
from fourtell.db.bulk import insert_rows
from fourtell.db.database import Database, metadata
from fourtell.db.migrations.columns import SERIAL
from fourtell.decisions.labels import Label, NewLabel, add_labels, label_histories, standing
from fourtell.decisions.log import insert_decisions
from fourtell.errors import Conflict
from fourtell.inference.model import Model
from fourtell.ponzi.v1.ponzi_pb2 import VERDICT_PONZI, AnalystVerdict, GetFeaturesResponse
from fourtell.telemetry.stages import stage
from fourtell.v1.common_pb2 import Receipt
from fourtell_ponzi.constants import FEATURES_VERSION
from fourtell_ponzi.counts import COUNT_NAMES
from fourtell_ponzi.profile import Profile
from fourtell_ponzi.repository import CodeKey, CodeRecord

profiles = sa.Table(
    "ponzi_profiles",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("code_hash", sa.Text, primary_key=True),
    sa.Column("features_version", sa.Integer, primary_key=True),
    sa.Column("known_time", sa.BigInteger, nullable=False),
    # Little-endian float32, in the order of COUNT_NAMES, which never changes. Every other feature is under its name.
    sa.Column("counts", sa.LargeBinary, nullable=False),
    sa.Column("profile", sa.JSON, nullable=False),
)
# The latest decision that the model made on each code. An analyst's verdict judges the model by it.
latest_decisions = sa.Table(
    "ponzi_latest_decisions",
    metadata,
    sa.Column("namespace", sa.Text, primary_key=True),
    sa.Column("code_hash", sa.Text, primary_key=True),
    sa.Column("decision_id", sa.Text, nullable=False),
)
sightings = sa.Table(
    "ponzi_sightings",
    metadata,
    sa.Column("id", SERIAL, primary_key=True),
    sa.Column("namespace", sa.Text, nullable=False),
    sa.Column("chain", sa.Text, nullable=False),
    sa.Column("address", sa.Text, nullable=False),
    sa.Column("known_time", sa.BigInteger, nullable=False),
    # Null if the account could not be assessed.
    sa.Column("code_hash", sa.Text),
    # An upgrade of it changes this account's code.
    sa.Column("beacon", sa.Text),
    sa.Index("ponzi_sightings_by_address", "namespace", "chain", "address", "known_time"),
    sa.Index("ponzi_sightings_by_beacon", "namespace", "chain", "beacon"),
)


def _of_codes(table: sa.Table) -> sa.Select:
    """Two lists rather than a list of pairs, for which SQLite would not use the index."""
    return sa.select(table).where(
        table.c.namespace.in_(sa.bindparam("namespaces")), table.c.code_hash.in_(sa.bindparam("hashes"))
    )


_EVERY_VERSION = _of_codes(profiles).order_by(profiles.c.features_version)
_PROFILES = _of_codes(profiles).where(profiles.c.features_version == FEATURES_VERSION)
_REPLACE_DECISION = "ON CONFLICT (namespace, code_hash) DO UPDATE SET decision_id = excluded.decision_id"
_LATEST_DECISIONS = _of_codes(latest_decisions)


def _rows(connection: sa.Connection, query: sa.Select, keys: Collection[CodeKey]) -> list[tuple[CodeKey, sa.Row]]:
    lists = {"namespaces": list({key.namespace for key in keys}), "hashes": [key.code_hash for key in keys]}
    found = ((CodeKey(row.namespace, row.code_hash), row) for row in connection.execute(query, lists))
    return [(key, row) for key, row in found if key in keys]


def _profile(row: sa.Row) -> Profile:
    return Profile.from_json(np.frombuffer(row.counts, "<f4"), row.profile)


def _verdict(label: Label) -> AnalystVerdict:
    verdict = AnalystVerdict(ponzi=label.label == "ponzi", note=label.note, key_name=label.author)
    verdict.known_time.FromMicroseconds(label.known_time)
    return verdict


class PonziStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._add_profiles = database.upsert(profiles).on_conflict_do_nothing()

    def find(self, keys: Collection[CodeKey]) -> dict[CodeKey, CodeRecord]:
        known = {key: CodeRecord() for key in keys}
        with stage("sql.read", self._database.span_attributes), self._database.reading() as connection:
            for key, row in _rows(connection, _PROFILES, known):
                known[key].profile = _profile(row)
            for namespace in {key.namespace for key in keys}:
                hashes = [key.code_hash for key in keys if key.namespace == namespace]
                for code_hash, history in label_histories(connection, "ponzi", namespace, hashes).items():
                    known[CodeKey(namespace, code_hash)].verdict = _verdict(history[-1])
        return known

    def profiles_of(self, keys: Collection[CodeKey]) -> dict[tuple[CodeKey, int], Profile]:
        """Every stored profile of these codes, by its key and its version."""
        with stage("sql.read", self._database.span_attributes), self._database.reading() as connection:
            return {(key, row.features_version): _profile(row) for key, row in _rows(connection, _EVERY_VERSION, keys)}

    def record(self, model: Model, answers: Sequence[DecisionRecord], new: Mapping[CodeKey, Profile]) -> None:
        now = now_micros()
        # In one order everywhere, so that two replicas with the same new codes cannot deadlock.
        profile_rows = [
            key._asdict()
            | {"features_version": FEATURES_VERSION, "known_time": now}
            | {"counts": new[key].counts.astype("<f4").tobytes(), "profile": new[key].to_json()}
            for key in sorted(new)
        ]
        seen = [_sighting(answer, now) for answer in answers if "address" in answer.details]
        with stage("sql.commit", self._database.span_attributes), self._database.writing() as connection:
            if profile_rows:
                connection.execute(self._add_profiles, profile_rows)
            if seen:
                connection.execute(sightings.insert(), seen)
            insert_rows(connection, latest_decisions, _by_the_model(answers), _REPLACE_DECISION)
            insert_decisions(connection, model, list(map(_for_review, answers)))

    def label(self, caller: Caller, labels: Sequence[NewLabel]) -> list[Receipt | Conflict]:
        keys = {CodeKey(caller.namespace, label.subject) for label in labels}
        with stage("sql.commit", self._database.span_attributes), self._database.writing() as connection:
            judged = {key.code_hash: row.decision_id for key, row in _rows(connection, _LATEST_DECISIONS, keys)}
            labels = [replace(label, decision_id=judged.get(label.subject)) for label in labels]
            return add_labels(connection, "ponzi", caller, labels)

    def code_at(self, namespace: str, chain: str, address: str, known_time: int) -> str | None:
        query = (
            sa.select(sightings.c.code_hash)
            .filter_by(namespace=namespace, chain=chain, address=address.lower())
            .where(sightings.c.known_time <= known_time)
            .order_by(sightings.c.known_time.desc(), sightings.c.id.desc())
            .limit(1)
        )
        with stage("sql.read", self._database.span_attributes), self._database.reading() as connection:
            return connection.scalar(query)

    def features(self, key: CodeKey, known_time: int) -> GetFeaturesResponse:
        response = GetFeaturesResponse(code_hash=key.code_hash)
        with stage("sql.read", self._database.span_attributes), self._database.reading() as connection:
            for _, row in _rows(connection, _EVERY_VERSION.where(profiles.c.known_time <= known_time), [key])[-1:]:
                profile = _profile(row)
                counts = zip(COUNT_NAMES, profile.counts.tolist(), strict=True)
                response.features.update({name: share for name, share in counts if share} | profile.named_features())
                response.features_time.FromMicroseconds(row.known_time)
            history = label_histories(connection, "ponzi", key.namespace, [key.code_hash])[key.code_hash]
        if label := standing(history, known_time):
            response.analyst_verdict.CopyFrom(_verdict(label))
        return response


def _by_the_model(answers: Sequence[DecisionRecord]) -> list[dict[str, str]]:
    """Rows of `latest_decisions`, in the order of their keys."""
    latest = {
        CodeKey(answer.caller.namespace, answer.response.code_hash): answer.response.decision_id
        for answer in answers
        if answer.response.code_hash and not answer.response.evidence.HasField("analyst_verdict")
    }
    return [key._asdict() | {"decision_id": decision_id} for key, decision_id in sorted(latest.items())]


def _for_review(answer: DecisionRecord) -> DecisionRecord:
    """A person confirms the model's accusation once, for all the code's clones."""
    accused = answer.response.verdict == VERDICT_PONZI and not answer.response.evidence.HasField("analyst_verdict")
    return replace(answer, review=answer.response.code_hash) if accused else answer


def _sighting(answer: DecisionRecord, now: int) -> dict[str, object]:
    return {
        "namespace": answer.caller.namespace,
        "chain": answer.details["chain"],
        "address": answer.details["address"],
        "known_time": now,
        "code_hash": answer.response.code_hash or None,
        "beacon": next((hop.beacon for hop in answer.response.evidence.proxies if hop.beacon), None),
    }
