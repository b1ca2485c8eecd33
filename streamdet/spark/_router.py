"""The first stage: from the rows that a task reads, which are still in order, to chunks."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streamdet._api.errors import UsageError
from streamdet._daemon.input.line_counts import LineCounts
from streamdet.spark._job import Job
from streamdet.spark._progress import Progress, collecting_warnings
from streamdet.spark._splitter import ShardChunk, Splitter, joined

_PIECE_BYTES_PER_SHARD = 2 << 20
_MAX_PIECE_BYTES = 32 << 20


def route(job: Job, batches: Iterable[pa.RecordBatch]) -> Iterator[ShardChunk | Progress]:
    """The columns are `value`, `stream`, `position`, `split_at` and `is_history`."""
    line_counts = LineCounts()
    with collecting_warnings() as progress:
        for _, runs in groupby(_runs(batches), lambda run: run["stream"][0].as_py()):
            yield from _split(job, runs, line_counts)
        line_counts.report()
    progress.add(Progress(line_counts.good, line_counts.skipped, line_counts.reasons))
    yield progress


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """Cuts batches wherever the stream changes."""
    for batch in batches:
        start = 0
        for end in pc.run_end_encode(batch["stream"]).run_ends.to_pylist():
            yield batch.slice(start, end - start)
            start = end


def _split(job: Job, runs: Iterator[pa.RecordBatch], line_counts: LineCounts) -> Iterator[ShardChunk]:
    first = next(runs)
    about: dict[str, Any] = first.slice(0, 1).to_pylist()[0]
    if about["split_at"]:
        raise UsageError(
            f"Spark split {about['stream']}, which parts its rows from their header. Leave "
            "spark.sql.files.maxPartitionBytes and spark.sql.files.openCostInBytes as detect() sets them."
        )
    splitter = Splitter(job, about["stream"], about["position"], line_counts, is_history=about["is_history"])
    piece_bytes = min(_PIECE_BYTES_PER_SHARD * job.shards, _MAX_PIECE_BYTES)
    piece = bytearray(job.header.encode() + _text(first))
    for run in runs:
        if len(piece) >= piece_bytes:
            yield from splitter.split(bytes(piece), is_last=False)
            piece.clear()
        piece += _text(run)
    yield from splitter.split(bytes(piece), is_last=True)


def _text(run: pa.RecordBatch) -> bytes:
    values = run["value"].cast(pa.large_binary()).fill_null(b"")
    nothing, newline = (pa.scalar(text, pa.large_binary()) for text in (b"", b"\n"))
    endings = pc.if_else(pc.ends_with(values, "\n"), nothing, newline)
    return joined(pc.binary_join_element_wise(values, endings, nothing))
