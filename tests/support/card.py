"""Made-up payments, and the card service's parts in this process."""

import asyncio

import numpy as np
import polars as pl

from fourtell.card.v1.card_pb2 import LabelRequest, ReportOutcomeRequest, ScoreBatchRequest, ScoreRequest
from fourtell.card.v1.policy_pb2 import SetPolicyRequest
from fourtell.core import Caller
from fourtell.feature_store.applying import apply_declarations
from fourtell.feature_store.declarations import Declaration
from fourtell.messages import from_json
from fourtell.registry.archives import store_bundle
from fourtell.registry.cache import BundleCache
from fourtell.registry.servicer import RegistryServicer
from fourtell.registry.v1.registry_pb2 import ReplayRequest
from fourtell_cli.signals import local_model
from harness.samples import at, payment
from tests.support.store import servicer_of


def request(**fields):
    return from_json(payment(**fields), ScoreRequest())


def rule(when, action="ACTION_DECLINE", **more):
    return {"name": "the rule", "when": when, "action": action} | more


def declarations(*features):
    return [Declaration(**feature) for feature in features]


class Card:
    """The servicer, called as the runtime calls it."""

    def __init__(self, database, model=None, namespace="default"):
        self.servicer = servicer_of(database, local_model("card", model))
        store_bundle(database, self.servicer.context.model.bundle)
        self.caller = Caller(namespace, "tester")

    def score_all(self, requests):
        return list(asyncio.run(self.servicer.ScoreBatch(ScoreBatchRequest(items=requests), self.caller)).results)

    def score(self, **fields):
        return self.score_all([request(**{"explain": True} | fields)])[0]

    def call(self, method, kind, body):
        return getattr(self.servicer, method)(from_json(body, kind()), self.caller)

    def report(self, **outcome):
        return self.call("ReportOutcome", ReportOutcomeRequest, {"items": [outcome]}).results[0]

    def declare(self, *features):
        context = self.servicer.context
        return apply_declarations(context.database, context.signal.feature_source(context), declarations(*features))

    def set_policy(self, **policy):
        return self.call("SetPolicy", SetPolicyRequest, {"policy": policy})

    def replay(self, reply):
        context = self.servicer.context
        asked = ReplayRequest(decision_id=reply.decision_id)
        return RegistryServicer(context, BundleCache(context)).Replay(asked, self.caller).decisions[0]

    def label(self, **label):
        return self.call("Label", LabelRequest, {"items": [label]}).results[0]


def simulated_payments(rows=6000, seed=0):
    """Sixty cards over ninety days. Fraud is large, mostly online, and comes with a high `device_risk`."""
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < 0.04
    seconds = np.sort(rng.integers(90 * 86_400, size=rows))
    return pl.DataFrame(
        {
            "transaction_id": [f"t{number}" for number in range(rows)],
            "card_id": [f"card-{number}" for number in rng.integers(60, size=rows)],
            "time": [at(seconds=int(after)) for after in seconds],
            "amount": np.round(rng.lognormal(3 + 1.8 * fraud, 0.7), 2),
            "merchant": [f"shop {number}" for number in rng.integers(12, size=rows)],
            "category": np.where(rng.random(rows) < 0.2 + 0.6 * fraud, "online", "food"),
            "device_risk": rng.normal(2.0 * fraud),
            "basket_score": rng.normal(0.5 * fraud),
            "noise": rng.normal(size=rows),
            "channel": rng.choice(["web", "app", "till"], rows),
            "label": fraud.astype(int),
        }
    )
