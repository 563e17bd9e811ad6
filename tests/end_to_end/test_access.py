import grpc
import pytest
from google.rpc import error_details_pb2
from grpc_status import rpc_status

from fourtell.card.v1.card_pb2 import ScoreBatchRequest
from fourtell.contract import REGISTRY
from fourtell.db.database import Database
from fourtell.db.keys import Keys, digest
from fourtell_cli.signals import SIGNALS
from fourtell_gateway.routes import all_routes
from harness.processes import SIGNAL_NAMES, channel_to, wait_for
from harness.samples import GOOD_NEWS, payment, samples
from tests.support.card import request

ADMIN_ONLY = {"SetPolicy", "SetWatchlist", "UpdateWatchlist", "RebuildIndex", "SetAdaptation"}
ADMIN_ONLY |= {"AddListItems", "RemoveListItems", "Erase", "SetRates"}
ADMIN_ONLY |= {"ListModels", "AddModel", "ShadowModel", "CompareModels", "PromoteModel", "RollbackModel"}
_READING_VERBS = ("Get", "List", "Export", "Replay", "Find", "Check", "Backtest", "Claim")


@pytest.fixture
def keys(in_process):
    database = Database(in_process.database_url)
    yield Keys(database)
    database.engine.dispose()


def bearer(key):
    return {"authorization": f"Bearer {key}" if key else ""}


def test_every_route_and_rpc_refuses_no_key_a_revoked_key_and_the_wrong_scope(in_process, keys):
    revoked = keys.create("revoked", "default", ["admin"])
    keys.revoke(digest(revoked)[:12])
    every = {"label", "read", *(f"score:{signal_name}" for signal_name in SIGNAL_NAMES)}
    lacking = {
        "admin": keys.create("no admin", "default", every),
        "label": keys.create("no label", "default", every - {"label"}),
        "read": keys.create("no read", "default", every - {"read"}),
        **{
            signal_name: keys.create("no score", "default", every - {f"score:{signal_name}", "score:sentiment"})
            for signal_name in SIGNAL_NAMES
        },
    }

    def refusals(signal_name, name):
        reads = name.startswith(_READING_VERBS) and name != "GetFeed"
        needed = (
            "admin" if name in ADMIN_ONLY else "label" if name.endswith("Label") else "read" if reads else signal_name
        )
        return [("", 401), (revoked, 401)] + ([] if name == "GetKey" else [(lacking[needed], 403)])

    for route in all_routes():
        signal_name, body = (
            ("ponzi", {"contract": samples("ponzi")[0]}) if route.signal_name == "token" else (route.signal_name, {})
        )
        for key, status in refusals(signal_name, route.method.name):
            assert in_process.http.post(route.path, json=body, headers=bearer(key)).status_code == status, route.path
    codes = {401: grpc.StatusCode.UNAUTHENTICATED, 403: grpc.StatusCode.PERMISSION_DENIED}
    for offset, signal_name in enumerate(SIGNAL_NAMES):
        with channel_to(in_process.grpc_port + offset) as channel:
            for method in (*SIGNALS[signal_name].service.methods, *REGISTRY.methods):
                call = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
                for key, status in refusals(signal_name, method.name):
                    assert call(iter([b""]), metadata=tuple(bearer(key).items()), timeout=60).code() == codes[status], (
                        method.name
                    )
            reflect = channel.stream_stream("/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo")
            for key in ("", revoked):
                assert reflect(iter([b""]), metadata=tuple(bearer(key).items()), timeout=60).code() == codes[401]


def test_a_key_for_sentiment_alone_gets_sarcasm_too_until_it_is_revoked(in_process, keys):
    headers = bearer(key := keys.create("desk", "default", ["score:sentiment"]))

    def ask(route="score", body=None):
        return in_process.http.post(f"/v1/sentiment/{route}", json=body or {"text": GOOD_NEWS}, headers=headers)

    assert "sarcasm_probability" in ask().json()
    backdated = ask("ingest", {"items": [{"title": GOOD_NEWS, "known_time": "2020-01-01T00:00:00Z"}]})
    assert backdated.json()["results"][0]["error"]["reason"] == "FORBIDDEN"
    keys.revoke(digest(key)[:12])
    wait_for(lambda: ask().status_code == 401, "the key to stop working")


def test_a_rate_counts_items_over_both_protocols_and_says_when_to_return(in_process, keys):
    headers, stub = bearer(keys.create("slow", "default", rate=0.01)), in_process.stub("card")
    stub.ScoreBatch(ScoreBatchRequest(items=[request()] * 5), metadata=tuple(headers.items()))
    refused = in_process.http.post("/v1/card/score", json=payment(), headers=headers)
    assert refused.status_code == 429 and 400 < int(refused.headers["retry-after"]) <= 500
    retry = error_details_pb2.RetryInfo()
    assert rpc_status.from_call(stub.Score.future(request(), metadata=tuple(headers.items()))).details[-1].Unpack(retry)
    assert retry.retry_delay.seconds > 400
    assert in_process.call("card/score", payment())
