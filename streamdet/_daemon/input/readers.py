"""Opens sources, and polls them on threads that fill the inbox."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import ExitStack

from streamdet._api.source import Source
from streamdet._daemon.input.inbox import Inbox

_POLL_S = 0.25


def open_all(sources: Iterable[Source]) -> ExitStack:
    """All of them, or none. Closing the result closes them."""
    with ExitStack() as opened:
        for source in sources:
            source.open()
            opened.callback(source.close)
        return opened.pop_all()


class Readers:
    """One for each source if they are read side by side, and otherwise one that takes them in order."""

    def __init__(
        self, sources: Sequence[Source], fail: Callable[[Exception, str], None], *, side_by_side: bool
    ) -> None:
        numbers = range(len(sources))
        self._sources, self._fail = sources, fail
        self._shares = [[number] for number in numbers] if side_by_side else [list(numbers)]
        self._threads: dict[int, threading.Thread] = {}
        self.inbox = Inbox(len(self._shares))
        self.is_stopping = False

    def start(self, but: Container[int] = ()) -> None:
        """Those that are not running yet, but for the readers of these sources."""
        for reader, share in enumerate(self._shares):
            if reader not in self._threads and not any(number in but for number in share):
                thread = threading.Thread(target=self._read, args=(reader,), name="reader", daemon=True)
                thread.start()
                self._threads[reader] = thread

    def stop(self) -> None:
        self.is_stopping = True
        self.inbox.release_readers()

    def join(self, deadline: float) -> None:
        for thread in self._threads.copy().values():
            thread.join(max(0, deadline - time.monotonic()))

    def _read(self, reader: int) -> None:
        try:
            for number in self._shares[reader]:
                source = self._sources[number]
                while not self.is_stopping and (chunks := source.poll(_POLL_S)) is not None:
                    if chunks:
                        self.inbox.put(reader, chunks, source=number)
        except Exception as error:
            self._fail(error, f"the {source.name} source")
        finally:
            self.inbox.reader_ended()
