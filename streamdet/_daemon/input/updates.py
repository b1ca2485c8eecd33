"""Says what the state directory must learn of each step of parsing: a bookmark, and counts of lines."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from streamdet._api.source import Chunk
from streamdet._daemon.input.line_counts import LineCounts
from streamdet._daemon.input.piece import StreamKey, StreamUpdate
from streamdet._daemon.input.stream_state import Stream
from streamdet._state.checkpoints import Bookmark
from streamdet._state.database import to_json


class Updates:
    def __init__(self, sources: Sequence[str], stored: Iterable[Bookmark], line_counts: LineCounts) -> None:
        """`sources` has the class name of each source."""
        self._sources, self._line_counts = sources, line_counts
        self._have_positions = {one.source for one in stored}
        self._counted = 0, 0, Counter[str]()

    def of(self, key: StreamKey, stream: Stream, frozen: str | None, *, ends: bool) -> StreamUpdate:
        """All lines that have been counted since the last call are this stream's."""
        line_counts = self._line_counts
        chunk, stream.latest = stream.latest, replace(stream.latest, losses={})
        good, skipped, rejected = self._counted
        self._counted = line_counts.good, line_counts.skipped, line_counts.reasons.copy()
        has_position = chunk.position is not None
        parser = (frozen or stream.freeze()) if has_position else None
        can_be_read_again = has_position or chunk.backlog
        return StreamUpdate(
            self.bookmark(key, replace(chunk, last=ends), parser),
            stream=key,
            reading=stream.reading or (reading_of(chunk.stream, None) if can_be_read_again else ""),
            is_replay=chunk.backlog and not has_position,
            ends=ends,
            good=line_counts.good - good,
            skipped=line_counts.skipped - skipped,
            rejected=line_counts.reasons - rejected,
            losses=chunk.losses,
        )

    def without_lines(self, key: StreamKey, chunk: Chunk) -> StreamUpdate:
        return StreamUpdate(self.bookmark(key, chunk), stream=key, losses=chunk.losses)

    def bookmark(self, key: StreamKey, chunk: Chunk, parser: str | None = None) -> Bookmark | None:
        source = self._sources[key[0]]
        if chunk.position is None and not (chunk.last and source in self._have_positions):
            return None
        self._have_positions.add(source)
        return Bookmark(source, chunk.stream, chunk.serial, chunk.position, parser)


def combined(earlier: StreamUpdate, later: StreamUpdate) -> StreamUpdate:
    """One update for two of one stream, after its first record."""
    return replace(
        earlier,
        bookmark=superseded(earlier.bookmark, later.bookmark),
        ends=later.ends,
        good=earlier.good + later.good,
        skipped=earlier.skipped + later.skipped,
        rejected=Counter(earlier.rejected) + Counter(later.rejected),
        losses=Counter(earlier.losses) + Counter(later.losses),
    )


def superseded(earlier: Bookmark | None, later: Bookmark | None) -> Bookmark | None:
    if earlier and later and later.parser is None:
        return replace(later, parser=earlier.parser)
    return later or earlier


def reading_of(name: str, first_record: object) -> str:
    """Files in one folder, with names alike up to the first dot and the same first record, are one input."""
    path = Path(name).absolute()
    marks = [str(path.parent), path.name.partition(".")[0], first_record]
    return hashlib.blake2b(to_json(marks).encode(), digest_size=16).hexdigest()
