from typing import Annotated

import typer

from streamdet._api.errors import UsageError
from streamdet._cli import state_flags as flags


def report(
    file: Annotated[
        str | None,
        typer.Argument(metavar="FILE", help="By default stdout, or streamdet-report.html on a terminal."),
    ] = None,
    state: flags.State = None,
    output: Annotated[
        str | None, typer.Option("--output", "-o", metavar="FILE", help="The same as FILE.")
    ] = None,
    since: flags.Since = None,
    until: flags.Until = None,
    entity: flags.Entity = None,
    behaviour: flags.Behaviour = None,
    verdict: flags.Verdict = None,
    muted: flags.Muted = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="Show only the strongest N.")] = 1000,
    config: flags.ConfigFile = None,
) -> None:
    """Write the incidents as one self-contained HTML page."""
    from streamdet._commands.report import write_report

    if file and output:
        raise UsageError("give either FILE or --output.")
    wanted = flags.selection(since, until, entity, behaviour, verdict=verdict, muted=muted, limit=limit)
    write_report(flags.directory(state, config), wanted, file or output)
