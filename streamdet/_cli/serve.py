from typing import Annotated

import typer

from streamdet._cli import state_flags as flags


def serve(
    state: flags.State = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Where to serve it. By default 127.0.0.1:8480.")
    ] = None,
    config: flags.ConfigFile = None,
) -> None:
    """Serve the live page and the JSON API of a state directory.

    STREAMDET_TOKEN sets the token. Otherwise one is made, and printed in the link.
    """
    from streamdet._commands.serve import serve
    from streamdet._daemon.config.units import parse_listening_address

    address = None if listen is None else flags.parsed("--listen", listen, parse_listening_address)
    serve(flags.directory(state, config), address)
