"""A deployment for the console's tests: every signal on PostgreSQL, with two replicas of card, behind a gateway."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from fourtell.db.database import Database
from fourtell.db.keys import Keys
from harness.processes import KEY, SIGNAL_NAMES, free_port, http_client, service, wait_for

MARKUP = "<img src=x onerror=document.title='taken'>"
HOLD_EVERYTHING = {"rules": [{"name": "Hold everything", "when": "true", "action": "ACTION_REVIEW"}]}


@dataclass
class Team:
    """One namespace, and its admin key."""

    site: "Site"
    namespace: str
    key: str

    def new_key(self, name, *scopes):
        return Keys(self.site.database).create(name, self.namespace, scopes)

    def post(self, route, body=None, key=None, **headers):
        headers["authorization"] = f"Bearer {key or self.key}"
        return self.site.http.post(f"/v1/{route}", json=body or {}, headers=headers)

    def call(self, route, body=None, key=None, **headers):
        reply = self.post(route, body, key, **headers)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def score(self, payments):
        return self.call("card/score-batch", {"items": payments})["results"]

    def hold(self, payments):
        """Puts them on the review queue."""
        self.call("card/set-policy", {"policy": HOLD_EVERYTHING})
        return self.score(payments)

    def labels(self):
        """Each card decision's labels and their authors, by the payment's amount."""
        listed = self.call("card/list-decisions", {"page_size": 1000})["decisions"]
        return {
            each["request"]["amount"]: [(label["label"], label["author"]) for label in each["labels"]]
            for each in listed
        }


@dataclass
class Site:
    http: httpx.Client
    database: Database
    card_homes: list[Path]
    card_ports: list[int]
    settings: dict

    @property
    def url(self):
        return str(self.http.base_url)

    @property
    def admin(self):
        return Team(self, "default", KEY)

    def team(self, namespace):
        return Team(self, namespace, Keys(self.database).create("admin", namespace, ["admin"]))


@contextmanager
def running_site(folder, database_url):
    processes = [(name, free_port()) for name in ("card", *SIGNAL_NAMES)]
    settings = {
        "FOURTELL_DATABASE_URL": database_url,
        "FOURTELL_HASH_KEY": "5eed" * 16,
        # Otherwise a drift alarm is stored at some moment of some test.
        "FOURTELL_QUALITY_SECONDS": 86_400,
        "FOURTELL_TRACE_URL": "https://traces.example/{trace_id}",
    }
    for signal in SIGNAL_NAMES:
        addresses = [f"127.0.0.1:{port}" for name, port in processes if name == signal]
        settings[f"FOURTELL_{signal.upper()}_ADDRESS"] = "ipv4:" + ",".join(addresses)
    with ExitStack() as stack, ThreadPoolExecutor(len(processes)) as pool:

        def start(name, port):
            (home := folder / str(port)).mkdir()
            stack.enter_context(service(name, home, port=port, **settings))
            return home

        homes = [future.result() for future in [pool.submit(start, *process) for process in processes]]
        gateway = stack.enter_context(service("gateway", folder, ready=False, **settings))
        http, database = stack.enter_context(http_client(gateway.port)), Database(database_url)
        stack.callback(database.engine.dispose)
        wait_for(lambda: http.get("/readyz").status_code == 200, "the gateway")
        yield Site(http, database, homes[:2], [port for _, port in processes[:2]], settings)
