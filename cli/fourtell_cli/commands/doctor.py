"""`doctor`: tries each hop as a service would, and writes nothing but a heartbeat."""

from typing import Annotated

import typer

from fourtell.settings import Settings, load
from fourtell_cli.options import ReportFormat
from fourtell_cli.output import write_report

app = typer.Typer()


@app.command()
def doctor(
    hops: Annotated[
        list[str] | None, typer.Argument(help="The parts to check, such as store, triton or card. By default, all.")
    ] = None,
    output_format: ReportFormat = "table",
) -> None:
    """Check each part of a deployment, and say how to fix a broken one. The exit status is 1 if there is one."""
    from fourtell_cli.diagnosis import examine

    findings = examine(load(Settings), hops or ())
    if output_format == "json":
        write_report({"hops": [vars(finding) for finding in findings]}, as_json=True)
    else:
        for finding in findings:
            print(f"{'FAIL' if finding.fix else 'ok':<5}{finding.hop:<12}{finding.found}")
            if finding.fix:
                print(f"{'':<17}Fix: {finding.fix}")
    if any(finding.fix for finding in findings):
        raise typer.Exit(1)
