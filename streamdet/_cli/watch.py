from typing import TYPE_CHECKING, Annotated

import typer

from streamdet._api.errors import UsageError
from streamdet._cli import flags

if TYPE_CHECKING:
    from streamdet._daemon.session import Session


@flags.with_session(
    flags.FOLLOWING,
    flags.INPUT,
    flags.DETECTION,
    flags.ALERTING,
    flags.STATE,
    flags.WEB,
    flags.SERVICE,
    flags.SPARK,
)
def watch(
    session: "Session",
    sources: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="SOURCE",
            help="A file, directory, glob, - (the default), tcp://HOST:PORT, udp://HOST:PORT, "
            "unix:///PATH or unixgram:///PATH.",
        ),
    ] = None,
) -> None:
    """Follow logs and sockets, and emit alerts."""
    from streamdet._commands.serve import with_page

    if session.config.shards > 1 and not session.config.spark:
        raise UsageError("--shards needs --spark, such as --spark 'local[4]'.")
    with with_page(session) as session:
        if session.config.spark:
            from streamdet.spark._watch import watch_on_spark

            watch_on_spark(session, sources or ())
        else:
            from streamdet._commands.watch import watch

            watch(session, sources or ())
