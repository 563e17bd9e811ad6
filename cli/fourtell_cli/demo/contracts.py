"""Sample contracts: a scheme in a token, a scheme in the chain's coin, and one that cannot be judged from its code."""

from pathlib import Path

from fourtell.client import Client, ponzi
from fourtell.contract import rules_of

FOLDER = Path(__file__).parent


def send_contracts(client: Client) -> None:
    token_scheme, managed = ((FOLDER / f"{name}.hex").read_text().strip() for name in ("TokenScheme", "ManagedAccount"))
    doubler = rules_of(ponzi.ScoreRequest.DESCRIPTOR.fields_by_name["bytecode"]).string.example[0]
    # One at a time, so that the token scheme is the first in the review queue.
    for bytecode in (token_scheme, doubler, managed):
        client.ponzi.score(ponzi.ScoreRequest(bytecode=bytecode))
