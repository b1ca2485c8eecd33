"""Columns of text and of numbers, from where their cells lie in a run of bytes."""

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


def text_column(data: np.ndarray, spans: np.ndarray) -> pl.Series:
    """`spans` has each cell's start and end. The text is copied, so that a column keeps no lines alive."""
    offsets = np.zeros(len(spans) + 1, np.int64)
    np.cumsum(spans[:, 1] - spans[:, 0], out=offsets[1:])
    packed = np.empty(offsets[-1], np.uint8)
    _pack(data, spans, packed)
    is_known = spans[:, 0] != ABSENT
    return _strings(packed, offsets, None if is_known.all() else np.packbits(is_known, bitorder="little"))


def number_column(data: np.ndarray, spans: np.ndarray) -> pl.Series:
    """Float64 if each cell is absent, `-` or plain digits with at most one point. Otherwise text."""
    values = np.empty(len(spans))
    if not _read_numbers(data, spans, values):
        return text_column(data, spans)
    return pl.Series(values, nan_to_null=True)


def _strings(data: np.ndarray, offsets: np.ndarray, validity: np.ndarray | None) -> pl.Series:
    buffers = [validity, offsets, data]
    return pl.Series(nanoarrow.c_array_from_buffers(nanoarrow.large_string(), len(offsets) - 1, buffers))


@kernel
def _pack(data: np.ndarray, spans: np.ndarray, packed: np.ndarray) -> None:
    to = np.uint64(0)
    for row in range(len(spans)):
        for at in range(spans[row, 0], spans[row, 1]):
            packed[to] = data[np.uint64(at)]
            to += np.uint64(1)


@kernel
def _read_numbers(data: np.ndarray, spans: np.ndarray, values: np.ndarray) -> bool:
    for row in range(len(spans)):
        start, end = spans[row, 0], spans[row, 1]
        if start == end or (end - start == 1 and data[start] == _DASH):
            values[row] = np.nan
            continue
        digits, divisor, has_point = 0, 1.0, False
        for at in range(start, end):
            byte = data[np.uint64(at)]
            if _ZERO <= byte <= _ZERO + 9:
                digits = 10 * digits + byte - _ZERO
                divisor *= 10.0 if has_point else 1.0
            elif byte == _POINT and not has_point and at > start:
                has_point = True
            else:
                return False
        if end - start > _MAX_CHARACTERS or digits >= _EXACT:
            return False
        values[row] = digits / divisor
    return True
