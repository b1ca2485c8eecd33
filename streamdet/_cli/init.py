from typing import TYPE_CHECKING, Annotated

import typer

from streamdet._cli import flags

if TYPE_CHECKING:
    from streamdet._daemon.session import Session


@flags.with_session(flags.INPUT)
def init(
    session: "Session",
    sources: Annotated[list[str], typer.Argument(metavar="SOURCE", help="The logs or sockets to watch.")],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="FILE", help="Or - for stdout.")
    ] = "streamdet.toml",
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Look at logs, and write a short config for them."""
    from streamdet._commands.init import init

    init(session, sources, output, force=force)
