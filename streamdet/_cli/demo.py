from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamdet._cli import flags

if TYPE_CHECKING:
    from streamdet._daemon.session import Session


@flags.with_session(flags.DETECTION, flags.ALERTING, flags.STATE)
def demo(
    session: "Session",
    save: Annotated[Path | None, typer.Option(metavar="FILE", help="Keep the log, as this new file.")] = None,
) -> None:
    """Watch a synthetic network with a few planted attacks."""
    from streamdet._commands.demo import demo

    demo(session, save)
