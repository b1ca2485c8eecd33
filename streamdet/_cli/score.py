from typing import TYPE_CHECKING

from streamdet._cli import flags

if TYPE_CHECKING:
    from streamdet._daemon.session import Session


@flags.with_session(flags.INPUT, flags.DETECTION)
def score(session: "Session", files: flags.Files) -> None:
    """Print one JSON line of scores for each record."""
    from streamdet._commands.score import score

    score(session, files)
