"""What the parser hands to the engine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from streamdet._api.format import Batch
from streamdet._state.checkpoints import Bookmark

StreamKey = tuple[int, str, int]
"""The number of a stream's source, its name and its serial."""


@dataclass(frozen=True)
class StreamUpdate:
    """What a piece of one stream adds to the state directory, once its records have been scored."""

    bookmark: Bookmark | None = None
    stream: StreamKey | None = None
    reading: str = ""
    """The same for the same file, however often it is read. Empty for what cannot be read again."""
    is_replay: bool = False
    """The stream is being read from its start, whatever an earlier run has counted of it."""
    ends: bool = False
    good: int = 0
    skipped: int = 0
    rejected: Mapping[str, int] = field(default_factory=dict)
    losses: Mapping[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Piece:
    """Records to score together: from one stream, or from several files in the order of `Batch.lines`."""

    batches: list[Batch]
    history: bool = False
    backlog: bool = False
    progress: float | None = None
    """The share of the backlog that had been read by then."""
    updates: tuple[StreamUpdate, ...] = ()
    """For these batches, and for earlier pieces of any stream that held no record."""
