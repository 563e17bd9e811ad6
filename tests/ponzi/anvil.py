"""A real Ethereum node."""

import json
import subprocess
from contextlib import contextmanager, suppress

import httpx

from fourtell_ponzi.evm.hashing import keccak256
from harness.needs import needs
from harness.ponzi.solidity import TOOLS
from harness.processes import free_port, wait_for
from tests.support.web import serving_json


def word(value):
    return (int(value, 16) if isinstance(value, str) else value).to_bytes(32)


class Anvil:
    def __init__(self, port):
        self.url = f"http://127.0.0.1:{port}"
        self._http = httpx.Client(trust_env=False, timeout=60)

    def ask(self, method, *params):
        reply = self._http.post(self.url, json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).json()
        assert "error" not in reply, reply
        return reply["result"]

    def is_up(self):
        with suppress(httpx.TransportError):
            return self.ask("eth_accounts")

    def _send(self, data, **fields):
        sender = self.ask("eth_accounts")[0]
        sent = self.ask(
            "eth_sendTransaction", {"from": sender, "data": f"0x{data.hex()}", "gas": hex(8_000_000)} | fields
        )
        receipt = wait_for(lambda: self.ask("eth_getTransactionReceipt", sent), "a receipt")
        assert receipt["status"] == "0x1"
        return receipt

    def deploy(self, contract, *arguments):
        return self._send(contract.creation + b"".join(map(word, arguments)))["contractAddress"]

    def call(self, address, signature, data, **fields):
        self._send(keccak256(signature.encode())[:4] + data, to=address, **fields)

    def make(self, factory, contract, **fields):
        """Through a `Factory`."""
        code = word(32) + word(len(contract.creation)) + contract.creation + bytes(32)
        self.call(factory, "make(bytes)", code, **fields)

    def behind(self, intercept):
        """A server in front of this node. `intercept(document)` gives a status and a reply, or None to pass it on."""
        return serving_json(
            lambda body, _: (
                intercept(json.loads(body)) or (200, self._http.post(self.url, json=json.loads(body)).content)
            )
        )

    def place(self, address, code):
        self.ask("anvil_setCode", address, f"0x{code.hex()}")
        return address


@contextmanager
def running_anvil():
    programs = sorted(TOOLS.glob("@foundry-rs/anvil-*/bin/anvil"))
    needs(programs, "anvil; run .ci/ponzi-tools")
    port = free_port()
    with subprocess.Popen([programs[0], f"--port={port}", "--accounts=10", "--silent"]) as process:
        try:
            wait_for((node := Anvil(port)).is_up, "anvil")
            yield node
        finally:
            process.kill()
