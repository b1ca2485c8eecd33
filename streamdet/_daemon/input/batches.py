"""Cuts batches, and joins those of one kind. Every frame that a batch has is taken to hold a row a record."""

from __future__ import annotations

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from streamdet._api.format import Batch

if TYPE_CHECKING:
    import polars as pl


def sliced(batch: Batch, start: int, end: int | None = None) -> Batch:
    lines, record = batch.lines[start:end], batch.record
    if len(lines) == len(batch):
        return batch
    frames: dict[str, Any] = {name: one.slice(start, len(lines)) for name, one in _frames(batch).items()}
    return replace(batch, lines=lines, record=lambda index: record(start + index), **frames)


def only_fields(batch: Batch, names: Container[str]) -> Batch:
    """Without the whole records, which hold on to the text of their lines."""
    fields = type(batch.fields)([one for one in batch.fields.get_columns() if one.name in names])
    return Batch(batch.kind, fields, batch.lines, lambda _: {})


def joined_by_kind(batches: Iterable[Batch]) -> list[Batch]:
    """Each in the order of its lines, and the one with the first line first."""
    kinds: dict[tuple[str, ...], list[Batch]] = {}
    for batch in sorted(batches, key=lambda batch: batch.lines[0]):
        kinds.setdefault((batch.kind, *_frames(batch)), []).append(batch)
    return [parts[0] if len(parts) == 1 else _joined(parts) for parts in kinds.values()]


def _joined(parts: Sequence[Batch]) -> Batch:
    lines = np.concatenate([part.lines for part in parts])
    order = np.argsort(lines, kind="stable")
    starts = np.cumsum([0, *map(len, parts)])
    records = [part.record for part in parts]

    def record(index: int) -> dict[str, Any]:
        number = int(starts.searchsorted(order[index], "right")) - 1
        return records[number](int(order[index] - starts[number]))

    frames: dict[str, Any] = {
        name: _stacked([getattr(part, name) for part in parts], list(map(len, parts)), order)
        for name in _frames(parts[0])
    }
    sources = {field: column for part in reversed(parts) for field, column in part.sources.items()}
    return replace(parts[0], lines=lines[order], record=record, sources=sources, **frames)


def _stacked(frames: list[pl.DataFrame], heights: list[int], order: np.ndarray) -> pl.DataFrame:
    """A column is null where a file lacks it, and has the spelling and type of the first that has it."""
    import polars as pl

    schema = dict(frames[0].schema)
    if any(frame.schema != frames[0].schema for frame in frames):
        for number, frame in enumerate(frames):
            absent = {_letters(name): name for name in schema if name not in frame.columns}
            strangers = (name for name in frame.columns if name not in schema)
            respelt = {name: absent.pop(_letters(name)) for name in strangers if _letters(name) in absent}
            frames[number] = frame.rename(respelt)
            schema |= {name: dtype for name, dtype in frames[number].schema.items() if name not in schema}
        frames = [_conformed(frame, height, schema) for frame, height in zip(frames, heights, strict=True)]
    return pl.concat(frames, rechunk=True)[order] if schema else pl.DataFrame(height=len(order))


def _conformed(frame: pl.DataFrame, height: int, schema: dict[str, pl.DataType]) -> pl.DataFrame:
    import polars as pl

    def column(name: str) -> pl.Series:
        return frame[name] if name in frame.columns else pl.Series().extend_constant(None, height)

    return pl.DataFrame({name: column(name).cast(dtype, strict=False) for name, dtype in schema.items()})


def _frames(batch: Batch) -> dict[str, pl.DataFrame]:
    return {name: value for name, value in vars(batch).items() if isinstance(value, type(batch.fields))}


def _letters(name: str) -> str:
    """Files are of one kind whatever the case and punctuation of their headers."""
    return re.sub(r"[\W_]", "", name.lower())
