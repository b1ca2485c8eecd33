"""Puts the messages of several partitions back in the order of their timestamps.

Kafka hands over a backlog in long runs of one partition. The engine's clock never goes back, so it would
take the second partition's hour for one instant. So a message waits until no partition can have an older one.
"""

from __future__ import annotations

import time
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass, field

# Whether it may raise alerts, its timestamp, partition and offset, and its lines. History sorts first.
Entry = tuple[bool, int, int, int, bytes]

_ENTRY_COST_BYTES = 200
_BATCH_MESSAGES = 6000
_LEAST_SHARE = 500
_HOLD_S = 5.0


@dataclass
class Partition:
    number: int
    next: int
    """The offset that follows all that has been taken."""
    quiet_until: int
    """Messages before this offset are history."""
    end: int
    """Where it ended when it was assigned."""
    floor: int = 0
    """The group's offset at that time. A commit below it would undo another member's work."""
    is_behind: bool = True
    """The broker has more."""
    is_paused: bool = False
    waiting: list[Entry] = field(default_factory=list)
    size: int = 0
    newest: Entry = (False, -1, -1, -1, b"")

    def add(self, offset: int, timestamp: int, value: bytes | None) -> None:
        if offset <= self.newest[3]:  # the log was cut back, or the topic made anew
            self.quiet_until = self.floor = 0
        lines = value + b"\n" if value and not value.endswith(b"\n") else value or b""
        self.newest = offset >= self.quiet_until, max(timestamp, self.newest[1]), self.number, offset, lines
        self.waiting.append(self.newest)
        self.size += len(lines) + _ENTRY_COST_BYTES
        self.is_behind = True

    def take(self, last: Entry) -> list[Entry]:
        count = bisect_right(self.waiting, last)
        taken, self.waiting = self.waiting[:count], self.waiting[count:]
        if taken:
            self.next = taken[-1][3] + 1
            self.size -= sum(len(entry[4]) for entry in taken) + count * _ENTRY_COST_BYTES
        return taken


class PartitionMerge:
    def __init__(self, *, is_live: bool, clock: Callable[[], float] = time.monotonic) -> None:
        """If it `is_live`, a partition that does not answer holds up the others for only a few seconds."""
        self.partitions: dict[int, Partition] = {}
        self._is_live, self._clock = is_live, clock
        self._held_since: float | None = None

    @property
    def size(self) -> int:
        return sum(one.size for one in self.partitions.values())

    def is_ready(self) -> bool:
        return self._last_to_take() is not None

    def take(self) -> list[Entry]:
        """The next messages in order: all of them history, or none."""
        if (last := self._last_to_take()) is None:
            self._give_up_on_laggards()
            return []
        self._held_since = None
        return sorted(entry for one in self.partitions.values() for entry in one.take(last))

    def _last_to_take(self) -> Entry | None:
        if not (holding := [one.waiting for one in self.partitions.values() if one.waiting]):
            return None
        first, share = min(waiting[0] for waiting in holding), _BATCH_MESSAGES // len(holding) + _LEAST_SHARE
        limits = [max(waiting[-1] for waiting in holding)]
        limits += [waiting[share] for waiting in holding if len(waiting) > share]
        limits += [one.newest for one in self.partitions.values() if one.is_behind]
        if not first[0]:
            limits.append((True, -2, 0, 0, b""))
        return last if (last := min(limits)) >= first else None

    def _give_up_on_laggards(self) -> None:
        if not (self._is_live and self.size):
            self._held_since = None
        elif self._held_since is None:
            self._held_since = self._clock()
        elif self._clock() - self._held_since > _HOLD_S:
            for one in self.partitions.values():
                one.is_behind &= bool(one.waiting)
