"""Where reader threads leave chunks. Each has a bounded queue, and the queues take turns."""

from __future__ import annotations

import math
import threading
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

from streamdet._api.source import Chunk

_QUEUE_BYTES, _MAX_QUEUE_BYTES = 1 << 20, 2 << 20
_WANTED_LINES = 10_000  # a piece takes some milliseconds, however few its records
_CHUNK_COST_BYTES = 64
_SAMPLE_BYTES = 1 << 14


class Inbox:
    def __init__(self, readers: int) -> None:
        self._changed = threading.Condition()
        self._chunks: list[list[tuple[int, Chunk]]] = [[] for _ in range(readers)]
        self._bytes = [0] * readers
        self._readers_left = readers
        self._limit: float = _QUEUE_BYTES

    def put(self, reader: int, chunks: list[Chunk], source: int | None = None) -> None:
        """Waits while its queue is full, which slows no other. By default, reader N reads source N."""
        with self._changed:
            self._changed.wait_for(lambda: self._bytes[reader] < self._limit)
            if chunks:
                self._suit_limit_to(chunks[0].data)
            self._chunks[reader] += [(reader if source is None else source, chunk) for chunk in chunks]
            self._bytes[reader] += sum(len(chunk.data) + _CHUNK_COST_BYTES for chunk in chunks)
            self._changed.notify_all()

    def _suit_limit_to(self, data: bytes) -> None:
        if self._limit < math.inf and len(sample := data[:_SAMPLE_BYTES]) == _SAMPLE_BYTES:
            wanted = _WANTED_LINES * _SAMPLE_BYTES // (sample.count(b"\n") + 1)
            self._limit = max(min(wanted, _MAX_QUEUE_BYTES // len(self._chunks)), _QUEUE_BYTES)

    def reader_ended(self) -> None:
        with self._changed:
            self._readers_left -= 1
            self._changed.notify_all()

    def release_readers(self) -> None:
        """Stop holding readers back, so that they can see that the run is ending."""
        with self._changed:
            self._limit = math.inf
            self._changed.notify_all()

    def take(self, timeout_s: float) -> list[tuple[int, Chunk]] | None:
        """All that is waiting, with its sources, in as few chunks as can be. None when no more can come."""
        with self._changed:
            self._changed.wait_for(lambda: any(self._chunks) or not self._readers_left, timeout_s)
            if not any(self._chunks) and not self._readers_left:
                return None
            taken, self._chunks = self._chunks, [[] for _ in self._chunks]
            self._bytes = [0] * len(taken)
            self._changed.notify_all()
        return [
            (source, chunk)
            for queue in taken
            for source, items in groupby(queue, itemgetter(0))
            for chunk in _coalesce(chunk for _, chunk in items)
        ]


def _coalesce(chunks: Iterable[Chunk]) -> list[Chunk]:
    """Joins the chunks of each stream, where nothing but their data and positions differ."""
    runs: list[list[Chunk]] = []
    open_runs: dict[tuple[str, int], list[Chunk]] = {}
    for chunk in chunks:
        run = open_runs.get(key := (chunk.stream, chunk.serial))
        if run is None or not _can_join(run[-1], chunk):
            runs.append(run := [])
            open_runs[key] = run
        run.append(chunk)
    return [replace(run[-1], data=b"".join(chunk.data for chunk in run)) for run in runs]


def _can_join(earlier: Chunk, later: Chunk) -> bool:
    if later.last or later.losses or not earlier.data:
        return False
    return replace(earlier, data=later.data, position=later.position) == later
