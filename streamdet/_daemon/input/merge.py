"""Puts the records of many files in one order: by merge time, then by file, then by line.

A record is taken only once no file can have an earlier one. So the order does not depend on how much is
read at a time. A file is opened only when its first record is nearly due.
"""

from __future__ import annotations

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from streamdet._api.format import Batch
from streamdet._daemon.input.batches import joined_by_kind
from streamdet._daemon.input.file_queue import FileQueue
from streamdet._daemon.input.piece import Piece, StreamUpdate

log = logging.getLogger("streamdet")

MAX_OPEN_FILES = 128
PIECE_RECORDS = 8192

_Place = tuple[float, int]
"""A merge time, and the number of a file."""
_END = math.inf, 1 << 62


class Merge:
    def __init__(self, queues: Sequence[FileQueue]) -> None:
        self.open: dict[int, FileQueue] = {}
        self._queues = queues
        self._unopened = sorted(((one.horizon, number) for number, one in enumerate(queues)), reverse=True)
        self._lines = 0
        self._reached = -math.inf
        self._has_warned = False

    def __bool__(self) -> bool:
        return bool(self.open or self._unopened)

    def ready(self) -> int:
        """How many records can be taken."""
        return sum(self._ready_by_file().values())

    def file_to_read(self) -> int | None:
        """The one that holds back the others. None if taking records is the only way on."""
        if (number := self._limit()[1]) is not None and number not in self.open:
            start, _ = self._unopened.pop()
            self.open[number] = self._queues[number]
            if start < self._reached and not self._has_warned:
                self._has_warned = True
                log.warning("more than %d files overlap in time, so some are read late.", MAX_OPEN_FILES)
        return number

    def take(self) -> Piece:
        """The next records that are ready: all of them history, or none."""
        ready = {number: records for number, records in sorted(self._ready_by_file().items()) if records}
        if not ready:
            self._close_ended()
            return Piece([], backlog=True)
        times = np.concatenate([self.open[number].times[:records] for number, records in ready.items()])
        order = np.argsort(times, kind="stable")[: 2 * PIECE_RECORDS]
        history = np.concatenate([self.open[number].history(n) for number, n in ready.items()])[order]
        order = order[: int(np.argmax(history != history[0])) or None]
        lines = np.zeros(len(times), np.int64)
        lines[order] = self._lines + 1 + np.arange(len(order))
        self._lines, self._reached = self._lines + len(order), times[order[-1]]
        batches: list[Batch] = []
        updates: list[StreamUpdate] = []
        for number, own in zip(ready, np.split(lines, list(accumulate(ready.values()))), strict=False):
            taken, changes = self.open[number].take(own[own > 0])
            batches += taken
            updates += changes
        files, first = np.repeat(list(ready), list(ready.values()))[order], self._lines + 1 - len(order)
        streams = {number: self.open[number].stream for number in ready}
        batches = [
            replace(batch, stream_of=lambda line: streams[files[line - first]])
            for batch in joined_by_kind(batches)
        ]
        self._close_ended()
        return Piece(batches, bool(history[0]), backlog=True, updates=tuple(updates))

    def _close_ended(self) -> None:
        self.open = {number: one for number, one in self.open.items() if len(one.times) or not one.has_ended}

    def _ready_by_file(self) -> dict[int, int]:
        (time, file), _ = self._limit()
        return {
            number: int(one.times.searchsorted(time, "right" if number <= file else "left"))
            for number, one in self.open.items()
        }

    def _limit(self) -> tuple[_Place, int | None]:
        """How far the order is certain, and the file that must be read to get further."""
        limits: list[tuple[_Place, int | None]] = [(_END, None)]
        limits += [((one.horizon, number), number) for number, one in self.open.items() if not one.has_ended]
        if self._unopened and len(self.open) < MAX_OPEN_FILES:
            limits.append((self._unopened[-1], self._unopened[-1][1]))
        elif self._unopened:
            # The next file gets the place of the first that ends, even if that makes it late.
            ends = [(one.horizon, number) for number, one in self.open.items() if one.has_ended]
            limits.append((max(self._unopened[-1], min(ends, default=_END)), None))
        return min(limits, key=lambda limit: limit[0])
