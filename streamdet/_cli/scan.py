from typing import TYPE_CHECKING, Annotated

import typer

from streamdet._cli import flags

if TYPE_CHECKING:
    from streamdet._daemon.session import Session


@flags.with_session(flags.INPUT, flags.DETECTION, flags.ALERTING, flags.STATE)
def scan(
    session: "Session",
    files: flags.Files,
    top: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="List the N most suspicious entities, alerted or not."),
    ] = None,
) -> None:
    """List the incidents in finished logs, strongest first."""
    from streamdet._commands.scan import scan

    scan(session, files, top)
