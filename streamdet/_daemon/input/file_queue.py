"""The records of one file that have been parsed and wait for their turn in a merge.

A position is for a whole chunk, so it is given out only with the chunk's last record. Until then the
bookmark stays before the chunk and names the last line taken: a restart parses the chunk again, and drops
the records up to that line. Records are counted as they are taken, and other lines with the position.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from streamdet._api.format import Batch
from streamdet._daemon.input.batches import sliced
from streamdet._daemon.input.file_time import FileTime, event_times
from streamdet._daemon.input.piece import Piece, StreamUpdate
from streamdet._daemon.input.stream_state import with_scored_through
from streamdet._daemon.input.updates import combined, superseded
from streamdet._state.checkpoints import Bookmark


@dataclass
class _ParsedChunk:
    batches: list[Batch]
    places: list[np.ndarray]
    """For each batch, where its records come among all of the chunk's."""
    size: int
    history: bool
    update: StreamUpdate | None
    taken: int = 0

    def cut(self, lines: np.ndarray) -> Iterator[tuple[Batch, int]]:
        """The next records, under these new line numbers. Each batch comes with its last old one."""
        for batch, places in zip(self.batches, self.places, strict=True):
            start, end = places.searchsorted([self.taken, self.taken + len(lines)]).tolist()
            if start < end:
                renumbered = lines[places[start:end] - self.taken]
                yield replace(sliced(batch, start, end), lines=renumbered), int(batch.lines[end - 1])


class FileQueue:
    def __init__(self, stream: str, start: float, bookmark: Bookmark | None) -> None:
        self.stream = stream
        self.times = np.empty(0)
        """The merge times of the first records that wait. Those of the last few are not known yet."""
        self.has_ended = False
        self._time = FileTime(start)
        self._chunks: deque[_ParsedChunk] = deque()
        self._bookmark = bookmark

    @property
    def horizon(self) -> float:
        """No record that is not in `times` comes before this."""
        return self._time.latest

    def add(self, piece: Piece) -> list[StreamUpdate]:
        """Returns the piece's update if no record has to be scored before it."""
        update = piece.updates[0] if piece.updates else None
        if piece.batches:
            times, order = event_times(piece.batches)
            places = np.split(np.argsort(order), np.cumsum([len(batch) for batch in piece.batches[:-1]]))
            self._chunks.append(_ParsedChunk(piece.batches, places, len(order), piece.history, update))
            self.times = np.concatenate([self.times, self._time.add(times, history=piece.history)])
            if self.has_ended:
                self.end()
        elif update and self._chunks and (last := self._chunks[-1]).update:
            last.update = combined(last.update, update)
        elif update:
            self._bookmark = superseded(self._bookmark, update.bookmark)
            return [update]
        return []

    def end(self) -> None:
        self.times, self.has_ended = np.concatenate([self.times, self._time.finish()]), True

    def history(self, records: int) -> np.ndarray:
        """Which of the next records are history."""
        left = [chunk.size - chunk.taken for chunk in self._chunks]
        return np.repeat(np.array([chunk.history for chunk in self._chunks], bool), left)[:records]

    def take(self, lines: np.ndarray) -> tuple[list[Batch], list[StreamUpdate]]:
        """The next records, under these new line numbers, and what scoring them changes."""
        self.times = self.times[len(lines) :]
        batches: list[Batch] = []
        updates = []
        while len(lines):
            chunk = self._chunks[0]
            records = min(len(lines), chunk.size - chunk.taken)
            parts, last_lines = zip(*chunk.cut(lines[:records]), strict=True)
            batches += parts
            lines, chunk.taken = lines[records:], chunk.taken + records
            if chunk.taken == chunk.size:
                self._chunks.popleft()
            if chunk.update and chunk.taken == chunk.size:
                self._bookmark = superseded(self._bookmark, chunk.update.bookmark)
                updates.append(replace(chunk.update, good=records))
            elif chunk.update:
                updates.append(self._part_of(chunk.update, records, max(last_lines)))
        return batches, updates

    def _part_of(self, whole: StreamUpdate, records: int, last_line: int) -> StreamUpdate:
        bookmark = self._bookmark
        if bookmark and bookmark.parser:
            bookmark = replace(bookmark, parser=with_scored_through(bookmark.parser, last_line))
        return StreamUpdate(bookmark, whole.stream, whole.reading, whole.is_replay, good=records)
