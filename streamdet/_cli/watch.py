from typing import TYPE_CHECKING, Annotated

import typer

from streamdet._api.errors import UsageError
from streamdet._cli import flags

if TYPE_CHECKING:
    from streamdet._daemon.session import Session


@flags.with_session(
    flags.FOLLOWING, flags.INPUT, flags.DETECTION, flags.ALERTING, flags.STATE, flags.SERVICE, flags.SPARK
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
    if session.config.spark:
        from streamdet.spark._watch import watch_on_spark

        watch_on_spark(session, sources or ())
    elif session.config.shards > 1:
        raise UsageError("--shards needs --spark, such as --spark 'local[4]'.")
    else:
        from streamdet._commands.watch import watch

        watch(session, sources or ())
