"""What the parser hands to the engine."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from streamdet._api.format import Batch
from streamdet._state.checkpoints import Bookmark


@dataclass(frozen=True)
class Receipt:
    """What a piece of one stream adds to the state directory, once its records have been scored."""

    bookmark: Bookmark | None = None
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
    """The batches from one piece of one stream."""

    batches: list[Batch]
    history: bool = False
    backlog: bool = False
    progress: float | None = None
    """The share of the backlog that had been read by then."""
    receipts: tuple[Receipt, ...] = ()
    """For these batches, and for earlier pieces of any stream that held no record."""
