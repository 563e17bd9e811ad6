"""The `fourtell` command, run in this process, which saves its start-up time."""

import json

from typer.testing import CliRunner

from fourtell_cli.main import app


def run(*arguments):
    """The finished command. What it would report to its user as an error is raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def scored(signal_name, path, *arguments):
    return [
        json.loads(line) for line in run("score", signal_name, path, "--format=jsonl", *arguments).stdout.splitlines()
    ]


def report(*arguments):
    return json.loads(run(*arguments, "--format=json").stdout)
