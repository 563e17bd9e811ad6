"""Writes the manual's pages of commands and of settings from the code. `--check` fails if they are stale."""

import sys
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator
from enum import Enum
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import typer.main
from pydantic.fields import FieldInfo
from pydantic_settings import BaseSettings

from fourtell.decisions.feed.settings import FeedSettings
from fourtell.kafka.clients import KafkaSettings
from fourtell.settings import FIRST_GRPC_PORT, Settings
from fourtell_card.settings import CardSettings
from fourtell_cli.main import app
from fourtell_ponzi.settings import PonziSettings
from fourtell_sentiment.feeds.newsapi import NewsApiSettings

REFERENCE = Path(__file__).parent.parent / "docs/reference"
NOTICE = "<!-- `make docs` writes this page from the code. Do not edit it. -->"
# An option that at least this many commands share is described once.
SHARED_BY = 3
SETTINGS: dict[str, type[BaseSettings]] = {
    "Every process": Settings,
    "Card": CardSettings,
    "Ponzi": PonziSettings,
    "NewsAPI": NewsApiSettings,
    "The decision feed": FeedSettings,
    "Kafka": KafkaSettings,
}

COMMANDS_INTRODUCTION = """\
`fourtell COMMAND --help` prints the same descriptions, and `fourtell --version` prints the version. `SIGNAL` is `card`,
`ponzi`, `sentiment` or `sarcasm`. An option that is followed by `...` can be repeated.
[Running Fourtell](configuration.md#which-deployment-a-command-reaches) says which deployment a command reaches."""

SETTINGS_INTRODUCTION = """\
Settings are environment variables, and an empty one counts as unset. Tracing uses
[the standard `OTEL_*` variables](configuration.md#traces-and-logs). [The commands' page](cli.md) names the
variables that stand in for a command's option."""

SIGNAL_SETTINGS = f"""\
## Each signal

These are shown for card. The other signals have the same settings, under their own names.

| Variable | Default | Meaning |
| --- | --- | --- |
| `FOURTELL_CARD_ADDRESS` | `127.0.0.1:{FIRST_GRPC_PORT}` | Where other processes find the service. The other signals \
default to the next three ports. |
| `FOURTELL_CARD_MODEL` | | A bundle to serve in place of the starter. A promoted model takes precedence. |"""

Row = tuple[str, str, str]


def table_cell(text: str) -> str:
    return " ".join(text.split()).replace("|", "\\|")


def table(first_title: str, rows: Iterable[Row]) -> str:
    lines = [(first_title, "Default", "Meaning"), ("---",) * 3, *rows]
    return "\n".join("| " + " | ".join(map(table_cell, line)) + " |" for line in lines)


def default_text(value: Any) -> str:
    if not value and (value != 0 or value is False):
        return ""
    return f"`{value:g}`" if isinstance(value, float) else f"`{value}`"


def commands_under(group: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands_under(command, f"{prefix} {name}")
        else:
            yield f"{prefix} {name}", command


def placeholder(parameter: Any) -> str:
    """What stands for a parameter's value in a usage line."""
    kind = parameter.type_descriptor.annotation
    if parameter.metavar:
        return parameter.metavar if is_option(parameter) else parameter.metavar.strip("[].")
    if get_origin(kind) is Literal:
        return "|".join(get_args(kind))
    if isinstance(kind, type) and issubclass(kind, Enum):
        return "|".join(member.value for member in kind)
    name = parameter.opts[0].lstrip("-").upper()
    return {int: "N", float: "N", Path: "PATH"}.get(kind, name) if is_option(parameter) else name


def is_option(parameter: Any) -> bool:
    return parameter.param_type_name == "option"


def usage_of(parameter: Any) -> str:
    if not is_option(parameter):
        text = placeholder(parameter)
    elif parameter.is_flag:
        text = "|".join(parameter.opts + parameter.secondary_opts)
    else:
        text = f"{parameter.opts[0]}\N{NO-BREAK SPACE}{placeholder(parameter)}"
    repeats = parameter.multiple or parameter.nargs == -1
    return (text if parameter.required else f"[{text}]") + ("..." if repeats else "")


def described(command: Any) -> Iterator[Row]:
    """A row for each parameter about which there is more to say than the usage line does."""
    for parameter in command.params:
        names = [f"{name} {parameter.metavar or ''}".strip() for name in parameter.opts + parameter.secondary_opts]
        variable = f"It is also read from `{parameter.envvar}`." if parameter.envvar else ""
        default, meaning = default_text(parameter.default), f"{parameter.help or ''} {variable}".strip()
        if default or meaning:
            yield (
                ", ".join(f"`{name}`" for name in (names if is_option(parameter) else [placeholder(parameter)])),
                default,
                meaning,
            )


def commands_page() -> list[str]:
    commands = dict(commands_under(typer.main.get_command(app), "fourtell"))
    uses = Counter(row for command in commands.values() for row in described(command))
    shared = sorted(row for row, count in uses.items() if count >= SHARED_BY)
    parts = ["# Commands", NOTICE, COMMANDS_INTRODUCTION, "## Shared options", table("Option", shared)]
    for name, command in commands.items():
        # The no-break spaces keep each option on one line.
        usage = textwrap.fill(
            " ".join([name, *map(usage_of, command.params)]), 110, subsequent_indent="    ", break_on_hyphens=False
        ).replace("\N{NO-BREAK SPACE}", " ")
        parts += [f"## {name}", command.help, f"```text\n{usage}\n```"]
        if own := [row for row in described(command) if row not in shared]:
            parts.append(table("Option", own))
    return parts


def setting_row(variable: str, field: FieldInfo) -> Row:
    if not field.description:
        sys.exit(f"{variable} needs a docstring under its field")
    default = "Required" if field.is_required() else "" if field.default_factory else default_text(field.default)
    return f"`{variable}`", default, field.description


def settings_page() -> list[str]:
    parts = ["# Settings", NOTICE, SETTINGS_INTRODUCTION]
    for title, kind in SETTINGS.items():
        prefix = kind.model_config["env_prefix"]
        rows = [setting_row(prefix + name.upper(), field) for name, field in kind.model_fields.items()]
        parts += [f"## {title}", table("Variable", rows)]
    return [*parts, SIGNAL_SETTINGS]


def main() -> None:
    for name, parts in {"cli.md": commands_page(), "settings.md": settings_page()}.items():
        path, text = REFERENCE / name, "\n\n".join(parts) + "\n"
        if "--check" not in sys.argv:
            path.write_text(text)
        elif not path.exists() or path.read_text() != text:
            sys.exit(f"{path} is stale; run `make docs`")


if __name__ == "__main__":
    main()
