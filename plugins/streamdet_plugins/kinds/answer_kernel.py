"""Picks the addresses out of DNS answers."""

import numpy as np
import polars as pl

from streamdet.counting import as_bytes, kernel

_MAX_ANSWERS = 32
_COMMA = ord(",")
_COLON, _NOT_IPV4, _NO_ADDRESS = 1, 2, 4
_CLASSES = np.full(256, _NO_ADDRESS, np.uint8)
_CLASSES[list(b"0123456789.")], _CLASSES[list(b"abcdef[]")], _CLASSES[ord(":")] = 0, _NOT_IPV4, _COLON


def addresses_in(answers: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The row and the key of each address, among the last answers of each list."""
    text = as_bytes(answers)
    most = len(text.data) // 2 + len(answers)
    rows, ends, data = np.empty(most, np.int64), np.empty(most, np.int64), np.empty_like(text.data)
    found = _pick(text.data, text.ends, rows, ends, data)
    return rows[:found], text._replace(data=data, ends=ends[:found]).keys()


@kernel
def _pick(data: np.ndarray, ends: np.ndarray, rows: np.ndarray, cuts: np.ndarray, out: np.ndarray) -> int:
    found = kept = row_start = 0
    for row in range(len(ends)):
        start, commas = ends[row], 0
        while start > row_start and commas < _MAX_ANSWERS:
            start -= 1
            commas += data[start] == _COMMA
        size, classes = 0, 0
        for at in range(start, ends[row] + 1):
            if at < ends[row] and data[at] != _COMMA:
                out[kept + size], classes, size = data[at], classes | _CLASSES[data[at]], size + 1
                continue
            if size and classes < _NO_ADDRESS and classes != _NOT_IPV4:
                rows[found], cuts[found], kept, found = row, kept + size, kept + size, found + 1
            size, classes = 0, 0
        row_start = ends[row]
    return found
