from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamdet._cli import flags

if TYPE_CHECKING:
    from streamdet._daemon.session import Session


@flags.with_session(flags.INPUT, flags.DETECTION, flags.ALERTING, flags.STATE, flags.SERVICE)
def validate(
    session: "Session",
    config_file: Annotated[Path | None, typer.Argument(metavar="FILE", help="The same as --config.")] = None,
    send_test: Annotated[
        bool, typer.Option("--send-test", help="Send one marked alert to each sink.")
    ] = False,
) -> None:
    """Check a config without opening its sources or sinks."""
    from streamdet._commands.validate import validate

    validate(session, send_test=send_test)
