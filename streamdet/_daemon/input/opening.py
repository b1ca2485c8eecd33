"""Opens sources: all of them, or none."""

from collections.abc import Iterable
from contextlib import ExitStack

from streamdet._api.source import Source


def open_all(parts: Iterable[Source]) -> ExitStack:
    """Closing the result closes them."""
    with ExitStack() as opened:
        for part in parts:
            part.open()
            opened.callback(part.close)
        return opened.pop_all()
