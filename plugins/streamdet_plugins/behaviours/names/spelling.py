"""Whether a domain looks made by a program."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from streamdet.counting import as_bytes, kernel

if TYPE_CHECKING:
    import polars as pl

_VOWELS = np.isin(np.arange(256), list(b"aeiouy-"))
_DOT, _ZERO, _NINE = b".09"
_LEAST_GENERATED_LETTERS = 7


def look_generated(domains: pl.Series) -> np.ndarray:
    odd = np.empty(len(domains), np.bool_)
    _look_generated(*as_bytes(domains), _VOWELS, odd)
    return odd


@kernel
def _look_generated(data: np.ndarray, ends: np.ndarray, vowels: np.ndarray, odd: np.ndarray) -> None:
    """Whether the first label is hard to say: few vowels, a long run without one, or digits strewn about."""
    start = 0
    for row in range(len(ends)):
        length, voiced, run, longest, switches, was_digit = 0, 0, 0, 0, 0, False
        while start + length < ends[row] and data[start + length] != _DOT:
            byte = data[start + length]
            is_digit = _ZERO <= byte <= _NINE
            switches += length > 0 and is_digit != was_digit
            voiced += vowels[byte]
            run = 0 if vowels[byte] or is_digit else run + 1
            length, longest, was_digit = length + 1, max(longest, run), is_digit
        unsayable = longest >= 5 or 5 * voiced <= length or switches >= 3
        odd[row], start = length >= _LEAST_GENERATED_LETTERS and unsayable, ends[row]
