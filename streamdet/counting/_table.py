"""What is saved with `--state`, and the bounded hash table that counters are made of."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

KEY, TOUCHED, VISITS, FIRST_COLUMN = range(4)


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

    @property
    def rows(self) -> np.ndarray:
        if self._rows is None:
            self._rows = np.zeros(self._shape)
        return self._rows
