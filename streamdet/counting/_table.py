"""What is saved with `--state`, and the bounded hash table that counters are made of."""

from __future__ import annotations

import math
import mmap
import sys
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

KEY, TOUCHED, VISITS, FIRST_COLUMN = range(4)
EVICTION = 2.0**-40
"""Kernels get only the array, so they count evictions in the fraction of its first slot's `VISITS`."""

_SAMPLED_SLOTS, _BUSY_SHARE = 1024, 0.02  # with so many keys, most pages are in use anyway
_MADV_COLLAPSE = 25


class Saved:
    """Declared on a behaviour, kind or tracker, it is copied for each instance, saved and restored."""

    def parts(self) -> Mapping[str, Saved | np.ndarray]:
        """What it is made of, under names that never change. Arrays are restored in place."""
        return {}

    def state(self) -> Any:
        """Anything else that it remembers, as data that JSON can hold."""
        return None

    def restore(self, state: Any) -> None:
        """On a new instance, with what `state` gave."""

    def take_evictions(self) -> int:
        """The keys that it has forgotten for lack of room since it was last asked. Parts tell their own."""
        return 0


class Table(Saved):
    """A row of numbers for each key, in `slots` rows: a power of two. It takes no memory until it is used.

    Kernels get `rows`, find a key's slot with `touch`, and have the columns from `FIRST_COLUMN` on.
    """

    def __init__(self, slots: int, columns: int = 0) -> None:
        if slots < 4 or slots & (slots - 1):
            raise ValueError(f"slots must be a power of two, such as 65536, and not {slots}")
        self._shape = slots, FIRST_COLUMN + columns
        self._rows: np.ndarray | None = None
        self._uses, self._is_in_huge_pages = 0, False

    @property
    def is_used(self) -> bool:
        return self._rows is not None

    def take_evictions(self) -> int:
        if self._rows is None or not (fraction := float(self._rows[0, VISITS]) % 1):
            return 0
        self._rows[0, VISITS] -= fraction
        return round(fraction / EVICTION)

    @property
    def rows(self) -> np.ndarray:
        if self._rows is None:
            # Straight from the system, as memory that malloc reuses would be zeroed, and so taken, whole.
            pages = mmap.mmap(-1, 8 * math.prod(self._shape), mmap.MAP_PRIVATE)
            self._rows = np.frombuffer(pages).reshape(self._shape)
        self._uses += 1
        if self._uses.bit_count() == 1 and self._uses > 2 and not self._is_in_huge_pages:
            self._is_in_huge_pages = _use_huge_pages_if_busy(self._rows)
        return self._rows


def _use_huge_pages_if_busy(rows: np.ndarray) -> bool:
    """They make a look-up a quarter faster, but a single key takes 2 MB of them."""
    if sys.platform != "linux" or np.mean(rows[:_SAMPLED_SLOTS, KEY] != 0) < _BUSY_SHARE:
        return False
    with suppress(OSError, AttributeError):  # an older kernel, or a copy that has no pages of its own
        rows.base.base.obj.madvise(_MADV_COLLAPSE)  # type: ignore[union-attr]
    return True
