"""Records what a release stores and answers, for every later release's tests to open.

Run `python -m tests.releases.write_fixtures` once, at the release's commit, and never change what it wrote.
It needs PostgreSQL and anvil. All the data is made up, and its labels are model-labelled.
"""

import json
import tempfile
import zipfile
from importlib.metadata import version
from pathlib import Path

import polars as pl
import tokenizers
import torch
import transformers

from harness.ponzi.support import DOUBLER, PIGGY_BANK, minimal_proxy
from harness.postgres import running_postgres
from harness.processes import fourtell, stack
from harness.samples import at, payment
from tests.ponzi.anvil import running_anvil
from tests.ponzi.labelled import SMALL_GRU, labelled_file
from tests.support.card import simulated_payments
from tests.support.texts import labelled_texts

FOLDER = Path(__file__).parent
HASH_KEY = "a hashing key that is only for test fixtures"
# Each bundle's signal and training options. Those that are named for their signal serve.
BUNDLES = {
    "card": ("card", "--set=trees=20"),
    "card-promoted": ("card", "--set=trees=30"),
    "ponzi": ("ponzi",),
    "ponzi-xgboost-gru": ("ponzi", "--method=xgboost-gru", *SMALL_GRU),
    "sentiment": ("sentiment", "--set=encoder=encoder", "--set=learning_rate=0.005"),
    "sarcasm": ("sarcasm", "--set=encoder=encoder", "--set=learning_rate=0.005"),
    "sarcasm-cu-gwo-ensemble": ("sarcasm", "--method=cu-gwo-ensemble"),
}
ARTICLE = "Acme profits soar today. " + "The company meets staff on Monday. " * 14 + "Globex losses deepen in Europe."
PROXY, SCHEME = "0x" + "a1" * 20, "0x" + "b2" * 20
REQUESTS = {
    "card": [
        payment(transaction_id=f"day-{day}", amount=10.0 * day, time=at(days=day - 14), latitude=day, longitude=2)
        | {"attributes": {"device_risk": day / 4, "basket_score": 0.5, "noise": 0, "channel": "web"}}
        for day in range(1, 13)
    ],
    "ponzi": [{"bytecode": DOUBLER.hex()}, {"bytecode": PIGGY_BANK.hex()}, {"opcodes": "CALLVALUE PUSH1 SSTORE STOP"}],
    "sentiment": [
        {"text": "ACME Profits SOAR 🚀 https://example.com @trader", "explain": True},
        {"text": "Acme profits soar as Globex losses deepen, $1.20 vs $1.35 expected", "entity": "Globex"},
        {"text": "$ACME profits soar and Globex losses deepen", "find_entities": True},
        {"text": ARTICLE, "explain": True},
        {"text": ARTICLE, "entity": "Acme"},
        {"text": "Die Gewinne des Unternehmens sind in diesem Jahr deutlich gestiegen"},
    ],
    "sarcasm": [
        {"text": "Oh GREAT, Acme broke again, just lovely 🙄", "explain": True},
        {"text": "Globex published its report", "context": ["Acme broke today"]},
    ],
}


def write_encoder(folder):
    """An untrained encoder, small enough to keep in git."""
    texts = pl.concat([labelled_texts(signal)["text"] for signal in ("sentiment", "sarcasm")])
    vocabulary = tokenizers.BertWordPieceTokenizer()
    vocabulary.train_from_iterator([*texts, "{ } $ 0123456789 abcdefghijklmnopqrstuvwxyz ." * 2], show_progress=False)
    transformers.BertTokenizer(vocab=vocabulary.get_vocab()).save_pretrained(folder)
    torch.manual_seed(0)
    size = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    transformers.BertModel(transformers.BertConfig(vocab_size=vocabulary.get_vocab_size(), **size)).save_pretrained(
        folder
    )


def write_bundles(scratch, out):
    """Gives each bundle's requests, and what `fourtell score` made of them."""
    write_encoder(scratch / "encoder")
    simulated_payments(1500).write_csv(scratch / "card.csv")
    labelled_file(scratch / "ponzi.csv")
    for signal in ("sentiment", "sarcasm"):
        labelled_texts(signal).write_csv(scratch / f"{signal}.csv")
    scored = {}
    for name, (signal, *options) in BUNDLES.items():
        options = [option.replace("=encoder=encoder", f"=encoder={scratch}/encoder") for option in options]
        fourtell("train", signal, scratch / f"{signal}.csv", *options, "--out", out / name, home=scratch)
        (requests := scratch / "requests.jsonl").write_text("\n".join(map(json.dumps, REQUESTS[signal])))
        lines = fourtell("score", signal, requests, "--model", out / name, "--format=jsonl", home=scratch).stdout
        scored[name] = {
            "signal": signal,
            "requests": REQUESTS[signal],
            "replies": [*map(json.loads, lines.splitlines())],
        }
    return scored


def send_card_traffic(score, call, command, bundles):
    for request in REQUESTS["card"][:6]:
        score("card", request)
    command("models", "promote", "card", command("models", "add", bundles / "card-promoted").strip(), "--force")
    rule = {"name": "large", "when": "amount > 500.0 && attributes.channel == 'web'", "action": "ACTION_REVIEW"}
    block = {"card_ids": ["blocked"], "merchants": ["Bad Shop"]}
    call("card/set-policy", {"policy": {"thresholds": {"review": 0.999}, "block": block, "rules": [rule]}})
    usual = {"attributes": REQUESTS["card"][0]["attributes"]}
    others = [
        payment(transaction_id="late", time=at(days=-20), merchant="Fuel Stop", time_zone="Asia/Tokyo", **usual),
        payment(transaction_id="held", card_id="card-2", amount=900, explain=True, **usual),
        payment(transaction_id="waiting", card_id="card-3", amount=800, **usual),
        payment(transaction_id="declined", card_id="blocked", **usual),
        payment(transaction_id="refund", amount=-10, **usual),
        payment(transaction_id="euros", currency="EUR", **usual),
        payment(transaction_id="yen", currency="JPY", **usual),
        payment(transaction_id="ORD-20270102-000002", card_id="card-4", merchant="444500000000003", **usual),
        *(payment(transaction_id=f"burst-{n}", card_id="card-5", time=at(seconds=n), **usual) for n in range(12)),
    ]
    for request in REQUESTS["card"][6:] + others:
        score("card", request)
    past = [payment(card_id="card-6", amount=5 + n, time=at(days=n / 2 - 15), label=int(n % 9 == 0)) for n in range(30)]
    pl.DataFrame(past).write_csv(path := bundles.parents[1] / "past.csv")
    command("card", "backfill", path)
    call("card/record", {"items": [payment(transaction_id="recorded", time=at(days=-9), **usual)]})
    labels = [
        {"transaction_id": "day-1", "fraud": True, "source": "chargeback", "known_time": at(days=-5)},
        {"transaction_id": "day-2", "fraud": True, "source": "analyst", "known_time": at(days=-4)},
        {"transaction_id": "day-2", "fraud": False, "source": "analyst", "known_time": at(days=-3)},
        {"transaction_id": "held", "fraud": False},
        {"transaction_id": "recorded", "fraud": True, "source": "chargeback"},
    ]
    call("card/label", {"items": labels})
    return [request["transaction_id"] for request in REQUESTS["card"] + others]


def send_traffic(running, command, bundles):
    """Gives the decisions, and the replies to calls that only read."""
    decisions, call = [], running.call

    def score(signal, request):
        decisions.append({"signal": signal, "request": request, "reply": call(f"{signal}/score", request)})
        return decisions[-1]["reply"]

    transaction_ids = send_card_traffic(score, call, command, bundles)
    scheme, *_ = [score("ponzi", request) for request in [*REQUESTS["ponzi"], {"address": PROXY}]]
    call("ponzi/label", {"items": [{"code_hash": scheme["code_hash"], "ponzi": True, "note": "Doubles deposits"}]})
    score("ponzi", REQUESTS["ponzi"][0])
    companies = [{"ticker": "ACME", "names": ["Acme"]}, {"ticker": "GLBX", "names": ["Globex Corp."]}]
    call("sentiment/set-watchlist", {"companies": companies})
    for signal, label in (("sentiment", {"label": "SENTIMENT_POSITIVE"}), ("sarcasm", {"sarcastic": True})):
        first, *_ = [score(signal, request) for request in REQUESTS[signal]]
        call(f"{signal}/label", {"items": [{"decision_id": first["decision_id"], "source": "desk"} | label]})
    titles = ["Acme profits soar today", "Globex losses deepen again", "Acme meets staff", "Acme meets staff - Reuters"]
    stories = [
        {"title": title, "time": at(hours=9 * n), "known_time": at(hours=9 * n)} for n, title in enumerate(titles)
    ]
    call("sentiment/ingest", {"items": stories, "feed": "wire", "complete_time": at(days=2)})

    asked = [("card/get-decision", {"transaction_id": each}) for each in transaction_ids]
    asked += [
        ("card/get-features", {"payment": payment(card_id=card, time=at(days=days), latitude=50, longitude=3)} | known)
        for known in ({}, {"known_time": "2100-01-01T00:00:00Z"})
        for card in ("card-5", "card-6", "card-1")
        for days in (-10, -3.5, 0.01, 9)
    ]
    asked += [("card/get-policy", {}), ("card/list-reviews", {}), ("card/list-models", {})]
    asked += [("ponzi/get-features", {"code_hash": scheme["code_hash"]}), ("ponzi/get-features", {"address": PROXY})]
    asked += [("sentiment/get-index", {"ticker": ticker}) for ticker in ("", "ACME", "GLBX")]
    asked += [("sentiment/get-watchlist", {}), ("sentiment/get-feed", {"feed": "wire"})]
    return decisions, [{"route": route, "request": body, "reply": call(route, body)} for route, body in asked]


def write_store(home, out, name, node_url, **variables):
    settings = {"FOURTELL_HASH_KEY": HASH_KEY, "FOURTELL_CARD_RATES": '{"EUR": 1.1}'} | variables
    settings |= {f"FOURTELL_{signal.upper()}_MODEL": out / "bundles" / signal for signal in REQUESTS}
    settings["FOURTELL_PONZI_NODES"] = json.dumps({"local": node_url})

    def command(*arguments):
        return fourtell(*arguments, home=home, **settings).stdout

    home.mkdir()
    with stack(home, **settings) as running:
        decisions, reads = send_traffic(running, command, out / "bundles")
    staging_key = command("keys", "create", "checkout", "--scope=score:card", "--rate=50", "--namespace=staging")
    command("store", "backup", out / f"{name}.backup")
    calls = {"decisions": decisions, "reads": reads, "staging_key": staging_key.strip()}
    (out / f"{name}.json").write_text(json.dumps(calls))


def main():
    with tempfile.TemporaryDirectory() as folder, running_anvil() as node, running_postgres() as postgres:
        scratch, out = Path(folder), Path(folder, "out")
        out.mkdir()
        (out / "bundles.json").write_text(json.dumps(write_bundles(scratch, out / "bundles")))
        node.place(PROXY, minimal_proxy(node.place(SCHEME, DOUBLER)))
        write_store(scratch / "sqlite", out, "sqlite", node.url)
        write_store(scratch / "postgresql", out, "postgresql", node.url, FOURTELL_DATABASE_URL=postgres.new_database())
        with zipfile.ZipFile(FOLDER / f"{version('fourtell')}.zip", "x", zipfile.ZIP_LZMA) as archive:
            for path in sorted(out.rglob("*")):
                archive.write(path, path.relative_to(out))


if __name__ == "__main__":
    main()
