"""Sources deliver bytes. They never parse."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from streamdet._api.options import Component


@dataclass(frozen=True)
class Chunk:
    """The next bytes of one stream (a file, a connection), cut anywhere."""

    stream: str
    """Names the stream in messages. Each stream has a parser of its own."""
    data: bytes
    last: bool = False
    """The stream ends here. Its name may then be used again, for a new stream."""
    history: bool = False
    """Written before the daemon started: learn from it, but raise no alert."""
    backlog: bool = False
    """Written before the daemon started, and so in no hurry: scoring may wait for refits."""
    serial: int = 0
    """Tells apart streams of one name, such as a rotated file and the one that took its place."""
    after_gap: bool = False
    """Lines were passed over before this chunk, so later line numbers are too low."""
    if_unusable: Literal["drop", "retry", "fail"] = "drop"
    """When no format fits: ignore the rest of the stream, try again with its next chunk, or exit."""
    position: Any = None
    """Where to go on after this chunk, as data that JSON can hold. It is stored under `stream` and `serial`
    once the chunk has been scored, and until a `last` chunk comes without one. See `Source.resume`."""
    losses: Mapping[str, int] = field(default_factory=dict)
    """What the source itself had to refuse or let go, counted by a short fixed code."""


@dataclass(frozen=True)
class BacklogFile:
    """A stream whose backlog can be read apart from the source's others, and again after a crash."""

    stream: str
    serial: int = 0
    position: Any = None
    """Where its first chunk begins, if the source keeps positions."""


class Source(Component):
    """One instance per source on the command line. The constructor opens nothing.

    With `follow` it waits for new data; without, it ends where the data ends now. Without
    `from_start`, what is already there is history. `poll` runs on a reader thread.
    """

    def __init__(
        self, spec: str, options: Any = None, *, follow: bool = False, from_start: bool = True
    ) -> None:
        super().__init__(options)
        self.spec = spec
        self.follow = follow
        self.from_start = from_start

    @classmethod
    def accepts(cls, spec: str) -> bool:
        """Whether this class reads `spec`. By default, whether it starts with `NAME://`."""
        return spec.startswith(f"{cls.name}://")

    def resume(self, positions: Sequence[Any]) -> None:
        """Called before `open` if positions are being kept, with all that sources of this class have left.

        A chunk with the `stream` and `serial` of a stored position goes on with that stream's parser.
        """

    def open(self) -> None:
        """Acquire what is needed, or raise `UsageError`."""

    def poll(self, timeout_s: float) -> list[Chunk] | None:
        """What has arrived, waiting at most `timeout_s` for it. None once the source is finished."""
        raise NotImplementedError

    def backlog_files(self) -> Sequence[BacklogFile]:
        """Called after `open`, by commands that merge files by event time. Ties go in this order.

        If the sources list more than one between them, the three methods below read those, and `poll` is
        not called until all have been read. Otherwise `poll` gives them. None of the three may block.
        """
        return ()

    def peek_backlog(self, number: int, size: int) -> Generator[Chunk]:
        """The file at this index, in chunks of about `size` bytes, without moving on in it."""
        raise NotImplementedError

    def read_backlog(self, number: int, size: int) -> list[Chunk] | None:
        """About `size` more bytes of that file, and any positions of others. None at its backlog's end."""
        raise NotImplementedError

    def tend_backlog(self) -> list[Chunk]:
        """Called before the first read and between reads, to keep track of files. Gives only positions."""
        return []

    def acknowledge(self, positions: Sequence[Any]) -> None:
        """All up to these positions has been scored, saved if there is a state directory, and alerted on.

        It gets the latest of each stream of this class, on the main thread, and must not block. If it is
        defined, `watch` calls `resume` even without a state directory.
        """

    def progress(self) -> float | None:
        """The share of the backlog that has been read, from 0 to 1, if that is known."""
        return None

    def unread_bytes(self) -> int | None:
        """How much is waiting to be polled, if that is known. Like `progress`, called from another thread."""
        return None

    def close(self) -> None:
        """Release what `open` acquired."""
