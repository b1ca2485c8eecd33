"""Reads and parses the files of a backlog as the merge needs them, a bounded way ahead of it."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import islice

import numpy as np

from streamdet._api.source import BacklogFile, Chunk, Source
from streamdet._daemon.input.file_queue import FileQueue
from streamdet._daemon.input.file_time import LOOKAHEAD, event_times, start_of
from streamdet._daemon.input.merge import PIECE_RECORDS, Merge
from streamdet._daemon.input.open_streams import OpenStreams
from streamdet._daemon.input.piece import Piece, StreamKey

_PEEK_BYTES = 16 << 10
_MAX_PEEKS = 256
_FIRST_READ_BYTES = 64 << 10
_MAX_READ_BYTES = 1536 << 10
_SHARED_BYTES = 4 << 20  # among the open files


class CatchUp:
    def __init__(
        self,
        sources: Sequence[Source],
        files: Sequence[Sequence[BacklogFile]],
        streams: OpenStreams,
        *,
        for_now: bool,
    ) -> None:
        """`files` has a list for each source. `for_now` says that a later run goes on where they end."""
        self.sources = {number: sources[number] for number, listed in enumerate(files) if listed}
        self._streams, self._for_now = streams, for_now
        self._files = [
            (s, index, file) for s, listed in enumerate(files) for index, file in enumerate(listed)
        ]
        self._keys = [(source, file.stream, file.serial) for source, _, file in self._files]
        self._queues: dict[StreamKey, FileQueue] = {}
        self._read_sizes: dict[int, int] = {}
        self._bytes_since_piece = 0

    def steps(self) -> Iterator[list[Piece]]:
        """Each is short, and many give no piece, so that the caller can stop or do other work."""
        self._streams.merging.update(self._keys)
        yield self._tend()
        yield from self._find_starts()
        merge = Merge([self._queues[key] for key in self._keys])
        while merge:
            ready = merge.ready()
            is_enough = ready >= PIECE_RECORDS or (ready and self._bytes_since_piece >= _SHARED_BYTES)
            if not is_enough and (number := merge.file_to_read()) is not None:
                yield self._read(number, share=_SHARED_BYTES // len(merge.open))
            else:
                self._bytes_since_piece = 0
                yield [merge.take(), *self._tend()]
        self._streams.merging.clear()

    def _find_starts(self) -> Iterator[list[Piece]]:
        without_times = -math.inf
        for key, (source, index, file) in zip(self._keys, self._files, strict=True):
            times, history = self._first_times(key, self.sources[source], index)
            if (start := start_of(times, history=history)) is not None:
                without_times = math.inf  # such a file waits for those given before it
            else:
                start = without_times if len(times) else -math.inf
            self._queues[key] = FileQueue(file.stream, start, self._streams.bookmark(key, file.position))
            yield []

    def _first_times(self, key: StreamKey, source: Source, index: int) -> tuple[np.ndarray, bool]:
        """And whether the first record is history. Any trouble is met again when the file is read."""
        times, history = np.empty(0), False
        with _unlogged(), suppress(Exception), closing(source.peek_backlog(index, _PEEK_BYTES)) as chunks:
            for piece in self._streams.preview(key, islice(chunks, _MAX_PEEKS)):
                if piece.batches:
                    history = history if len(times) else piece.history
                    times = np.concatenate([times, event_times(piece.batches)[0]])
                if len(times) > LOOKAHEAD:
                    break
        return times, history

    def _read(self, number: int, share: int) -> list[Piece]:
        (source, index, _), key = self._files[number], self._keys[number]
        # Small at first, as more files may be about to open, and a sparse log needs no more.
        size = min(self._read_sizes.get(number, _FIRST_READ_BYTES), share, _MAX_READ_BYTES)
        self._read_sizes[number] = 2 * size
        if (chunks := self.sources[source].read_backlog(index, size)) is not None:
            self._bytes_since_piece += sum(len(chunk.data) for chunk in chunks)
            return self._parse(source, chunks)
        pieces = self._queue(key, self._streams.caught_up(key, for_now=self._for_now))
        self._queues[key].end()
        return pieces

    def _tend(self) -> list[Piece]:
        return [
            piece for n, source in self.sources.items() for piece in self._parse(n, source.tend_backlog())
        ]

    def _parse(self, source: int, chunks: list[Chunk]) -> list[Piece]:
        return [
            piece
            for chunk in chunks
            for piece in self._queue((source, chunk.stream, chunk.serial), self._streams.feed(source, chunk))
        ]

    def _queue(self, key: StreamKey, pieces: Iterable[Piece]) -> list[Piece]:
        """Returns what need not wait."""
        queue = self._queues.get(key)
        if queue is None or (queue.has_ended and not len(queue.times)):
            return list(pieces)
        return [Piece([], updates=tuple(queue.add(piece))) for piece in pieces]


@contextmanager
def _unlogged() -> Iterator[None]:
    """Drops this thread's messages, which would otherwise be said twice."""
    thread, handlers = threading.get_ident(), logging.root.handlers[:]

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    for handler in handlers:
        handler.filters = [*handler.filters, is_from_elsewhere]
    try:
        yield
    finally:
        for handler in handlers:
            handler.filters = [one for one in handler.filters if one is not is_from_elsewhere]
