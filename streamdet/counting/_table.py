"""What is saved with `--state`, and the bounded hash table that counters are made of."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

KEY, TOUCHED, VISITS, FIRST_COLUMN = range(4)
EVICTION = 2.0**-40
"""Kernels get only the array, so they count evictions in the fraction of its first slot's `VISITS`."""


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
            self._rows = np.zeros(self._shape)
        return self._rows
