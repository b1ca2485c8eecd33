from typing import Annotated, Literal

import typer

from streamdet._cli import state_flags as flags


def incidents(
    state: flags.State = None,
    since: flags.Since = None,
    until: flags.Until = None,
    entity: flags.Entity = None,
    behaviour: flags.Behaviour = None,
    verdict: flags.Verdict = None,
    muted: flags.Muted = None,
    held: Annotated[
        bool | None, typer.Option("--held/--no-held", help="Only those that the budget held back, or none.")
    ] = None,
    sort: Annotated[
        Literal["evidence", "time"], typer.Option(help="Strongest or newest first.")
    ] = "evidence",
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="List only the first N.")] = None,
    as_json: flags.JsonLines = None,
    config: flags.ConfigFile = None,
) -> None:
    """List the recorded incidents, worst first."""
    from streamdet._views.terminal.incidents import list_incidents

    wanted = flags.selection(
        since, until, entity, behaviour, verdict=verdict, muted=muted, held=held, order=sort, limit=limit
    )
    list_incidents(flags.directory(state, config), wanted, as_json)
