"""The Ponzi signal's reads and writes, each in one transaction."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

import sqlalchemy as sa

from fourtell.core import Caller, DecisionRecord, now_micros
from fourtell.db.bulk import insert_rows
from fourtell.db.database import Database
from fourtell.decisions.labels import NewLabel, add_labels, label_histories, standing
from fourtell.decisions.log import insert_decisions
from fourtell.errors import Conflict
from fourtell.inference.model import Model
from fourtell.ponzi.v1.ponzi_pb2 import Account, AnalystVerdict, Deployer, GetFeaturesResponse
from fourtell.telemetry.stages import stage
from fourtell.v1.common_pb2 import Receipt
from fourtell_ponzi.constants import FEATURES_VERSION
from fourtell_ponzi.counts import COUNT_NAMES
from fourtell_ponzi.profile import Profile
from fourtell_ponzi.repository import CodeKey, CodeRecord, ScoredBatch
from fourtell_ponzi.store import verdicts
from fourtell_ponzi.store.code import set_code_aside
from fourtell_ponzi.store.contract_features import deployer_of
from fourtell_ponzi.store.sightings import add_sightings, code_at
from fourtell_ponzi.store.tables import LAST_USED_STEP, latest_decisions, of_codes, profiles, rows_of

_PROFILES = of_codes(profiles).where(profiles.c.features_version == sa.bindparam("version"))
_LATEST_DECISIONS = of_codes(latest_decisions)
_REPLACE_DECISION = "ON CONFLICT (namespace, code_hash) DO UPDATE SET decision_id = excluded.decision_id"


class PonziStore:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._add_profiles = database.upsert(profiles).on_conflict_do_nothing()

    @contextmanager
    def _reading(self) -> Iterator[sa.Connection]:
        with stage("sql.read", self._database.span_attributes), self._database.reading() as connection:
            yield connection

    @contextmanager
    def _writing(self) -> Iterator[sa.Connection]:
        with stage("sql.commit", self._database.span_attributes), self._database.writing() as connection:
            yield connection

    def find(self, keys: Collection[CodeKey]) -> dict[CodeKey, CodeRecord]:
        records, stale = {key: CodeRecord() for key in keys}, now_micros() - LAST_USED_STEP
        with self._reading() as connection:
            for key, row in rows_of(connection, _PROFILES.params(version=FEATURES_VERSION), records):
                records[key].profile = verdicts.profile_in(row)
                records[key].is_stale = (row.last_used or row.known_time) < stale
            for namespace in {key.namespace for key in keys}:
                hashes = [key.code_hash for key in keys if key.namespace == namespace]
                for code_hash, history in label_histories(connection, "ponzi", namespace, hashes).items():
                    records[CodeKey(namespace, code_hash)].verdict = verdicts.verdict_of(history[-1])
        return records

    def nearest_verdict(self, namespace: str, profile: Profile) -> AnalystVerdict | None:
        with self._reading() as connection:
            return verdicts.nearest_verdict(connection, namespace, profile)

    def profiles_of(self, keys: Collection[CodeKey]) -> dict[tuple[CodeKey, int], Profile]:
        """Every stored profile of these codes, by its key and its version."""
        with self._reading() as connection:
            rows = rows_of(connection, verdicts.EVERY_VERSION, keys)
        return {(key, row.features_version): verdicts.profile_in(row) for key, row in rows}

    def deployer(self, namespace: str, chain: str, address: str, stated: str) -> Deployer | None:
        with self._reading() as connection:
            return deployer_of(connection, namespace, chain, address, stated)

    def record(self, model: Model, batch: ScoredBatch) -> None:
        now, codes = now_micros(), batch.codes
        # In one order everywhere, so that two replicas with the same new codes cannot deadlock.
        analysed = {key: profile for key in sorted(codes) if (profile := codes[key].profile)}
        new = {key: profile for key, profile in analysed.items() if codes[key].is_new}
        sighted = {CodeKey(each.namespace, each.response.code_hash) for each in batch.sightings} & analysed.keys()
        with self._writing() as connection:
            if new:
                connection.execute(self._add_profiles, [_profile_row(*pair, now) for pair in new.items()])
            for key in (key for key in analysed if codes[key].is_stale):
                current = profiles.update().filter_by(**key._asdict(), features_version=FEATURES_VERSION)
                connection.execute(current.values(last_used=now))
            # A verdict may be given before its code is ever scored.
            verdicts.index_codes(connection, {key: new[key] for key in new if codes[key].verdict}, has_verdict=True)
            verdicts.index_codes(connection, {key: analysed[key] for key in sighted}, has_verdict=False)
            insert_rows(connection, latest_decisions, _by_the_model(batch.decisions), _REPLACE_DECISION)
            add_sightings(connection, batch.sightings, now)
            insert_decisions(connection, model, set_code_aside(connection, batch.decisions, now))

    def label(self, caller: Caller, labels: Sequence[NewLabel]) -> tuple[list[Receipt | Conflict], list[Account]]:
        """A receipt for each label, and the accounts that run code which has now been called a scheme."""
        namespace = caller.namespace
        keys = {CodeKey(namespace, label.subject) for label in labels}
        with self._writing() as connection:
            judged = {key.code_hash: row.decision_id for key, row in rows_of(connection, _LATEST_DECISIONS, keys)}
            labels = [replace(label, decision_id=judged.get(label.subject)) for label in labels]
            results = add_labels(connection, "ponzi", caller, labels)
            added = {
                label.subject: label.label
                for label, result in zip(labels, results, strict=True)
                if isinstance(result, Receipt) and result.added
            }
            known = verdicts.latest_profiles(connection, namespace, added)
            judged_codes = {CodeKey(namespace, code_hash): profile for code_hash, profile in known.items()}
            verdicts.index_codes(connection, judged_codes, has_verdict=True)
            accused = {code_hash for code_hash, label in added.items() if label == "ponzi"}
            verdicts.queue_rescans(connection, namespace, added.keys() - accused)
            return results, verdicts.queue_rescans(connection, namespace, accused)

    def code_at(self, namespace: str, chain: str, address: str, known_time: int) -> str | None:
        with self._reading() as connection:
            return code_at(connection, namespace, chain, address, known_time)

    def features(self, key: CodeKey, known_time: int) -> GetFeaturesResponse:
        """From the latest version of the profile that existed then."""
        response = GetFeaturesResponse(code_hash=key.code_hash)
        with self._reading() as connection:
            rows = rows_of(connection, verdicts.EVERY_VERSION.where(profiles.c.known_time <= known_time), [key])
            history = label_histories(connection, "ponzi", key.namespace, [key.code_hash])[key.code_hash]
        for _, row in rows[-1:]:
            profile = verdicts.profile_in(row)
            counts = zip(COUNT_NAMES, profile.counts.tolist(), strict=True)
            response.features.update({name: share for name, share in counts if share} | profile.named_features())
            response.features_time.FromMicroseconds(row.known_time)
        if label := standing(history, known_time):
            response.analyst_verdict.CopyFrom(verdicts.verdict_of(label))
        return response


def _profile_row(key: CodeKey, profile: Profile, now: int) -> dict[str, object]:
    content = {"counts": profile.counts.astype("<f4").tobytes(), "profile": profile.to_json()}
    return key._asdict() | {"features_version": FEATURES_VERSION, "known_time": now} | content


def _by_the_model(decisions: Sequence[DecisionRecord]) -> list[dict[str, str]]:
    """Rows of `latest_decisions`, in the order of their keys."""
    latest = {
        CodeKey(decision.caller.namespace, decision.response.code_hash): decision.response.decision_id
        for decision in decisions
        if decision.response.code_hash and not decision.response.evidence.HasField("analyst_verdict")
    }
    return [key._asdict() | {"decision_id": decision_id} for key, decision_id in sorted(latest.items())]
