from typing import TYPE_CHECKING, Annotated

import typer

from streamdet._cli import flags

if TYPE_CHECKING:
    from streamdet._daemon.session import Session


@flags.with_session(flags.INPUT)
def inspect(
    session: "Session",
    file: Annotated[str, typer.Argument(metavar="FILE", help="A file, directory, glob or -.")],
    as_json: flags.AsJson = False,
    records: Annotated[bool, typer.Option("--records", help="Print the records as JSON lines.")] = False,
) -> None:
    """Show a log's format, counts, fields and features."""
    from streamdet._commands.inspect import inspect

    inspect(session, file, as_json=as_json, records=records)
