"""Splits a stream's lines among shards, in chunks that can be read alone and put back in order.

A chunk has one shard's lines from one piece of a stream, and the parser's state from before that piece.
Lines that steer the parser go to every shard: headers, the sample that column types are learned from, and
records that span lines. Each shard then drops the records that are not its own.
"""

from __future__ import annotations

import logging
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from streamdet._api.errors import UsageError
from streamdet._api.format import Batch, Parsed
from streamdet._daemon.input.file_time import FileTime, event_times, start_of
from streamdet._daemon.input.line_counts import LineCounts
from streamdet.spark._job import EVERY_SHARD, Job
from streamdet.spark._order import Places

log = logging.getLogger("streamdet")

_SAMPLE_LINES = 320  # more than any format looks at before it reads
_CODEC = "lz4"
_NOBODY, _UNCLAIMED = -2, -3


@dataclass(frozen=True)
class ShardChunk:
    shard: int
    places: Places
    """Of the shard's own records."""
    stream: str
    parser: dict[str, Any]
    packed: bytes
    size: int
    numbers: np.ndarray
    """Each line's number in the stream."""
    is_last: bool
    is_history: bool

    def batches(self, job: Job) -> list[Batch]:
        decoder = job.decoder(self.stream)
        decoder.restore(self.parser)
        parsed = decoder.feed(pa.decompress(self.packed, self.size, _CODEC, asbytes=True))
        parsed.extend(decoder.finish() if self.is_last else decoder.settle())
        own = (self._own_part(batch, job.shards_of(batch)) for batch in parsed.batches if len(batch))
        return [batch for batch in own if len(batch)]

    def _own_part(self, batch: Batch, shards: np.ndarray) -> Batch:
        # A record that began in an earlier piece already has its true number.
        places = batch.lines - self.parser["framer"]["next_line"]
        lines = np.where(places < 0, batch.lines, self.numbers[places.clip(0)])
        kept = np.flatnonzero(_is_for(self.shard, shards))
        if len(kept) == len(batch):
            return replace(batch, lines=lines)
        return replace(
            batch,
            fields=_rows(batch.fields, kept),
            table=None if batch.table is None else _rows(batch.table, kept),
            lines=lines[kept],
            record=lambda index: batch.record(int(kept[index])),
        )


class Splitter:
    """For one stream. `position` places it among other runs of the same stream, such as a Kafka offset."""

    def __init__(
        self, job: Job, stream: str, position: int, line_counts: LineCounts, *, is_history: bool
    ) -> None:
        self._job, self._stream, self._line_counts, self._is_history = job, stream, line_counts, is_history
        self._decoder = job.decoder(stream)
        natural = tuple((text, int(digits or 0)) for text, digits in re.findall(r"(\D*)(\d*)", stream))
        self._name = natural, stream, position
        self._time: FileTime | None = None
        self._has_records = self._is_given_up = False

    def split(self, text: bytes, *, is_last: bool) -> Iterator[ShardChunk]:
        """`text` is the next whole lines."""
        before = self._decoder.state()
        first = before["framer"]["next_line"]
        if not (parsed := self._parse(text, is_last)):
            return
        if not (batches := [batch for batch in parsed.batches if len(batch)]):
            return
        places, shards = self._placed(batches)
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1
        lines = pa.LargeBinaryArray.from_buffers(
            pa.large_binary(), len(ends), [None, pa.py_buffer(np.append(0, ends)), pa.py_buffer(text)]
        )
        owners, is_here = np.full(len(ends), _UNCLAIMED), places.lines >= first
        owners[[one.line - first for one in parsed.rejections if one.line >= first]] = _NOBODY
        owners[places.lines[is_here] - first] = shards[is_here]
        shared = owners == _UNCLAIMED
        shared[:-1] |= owners[1:] == _UNCLAIMED
        if not self._has_records:
            self._has_records = True
            shared[: max(int(places.lines[0]) - first, 0) + _SAMPLE_LINES] = True
        for shard in range(self._job.shards) if EVERY_SHARD in shards else np.unique(shards).tolist():
            chosen = np.flatnonzero(shared | _is_for(shard, owners))
            own = joined(lines.take(chosen))
            yield ShardChunk(
                shard=shard,
                places=places[_is_for(shard, shards)],
                stream=self._stream,
                parser=before,
                packed=pa.compress(own, _CODEC, asbytes=True),
                size=len(own),
                numbers=np.append(first + chosen, first + len(ends)),
                is_last=is_last,
                is_history=self._is_history,
            )

    def _parse(self, text: bytes, is_last: bool) -> Parsed | None:
        if not self._is_given_up:
            try:
                parsed = self._decoder.feed(text)
                parsed.extend(self._decoder.finish() if is_last else self._decoder.settle())
            except UsageError as error:
                log.warning("%s Leaving it out.", error)
                self._is_given_up = True
            else:
                self._line_counts.add(parsed, lambda line: f"{self._stream}:{line}")
                return parsed
        self._line_counts.add_unusable(text.count(b"\n"))
        return None

    def _placed(self, batches: list[Batch]) -> tuple[Places, np.ndarray]:
        """The records' places, and the shard of each. Until a stream shows a time, it comes first."""
        times, order = event_times(batches)
        if self._time is None and (start := start_of(times[~np.isnan(times)], history=False)) is not None:
            self._time = FileTime(start)
        if self._time is None:
            times = np.full(len(times), -math.inf)
        else:
            times = np.concatenate([self._time.add(times, history=False), self._time.finish()])
        lines = np.concatenate([batch.lines for batch in batches])
        shards = np.concatenate([self._job.shards_of(batch) for batch in batches])
        return Places(self._name, lines[order], times), shards[order]


def joined(lines: pa.LargeBinaryArray) -> bytes:
    """An array's values, end to end."""
    _, offsets, data = lines.buffers()
    bounds = np.frombuffer(offsets, np.int64)
    return bytes(memoryview(data or b"")[bounds[lines.offset] : bounds[lines.offset + len(lines)]])


def _is_for(shard: int, shards: np.ndarray) -> np.ndarray:
    return np.asarray((shards == shard) | (shards == EVERY_SHARD))


def _rows(frame: pl.DataFrame, kept: np.ndarray) -> pl.DataFrame:
    return frame[kept] if frame.width else frame
