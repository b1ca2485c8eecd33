from typing import Annotated

import typer

from streamdet._cli import state_flags as flags


def host(
    who: Annotated[
        str, typer.Argument(metavar="WHO", help="An address, a network, a domain or a host's name.")
    ],
    state: flags.State = None,
    limit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="List N peers and callers, not 10, or 1,000 in JSON."),
    ] = None,
    as_json: flags.JsonLines = None,
    config: flags.ConfigFile = None,
) -> None:
    """Show a host's names, services, peers, callers and incidents."""
    from streamdet._views.terminal.host import show_host

    show_host(flags.directory(state, config), who, limit, as_json)
