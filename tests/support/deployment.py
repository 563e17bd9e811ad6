"""One service behind a gateway, used only through HTTP and the command line."""

import json
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from harness.processes import KEY, fourtell, gateway_for, http_client, service, wait_for


@dataclass
class Deployment:
    signal: str
    home: Path
    http: httpx.Client
    settings: dict

    def post(self, route, body=None, key=KEY):
        return self.http.post(f"/v1/{self.signal}/{route}", json=body or {}, headers={"authorization": f"Bearer {key}"})

    def call(self, route, body=None, key=KEY):
        reply = self.post(route, body, key)
        assert reply.status_code == 200, reply.text
        return reply.json()

    def command(self, *arguments, check=True, **variables):
        return fourtell(*arguments, home=self.home, check=check, **self.settings | variables)

    def report(self, *arguments):
        return json.loads(self.command(*arguments, "--format=json").stdout)

    def new_key(self, name, *options):
        return self.command("keys", "create", name, *options).stdout.strip()

    def add_model(self, bundle):
        return self.command("models", "add", bundle.path).stdout.strip()


@contextmanager
def deployment(signal, home, *arguments, **settings):
    with (
        service(signal, home, *arguments, **settings) as running,
        gateway_for(signal, running.port, home) as gateway,
        http_client(gateway.port) as http,
    ):
        deployed = Deployment(signal, home, http, settings)
        wait_for(lambda: deployed.post("get-key").status_code == 200, "the gateway")
        yield deployed
