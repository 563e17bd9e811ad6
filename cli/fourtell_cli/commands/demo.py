"""`demo`: sample traffic, in a namespace of its own."""

from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from typing import Annotated

import typer

from fourtell.core import DEMO_NAMESPACE
from fourtell.errors import Conflict, InvalidInput, Unavailable
from fourtell.progress import note
from fourtell.scopes import default_scopes
from fourtell.settings import HTTP_PORT, Settings, load

app = typer.Typer()

_DAYS = 21
_TOUR = """\
Open {console} and sign in with {key}. There you will find:

  A ring of cards on one device          {console}#/review/card?order=newest
  A Ponzi scheme in a token              {console}#/review/ponzi
  A market sell-off and its drift alarm  {console}#/markets"""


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
    from fourtell_cli.demo.contracts import send_contracts
    from fourtell_cli.demo.payments import send_payments
    from fourtell_cli.demo.texts import send_posts, send_stories

    settings = load(Settings)
    try:
        httpx.get(f"{url.rstrip('/')}/healthz", verify=client_context(settings)).raise_for_status()
    except (httpx.HTTPError, httpx.InvalidURL):
        raise Unavailable(f"no gateway answers at {url}: run `fourtell up` first, or give --url") from None
    shown = "your demo key" if key else f"the key in {settings.home / 'demo.key'}"
    with Client(url, key or _own_key(settings), timeout=120, tls=client_context(settings)) as client:
        if client.post("card/get-key", {})["namespace"] != DEMO_NAMESPACE:
            raise InvalidInput(f"that key is not of the namespace `{DEMO_NAMESPACE}`, so nothing was sent")
        today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
        days = [today - timedelta(days=days_ago) for days_ago in range(_DAYS, 0, -1)]
        note("Sending sample payments, contracts, stories and posts")
        send_payments(client, days)
        send_contracts(client)
        send_stories(client, days)
        send_posts(client)
    if key:
        note(f"For the drift alarm, run `fourtell adapt --namespace {DEMO_NAMESPACE} --once` where the store is.")
    else:
        _check_for_drift(settings)
    print(_TOUR.format(console=f"{url.rstrip('/')}/console/", key=shown))


def _check_for_drift(settings: Settings) -> None:
    """One round of `fourtell adapt`, which outside the default namespace only raises alarms."""
    from fourtell.db.schema import open_database
    from fourtell.signal import SignalContext
    from fourtell_cli.signals import SIGNALS
    from fourtell_sentiment.adaptation.updating import BUILT_IN_REFERENCE
    from fourtell_sentiment.adaptation.worker import AdaptationWorker

    context = SignalContext(SIGNALS["sentiment"], settings, open_database(settings))
    # A conflict means that a worker is running already, and it will raise the alarm.
    with closing(AdaptationWorker(context, DEMO_NAMESPACE, BUILT_IN_REFERENCE, None)) as worker, suppress(Conflict):
        worker.step()


def _own_key(settings: Settings) -> str:
    from fourtell.db.keys import KEY_PREFIX, Keys
    from fourtell.db.schema import open_database, store_exists
    from fourtell.files import secret_in

    if not store_exists(settings):
        raise InvalidInput(f"{settings.home} has no store: set FOURTELL_HOME as for the running stack, or give --key")
    database, key = open_database(settings), secret_in(settings.home / "demo.key", KEY_PREFIX)
    Keys(database).add(key, "demo", DEMO_NAMESPACE, default_scopes() | {"policy"})
    database.engine.dispose()
    return key
