"""Merges a shard's chunks into pieces for its engine. A chunk is parsed only while its records are due."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from streamdet._api.format import Batch
from streamdet._daemon.input.batches import joined_by_kind, sliced
from streamdet.spark._job import Job
from streamdet.spark._order import Places, ranks_of
from streamdet.spark._splitter import ShardChunk

_PIECE_RECORDS = 16384


def pieces_of(job: Job, chunks: Sequence[ShardChunk]) -> Iterator[tuple[list[Batch], list[Places]]]:
    """Each piece's batches, whose lines count from 0, and the places of its records."""
    ranks, due = ranks_of([chunk.places for chunk in chunks]), defaultdict[int, list[int]](list)
    for number, own in enumerate(ranks):
        for piece in np.unique(own // _PIECE_RECORDS).tolist():
            due[piece * _PIECE_RECORDS].append(number)
    parsed: dict[int, list[Batch]] = {}
    for first, numbers in sorted(due.items()):
        batches, places = list[Batch](), []
        for number in numbers:
            chunk, own = chunks[number], ranks[number]
            if number not in parsed:
                parsed[number] = chunk.batches(job)
            start, end = own.searchsorted([first, first + _PIECE_RECORDS]).tolist()
            places.append(chunk.places[start:end])
            batches += _cut(parsed[number], places[-1].lines, own[start:end] - first)
            if end == len(own):
                del parsed[number]
        yield joined_by_kind(batches), places


def _cut(batches: Sequence[Batch], lines: np.ndarray, new_lines: np.ndarray) -> Iterator[Batch]:
    for batch in batches:
        start, end = batch.lines.searchsorted([lines[0], lines[-1] + 1]).tolist()
        if start < end:
            part = sliced(batch, start, end)
            yield replace(part, lines=new_lines[lines.searchsorted(part.lines)])
