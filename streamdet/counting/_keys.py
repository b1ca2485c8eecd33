"""Text columns as raw bytes, and as keys that are the same in every run and release."""

from typing import NamedTuple

import numpy as np
import polars as pl

from streamdet.counting._slots import kernel, mix

_EMPTY = pl.Series([""])


class Text(NamedTuple):
    """A column's values end to end, and where each ends. Null is empty."""

    data: np.ndarray
    ends: np.ndarray

    def keys(self) -> np.ndarray:
        keys = np.empty(len(self.ends), np.int64)
        _hash_each(self.data, self.ends, keys)
        return keys


def filled(column: pl.Series) -> pl.Series:
    """As text, with null as empty."""
    text = column if column.dtype == pl.String else column.cast(pl.String)
    return text.zip_with(text.is_not_null(), _EMPTY) if text.has_nulls() else text


def as_bytes(column: pl.Series) -> Text:
    """A column of text in a form that a kernel can read."""
    text = filled(column)
    joined = np.frombuffer(text.str.join("").cast(pl.Binary)[0], np.uint8)
    return Text(joined, np.cumsum(text.str.len_bytes().to_numpy(), dtype=np.int64))


def text_keys(column: pl.Series) -> np.ndarray:
    return as_bytes(column).keys()


def numbers(frame: pl.DataFrame, name: str, missing: float = np.nan) -> np.ndarray:
    """A column as a fresh float64 array, whether or not the frame has it."""
    if (column := frame.get_column(name, default=None)) is None:
        return np.full(len(frame), missing)
    values = floats(column)
    return np.where(np.isfinite(values), values, missing)


def floats(column: pl.Series) -> np.ndarray:
    """With NaN for null. It may be the column's own memory."""
    if column.null_count() == len(column):
        return np.full(len(column), np.nan)
    return (column if column.dtype == pl.Float64 else column.cast(pl.Float64, strict=False)).to_numpy()


def joint(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A key for each pair of keys."""
    keys = np.empty(len(first), np.int64)
    _mix_each(first, second, keys)
    return keys


@kernel
def _mix_each(first: np.ndarray, second: np.ndarray, keys: np.ndarray) -> None:
    for row in range(len(first)):
        keys[row] = mix(first[row], second[row])


@kernel
def _hash_each(data: np.ndarray, ends: np.ndarray, keys: np.ndarray) -> None:
    start = 0
    for row in range(len(ends)):
        fnv = np.uint64(0xCBF29CE484222325)
        for at in range(start, ends[row]):
            fnv = (fnv ^ np.uint64(data[at])) * np.uint64(0x100000001B3)
        keys[row] = mix(int(np.int64(fnv >> np.uint64(1))), 0)
        start = ends[row]
