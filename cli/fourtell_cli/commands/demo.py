"""`demo`: sample traffic, in a namespace of its own."""

from typing import Annotated

import typer

from fourtell.core import DEMO_NAMESPACE
from fourtell.errors import InvalidInput, Unavailable
from fourtell.settings import HTTP_PORT, Settings, load

app = typer.Typer()


@app.command()
def demo(
    url: Annotated[str, typer.Option(envvar="FOURTELL_URL", help="The gateway.")] = f"http://127.0.0.1:{HTTP_PORT}",
    key: Annotated[
        str | None,
        typer.Option(
            envvar="FOURTELL_DEMO_KEY", help="A key of the namespace `demo`. By default, one is made in the store."
        ),
    ] = None,
) -> None:
    """Send a running stack made-up traffic, so that the console has something to show."""
    import httpx

    from fourtell.client import Client
    from fourtell.rpc.tls import client_context
    from fourtell_cli.demo_traffic import send_all

    settings = load(Settings)
    try:
        httpx.get(f"{url.rstrip('/')}/healthz", verify=client_context(settings)).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL):
        raise Unavailable(f"no gateway answers at {url}: run `fourtell up` first, or give --url") from None
    shown = "your demo key" if key else f"the key in {settings.home / 'demo.key'}"
    with Client(url, key or _own_key(settings), timeout=120, tls=client_context(settings)) as client:
        if client.post("card/get-key", {})["namespace"] != DEMO_NAMESPACE:
            raise InvalidInput(f"that key is not of the namespace `{DEMO_NAMESPACE}`, so nothing was sent")
        send_all(client)
    print(f"Open {url.rstrip('/')}/console/ and sign in with {shown}.")


def _own_key(settings: Settings) -> str:
    from fourtell.db.keys import KEY_PREFIX, Keys
    from fourtell.db.schema import open_database, store_exists
    from fourtell.files import secret_in

    if not store_exists(settings):
        raise InvalidInput(f"{settings.home} has no store: set FOURTELL_HOME as for the running stack, or give --key")
    Keys(database := open_database(settings)).add(
        key := secret_in(settings.home / "demo.key", KEY_PREFIX), "demo", DEMO_NAMESPACE
    )
    database.engine.dispose()
    return key
