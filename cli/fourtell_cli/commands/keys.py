"""`keys`: API keys, managed straight in the store."""

from typing import TYPE_CHECKING, Annotated

import typer

from fourtell.scopes import ADMIN, parse_scopes
from fourtell_cli.deployment import open_store
from fourtell_cli.options import Namespace
from fourtell_cli.output import write_report

if TYPE_CHECKING:
    from fourtell.db.keys import Keys

app = typer.Typer(name="keys", help="Create, list and revoke API keys.", no_args_is_help=True)


def _keys(*, create: bool = False) -> "Keys":
    from fourtell.db.keys import Keys

    return Keys(open_store(create=create))


@app.command()
def create(
    name: Annotated[str, typer.Argument(help="Who or what uses the key. It is stored with their labels and changes.")],
    namespace: Namespace = "default",
    admin: Annotated[bool, typer.Option("--admin", help="The same as --scope admin, which may do everything.")] = False,
    scopes: Annotated[
        list[str] | None,
        typer.Option(
            "--scope",
            help="What the key may do: score, score:SIGNAL, label, read, policy or admin. "
            "By default, score, label and read.",
        ),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(min=0.001, max=1e9, help="The most items a second, on each replica. By default, no limit."),
    ] = None,
) -> None:
    """Print a new key. Only its digest is stored, so it cannot be shown again."""
    granted = parse_scopes([*(scopes or ()), *([ADMIN] if admin else ())])
    print(_keys(create=True).create(name, namespace, granted, rate))


@app.command("list")
def list_keys() -> None:
    """Show every key's id, namespace and name."""
    rows = [
        {
            "id": key.id,
            "namespace": key.namespace,
            "name": key.name,
            "scopes": key.scopes,
            "rate": key.rate and f"{key.rate:g}",
            "state": "revoked" if key.revoke_time else "active",
        }
        for key in _keys().all()
    ]
    write_report({"keys": rows})


@app.command()
def revoke(key_id: Annotated[str, typer.Argument(help="The id that `keys list` shows.")]) -> None:
    """Stop a key from working, on every replica, within two seconds."""
    _keys().revoke(key_id)
