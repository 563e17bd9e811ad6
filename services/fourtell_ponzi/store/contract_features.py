"""Contracts and their deployers as events in the feature store.

There is a code event for each code that an address has been seen to run, and a deployment event for each address whose
deployer is known. They are apart because a deployer may be learned after the contract has been scored.
"""

import re
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa

from fourtell.core import now_micros
from fourtell.errors import InvalidInput
from fourtell.feature_store.events import Event, key_of
from fourtell.feature_store.features import DAY, SECOND, Aggregate, Feature
from fourtell.feature_store.session import Session
from fourtell.feature_store.sources import Source
from fourtell.feature_store.store import FeatureStore
from fourtell.ponzi.v1.ponzi_pb2 import VERDICT_PONZI, Deployer
from fourtell_ponzi.sightings import Sighting

_FLAG = "ponzi"
_ID_FORMS = {
    "contract": (r"[\w-]+:0x[0-9a-f]{40}", "a chain and an address, as in ethereum:0x5fbd..."),
    "deployer": (r"0x[0-9a-f]{40}", "an address"),
    "code": (r"[0-9a-f]{64}", "the code_hash of a reply"),
}


class _Contracts(Source):
    def entity_key(self, namespace: str, kind: str, written: str) -> int:
        """Refuses a malformed id, which would otherwise read as an entity with a clean record."""
        if kind in _ID_FORMS and not re.fullmatch(_ID_FORMS[kind][0], written.strip().lower()):
            raise InvalidInput(f"a {kind} is named by {_ID_FORMS[kind][1]}")
        return super().entity_key(namespace, kind, written)


CONTRACTS = _Contracts(
    "ponzi",
    [
        Feature("deployer_contracts", "deployer", Aggregate.COUNT),
        Feature("deployer_contracts_30d", "deployer", Aggregate.COUNT, window=30 * DAY),
        Feature("deployer_flagged_contracts", "deployer", Aggregate.COUNT, flag=_FLAG),
        Feature("deployer_seconds_since_first", "deployer", Aggregate.FIRST_SEEN),
        Feature("deployer_seconds_since_last", "deployer", Aggregate.LAST_SEEN),
        Feature("contract_codes", "contract", Aggregate.COUNT),
        Feature("contract_flagged_codes", "contract", Aggregate.COUNT, flag=_FLAG),
        Feature("contract_seconds_since_first", "contract", Aggregate.FIRST_SEEN),
        Feature("contract_seconds_since_new_code", "contract", Aggregate.LAST_SEEN),
        Feature("code_contracts", "code", Aggregate.COUNT),
        Feature("code_seconds_since_first", "code", Aggregate.FIRST_SEEN),
    ],
    number_fields=("probability",),
    text_fields=("chain",),
    flags=(_FLAG,),
    serialised=("contract",),
)
FEATURES = FeatureStore(CONTRACTS)


def _entities(namespace: str, **ids: str) -> dict[str, int]:
    return {kind: CONTRACTS.entity_key(namespace, kind, written) for kind, written in ids.items()}


def _contract(sighting: Sighting) -> dict[str, int]:
    return _entities(sighting.namespace, contract=f"{sighting.chain}:{sighting.address}")


def _event_id(namespace: str, chain: str, address: str, code_hash: str = "") -> int:
    """Of a code event, or without `code_hash` of the deployment."""
    return key_of(CONTRACTS.name, namespace, chain, address, code_hash)


def _event(sighting: Sighting, code_hash: str, entities: dict[str, int], known_time: int) -> Event:
    response = sighting.response
    return Event(
        _event_id(sighting.namespace, sighting.chain, sighting.address, code_hash),
        sighting.namespace,
        # A chain's clock may be ahead of ours.
        min(sighting.block_time, known_time),
        known_time,
        entities,
        {"chain": sighting.chain, "probability": response.ponzi_probability if response.code_hash else None},
        {_FLAG: [known_time]} if response.verdict == VERDICT_PONZI else {},
    )


def code_event(sighting: Sighting, known_time: int) -> Event:
    code_hash = sighting.response.code_hash
    return _event(sighting, code_hash, _contract(sighting) | _entities(sighting.namespace, code=code_hash), known_time)


def _deployment_event(sighting: Sighting, known_time: int) -> Event:
    event = _event(sighting, "", _entities(sighting.namespace, deployer=sighting.deployer), known_time)
    event.fields["deployer"] = sighting.deployer
    return event


def add_events(connection: sa.Connection, sightings: Sequence[Sighting]) -> None:
    """Stores what is new, and brings the flags up to date.

    A code event is flagged while the latest verdict on that code at that address is `VERDICT_PONZI`. A deployment is
    flagged while any of the contract's code events is, so an upgrade does not clear its deployer.
    """
    if not sightings:
        return
    session = FEATURES.writing(connection)
    now = session.lock([_contract(each) for each in sightings])
    assessed = [each for each in sightings if each.response.code_hash]
    codes = [code_event(each, now) for each in assessed]
    deployments = [_deployment_event(each, now) for each in sightings if each.deployer]
    deployment_ids = [_event_id(each.namespace, each.chain, each.address) for each in assessed]
    stored = session.events([*deployment_ids, *(event.id for event in (*codes, *deployments))], lock=True)
    new = {event.id: event for event in (*codes, *deployments) if event.id not in stored}
    if new:
        session.add(list(new.values()))
    events = stored | new
    _set_flags(session, events, {event.id: _FLAG in event.flags for event in codes}, now)
    if any(each in events for each in deployment_ids):
        batch = session.batch([Event(0, each.namespace, now, now, _contract(each), {}) for each in assessed])
        flagged = session.features(batch, batch.known_time + 1)["contract_flagged_codes"] > 0
        _set_flags(session, events, dict(zip(deployment_ids, flagged.tolist(), strict=True)), now)
    session.write()


def _set_flags(session: Session, events: dict[int, Event], wanted: dict[int, bool], now: int) -> None:
    # A flag's history lists the times at which it was raised and lowered in turn.
    histories = {key: events[key].flags.get(_FLAG, []) for key in wanted if key in events}
    if changes := [(events[key], [*times, now]) for key, times in histories.items() if len(times) % 2 != wanted[key]]:
        session.set_flag(_FLAG, changes)


def deployer_of(connection: sa.Connection, namespace: str, chain: str, address: str, stated: str) -> Deployer | None:
    """The record of a contract's deployer, without that contract. The stored deployer comes before the `stated` one."""
    event_id, now = _event_id(namespace, chain, address), now_micros()
    own = FEATURES.reading(connection).events([event_id]).get(event_id)
    if not (deployer := own.fields["deployer"] if own else stated):
        return None
    question = Event(0, namespace, now, now, _entities(namespace, deployer=deployer), {})
    found = {name: values[0] for name, values in FEATURES.features_as_of(connection, [question], own).items()}
    seconds = found["deployer_seconds_since_first"]
    return Deployer(
        address=deployer,
        other_contracts=int(found["deployer_contracts"]),
        flagged_contracts=int(found["deployer_flagged_contracts"]),
        days_since_first=None if np.isnan(seconds) else seconds * SECOND / DAY,
    )
