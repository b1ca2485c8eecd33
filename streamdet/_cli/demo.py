from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamdet._api.errors import UsageError
from streamdet._cli import flags

if TYPE_CHECKING:
    from streamdet._daemon.session import Session


@flags.with_session(flags.DETECTION, flags.ALERTING, flags.STATE)
def demo(
    session: "Session",
    listen: Annotated[
        str | None, typer.Argument(metavar="HOST:PORT", help="Where --web serves. By default, on loopback.")
    ] = None,
    shows_page: Annotated[
        bool, typer.Option("--web", help="Serve the live page, and keep the traffic coming until Ctrl-C.")
    ] = False,
    save: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Keep the log, as this new file; with --web, a new directory."),
    ] = None,
) -> None:
    """Watch a synthetic network with a few planted attacks."""
    from streamdet._cli.state_flags import parsed
    from streamdet._commands.demo import demo, live_demo
    from streamdet._daemon.config.units import parse_listening_address

    if shows_page:
        live_demo(session, None if listen is None else parsed("--web", listen, parse_listening_address), save)
    elif listen is not None:
        raise UsageError(f"demo takes no file. To watch your own log: streamdet watch {listen}")
    else:
        demo(session, save)
