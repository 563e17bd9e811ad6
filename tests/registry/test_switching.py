"""Promotion and rollback on live replicas."""

import hashlib
import itertools
import threading
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import grpc
import pytest
import sqlalchemy as sa

from fourtell.errors import Conflict, InvalidInput
from fourtell.registry.archives import bundles, pack, store_bundle
from fourtell.registry.history import RegistryState, change
from fourtell.registry.v1 import registry_pb2 as registry
from fourtell.registry.v1.registry_pb2_grpc import RegistryServiceStub
from fourtell.sarcasm.v1.sarcasm_pb2 import ScoreBatchRequest, ScoreRequest
from fourtell_cli.signals import bundle_for
from harness.processes import AUTHORISED, channel_to, service, wait_for
from harness.samples import SARCASM
from tests.support.card import request
from tests.support.commands import report, run


def upload(stub, archive):
    parts = [archive[start : start + 2**23] for start in range(0, len(archive), 2**23)]
    common = {"sha256": hashlib.sha256(archive).hexdigest(), "parts": len(parts)}
    requests = [registry.AddModelRequest(part=number, content=part, **common) for number, part in enumerate(parts)]
    return [stub().AddModel(each, metadata=AUTHORISED) for each in reversed(requests)][-1].model.version


@pytest.mark.parametrize(
    ("database_url", "inference"), [("sqlite", None), ("postgresql", "triton_url")], indirect=["database_url"]
)
def test_under_load_on_two_replicas_no_call_fails_or_mixes_versions(
    database_url, inference, variant, tmp_path, request
):
    settings = {
        "FOURTELL_DATABASE_URL": database_url,
        "FOURTELL_TRITON_URL": inference and request.getfixturevalue(inference),
    }
    starter, candidate, stop = bundle_for("sarcasm"), variant("sarcasm"), threading.Event()
    latest, scores = {}, defaultdict(list)

    def note(source, replies):
        (latest[source],) = {reply.model.version for reply in replies}
        scores[latest[source]] += [reply.sarcasm_probability for reply in replies]

    def batches(replica):
        # Long enough to be served over two of the service's own batches.
        batch = ScoreBatchRequest(items=[ScoreRequest(text=SARCASM + " " * 3000)] * 4)
        while not stop.wait(0.02):
            note(replica.port, replica.stub.ScoreBatch(batch, metadata=AUTHORISED).results)

    def one_long_stream(replica):
        for reply in replica.stub.ScoreStream(
            (ScoreRequest(text=SARCASM) for _ in iter(lambda: stop.wait(0.1), True)), metadata=AUTHORISED
        ):
            note("stream", [reply])

    with ExitStack() as stack:
        homes = [tmp_path / name for name in ("one", "two")]
        replicas = [stack.enter_context(service("sarcasm", home, **settings)) for home in homes if not home.mkdir()]
        admins = itertools.cycle([RegistryServiceStub(channel_to(replica.port)) for replica in replicas])
        pool = stack.enter_context(ThreadPoolExecutor())
        stack.callback(stop.set)
        load = [*(pool.submit(batches, replica) for replica in replicas), pool.submit(one_long_stream, replicas[0])]

        def wait_until_all_serve(version):
            def reached():
                return [each.result() for each in load if each.done()] or list(latest.values()) == [version] * 3

            wait_for(reached, version)

        wait_until_all_serve(starter.version)
        assert upload(admins.__next__, pack(candidate)) == candidate.version
        next(admins).PromoteModel(registry.PromoteModelRequest(version=candidate.version), metadata=AUTHORISED)
        wait_until_all_serve(candidate.version)

        corrupt = bytearray(pack(variant("sarcasm", 2)))
        corrupt[len(corrupt) // 2] ^= 1
        for archive, cause in (
            (bytes(corrupt), "not a readable zip"),
            (pack(bundle_for("card")), "not a sarcasm model"),
        ):
            with pytest.raises(grpc.RpcError, match=cause):
                upload(admins.__next__, archive)

        next(admins).RollbackModel(registry.RollbackModelRequest(), metadata=AUTHORISED)
        wait_until_all_serve(starter.version)
        listed = next(admins).ListModels(registry.ListModelsRequest(), metadata=AUTHORISED)
    assert [each.result() for each in load] == [None] * 3
    assert [(entry.action, entry.author) for entry in listed.changes] == [
        (action, "FOURTELL_API_KEY") for action in ("rollback", "promote", "add")
    ]
    assert all(max(each) - min(each) < 1e-4 for each in scores.values())
    assert scores[candidate.version][0] > scores[starter.version][0] + 1e-3


def test_a_promoted_model_outlasts_a_new_starter_and_a_damaged_one_never_serves(
    database, database_url, variant, tmp_path, monkeypatch
):
    monkeypatch.setenv("FOURTELL_DATABASE_URL", database_url)
    promoted, next_release, damaged = (variant("card", shift) for shift in (1, 2, 3))
    assert run("models", "add", promoted.path).stdout.strip() == promoted.version
    run("models", "promote", "card", promoted.version)
    with pytest.raises(Conflict, match="no earlier model"):
        run("models", "rollback", "card")

    settings = {
        "FOURTELL_DATABASE_URL": database_url,
        "FOURTELL_HASH_KEY": (tmp_path / "home/hash.key").read_text().strip(),
    }
    with service("card", tmp_path, "--model", next_release.path, **settings) as card:
        store_bundle(database, damaged)
        with database.writing() as connection:
            connection.execute(sa.update(bundles).filter_by(version=damaged.version).values(archive=b"rot"))
        with pytest.raises(InvalidInput, match="not a readable zip"):
            run("models", "promote", "card", damaged.version, "--force")
        assert [row["version"] for row in report("models", "list")["models"] if row["role"]] == [promoted.version]

        change(
            database,
            "card",
            "force",
            damaged.version,
            "someone",
            lambda state: RegistryState((*state.promoted, damaged.version)),
        )
        wait_for(lambda: "cannot load a model" in card.log.read_text(), "the replica to try")
        assert card.stub.Score(request(), metadata=AUTHORISED).model.version == promoted.version


def test_a_bundle_whose_graph_does_not_run_is_refused(variant):
    bundle = variant("card")
    (bundle.path / "model.onnx").write_bytes(b"not a graph")
    manifest = bundle.path / "manifest.json"
    manifest.write_text(
        manifest.read_text().replace(
            bundle.manifest.checksums["model.onnx"], hashlib.sha256(b"not a graph").hexdigest()
        )
    )
    with pytest.raises(InvalidInput, match="the bundle is refused"):
        run("models", "add", bundle.path)
    assert report("models", "list", "card")["models"] == []
