"""The first stage: from the rows that a task reads, which are still in order, to parcels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streamdet._api.errors import UsageError
from streamdet._daemon.input.line_counts import LineCounts
from streamdet.spark._job import Job
from streamdet.spark._notes import Note, noting_warnings
from streamdet.spark._parcels import Dealer, Parcel, joined

_PIECE_BYTES_PER_SHARD = 2 << 20
_MAX_PIECE_BYTES = 32 << 20


def route(job: Job, batches: Iterable[pa.RecordBatch]) -> Iterator[Parcel | Note]:
    """The columns are `value`, `stream`, `position`, `split_at` and `is_history`."""
    line_counts = LineCounts()
    with noting_warnings() as note:
        for _, runs in groupby(_runs(batches), lambda run: run["stream"][0].as_py()):
            yield from _deal(job, runs, line_counts)
        line_counts.report()
    note.add(Note(line_counts.good, line_counts.skipped, line_counts.reasons))
    yield note


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Cuts batches wherever the stream changes."""
    for batch in batches:
        start = 0
        for end in pc.run_end_encode(batch["stream"]).run_ends.to_pylist():
            yield batch.slice(start, end - start)
            start = end


def _deal(job: Job, runs: Iterator[pa.RecordBatch], line_counts: LineCounts) -> Iterator[Parcel]:
    first = next(runs)
    about: dict[str, Any] = first.slice(0, 1).to_pylist()[0]
    if about["split_at"]:
        raise UsageError(
            f"Spark split {about['stream']}, which parts its rows from their header. Leave "
            "spark.sql.files.maxPartitionBytes and spark.sql.files.openCostInBytes as detect() sets them."
        )
    dealer = Dealer(job, about["stream"], about["position"], line_counts, is_history=about["is_history"])
    piece_bytes = min(_PIECE_BYTES_PER_SHARD * job.shards, _MAX_PIECE_BYTES)
    piece = bytearray(job.header.encode() + _text(first))
    for run in runs:
        if len(piece) >= piece_bytes:
            yield from dealer.deal(bytes(piece), is_last=False)
            piece.clear()
        piece += _text(run)
    yield from dealer.deal(bytes(piece), is_last=True)


def _text(run: pa.RecordBatch) -> bytes:
    values = run["value"].cast(pa.large_binary()).fill_null(b"")
    nothing, newline = (pa.scalar(text, pa.large_binary()) for text in (b"", b"\n"))
    endings = pc.if_else(pc.ends_with(values, "\n"), nothing, newline)
    return joined(pc.binary_join_element_wise(values, endings, nothing))
