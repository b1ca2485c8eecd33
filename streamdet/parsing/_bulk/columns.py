"""Columns of text and of numbers, from where their cells lie in a run of bytes."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import nanoarrow
import numpy as np
import polars as pl

from streamdet.counting._slots import kernel

ABSENT = -1
"""In place of a cell's start."""

_ZERO, _POINT, _DASH = b"0.-"
_EXACT = 2**53  # below it, dividing by a power of ten rounds as reading the text does
_MAX_CHARACTERS = 18
_OTHER = -1.0
_BLOCK_ROWS = 64


class LineBytes(NamedTuple):
    """Each line's start in `data`, and the place of its LF."""

    data: np.ndarray
    spans: np.ndarray

    @classmethod
    def of(cls, text: str) -> "LineBytes":
        data = np.frombuffer(text.encode(), np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        return cls(data, np.stack([np.append(0, ends + 1)[:-1], ends], axis=1))

    def taken(self, rows: np.ndarray | slice) -> "LineBytes":
        return LineBytes(self.data, np.ascontiguousarray(self.spans[rows]))

    def column(self) -> pl.Series:
        """Shares `data`: the offsets make a value of each LF too, and those are dropped."""
        return _strings(self.data, np.append(self.spans, len(self.data)), None).gather_every(2)


def columns_of(data: np.ndarray, spans: np.ndarray, is_number: Sequence[bool]) -> list[pl.Series]:
    """`spans` has the start and end of each column's cells. They are copied, so as to keep no lines alive.

    A number's column is Float64 if each cell is absent, `-` or plain digits with at most one point.
    """
    size, are_numbers = spans.shape[1], np.array(is_number, np.bool_)
    values = np.empty((len(spans), size))
    _read_numbers(data, spans, are_numbers, values)
    texts = spans[~are_numbers]
    offsets = np.zeros(len(texts) * size + 1, np.int64)
    np.cumsum(texts[:, :, 1] - texts[:, :, 0], out=offsets[1:])
    packed = np.empty(offsets[-1], np.uint8)
    _pack(data, texts, offsets, packed)
    joined = _strings(packed, offsets, np.packbits(texts[:, :, 0] != ABSENT, bitorder="little"))
    starts = count(0, size)
    return [
        pl.Series(own, nan_to_null=True) if is_read else joined.slice(next(starts), size)
        for own, is_read in zip(values, are_numbers.tolist(), strict=True)
    ]


def _strings(data: np.ndarray, offsets: np.ndarray, validity: np.ndarray | None) -> pl.Series:
    buffers = [validity, offsets, data]
    return pl.Series(nanoarrow.c_array_from_buffers(nanoarrow.large_string(), len(offsets) - 1, buffers))


# Both go through all columns of a few rows at a time, while those lines are in the processor's cache.


@kernel
def _pack(data: np.ndarray, spans: np.ndarray, offsets: np.ndarray, packed: np.ndarray) -> None:
    size = spans.shape[1]
    for first in range(0, size, _BLOCK_ROWS):
        for column in range(len(spans)):
            to = np.uint64(offsets[column * size + first])
            for row in range(first, min(first + _BLOCK_ROWS, size)):
                at = spans[column, row, 0]
                while at < spans[column, row, 1]:
                    packed[to] = data[np.uint64(at)]
                    at, to = at + 1, to + np.uint64(1)


@kernel
def _read_numbers(data: np.ndarray, spans: np.ndarray, is_number: np.ndarray, values: np.ndarray) -> None:
    """Clears `is_number` for a column with any other cell."""
    size = spans.shape[1]
    for first in range(0, size, _BLOCK_ROWS):
        for column in range(len(spans)):
            for row in range(first, min(first + _BLOCK_ROWS, size) * is_number[column]):
                values[column, row] = value = _number(data, spans[column, row, 0], spans[column, row, 1])
                is_number[column] &= value != _OTHER


@kernel
def _number(data: np.ndarray, start: int, end: int) -> float:
    if start == end or (end - start == 1 and data[start] == _DASH):
        return np.nan
    digits, divisor, has_point = 0, 1.0, False
    for at in range(start, end):
        byte = data[np.uint64(at)]
        if _ZERO <= byte <= _ZERO + 9:
            digits = 10 * digits + byte - _ZERO
            divisor *= 10.0 if has_point else 1.0
        elif byte == _POINT and not has_point and at > start:
            has_point = True
        else:
            return _OTHER
    return _OTHER if end - start > _MAX_CHARACTERS or digits >= _EXACT else digits / divisor
