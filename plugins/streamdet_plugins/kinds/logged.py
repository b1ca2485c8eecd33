"""What one log has said, for another to look up."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from streamdet.counting import FIRST_COLUMN, Saved, Table

if TYPE_CHECKING:
    import polars as pl

_TEXT_BYTES = 64
_WORD = FIRST_COLUMN + 1
_NOT_PLAIN = re.compile("[^!-~]")


class Logged(Saved):
    """The first word on each pair of keys. It is never replaced, and a record is given only what came before
    it, so it makes no difference that the kinds of one stretch of time are read one after another.
    """

    def __init__(self, slots: int, *, with_text: bool = False, with_number: bool = False) -> None:
        self._table = Table(slots, 1 + (_TEXT_BYTES // 8 if with_text else with_number))

    def parts(self) -> Mapping[str, Saved]:
        return {"keys": self._table}

    @property
    def is_used(self) -> bool:
        return self._table.is_used

    def write(
        self,
        keys: tuple[np.ndarray, np.ndarray],
        position: np.ndarray,
        words: Callable[[np.ndarray], pl.Series | np.ndarray] | None = None,
    ) -> None:
        """`words` gives the texts or numbers at some places in `position`. It is asked only for new keys."""
        from streamdet_plugins.kinds.logged_kernels import write

        if not len(position):
            return
        table, slots = self._table.rows, np.empty(len(position), np.int64)
        write(table, *keys, position, slots)
        if words and len(new := np.flatnonzero(slots >= 0)):
            found = words(new)
            # Where a slot has changed hands within the batch, the last assignment stands, as it should.
            table[slots[new], _WORD:] = found[:, None] if isinstance(found, np.ndarray) else _packed(found)

    def find(
        self, keys: tuple[np.ndarray, np.ndarray], position: np.ndarray, among: np.ndarray
    ) -> np.ndarray:
        """Each record's slot, or -1."""
        from streamdet_plugins.kinds.logged_kernels import look_up

        slots = np.full(len(position), -1)
        if self._table.is_used:
            look_up(self._table.rows, *keys, position, among, slots)
        return slots

    def numbers(self, slots: np.ndarray) -> np.ndarray:
        """NaN where the slot is -1."""
        if not self._table.is_used:
            return np.full(len(slots), np.nan)
        return np.where(slots >= 0, self._table.rows[slots, _WORD], np.nan)

    def texts(self, slots: np.ndarray) -> pl.Series:
        """Empty where the slot is -1."""
        import polars as pl

        if not (known := slots >= 0).any():
            return pl.Series([""]).new_from_index(0, len(slots))
        distinct, inverse = np.unique(slots[known], return_inverse=True)
        cells = np.ascontiguousarray(self._table.rows[distinct, _WORD:]).view(f"S{_TEXT_BYTES}")
        places = np.zeros(len(slots), np.uint32)
        places[known] = inverse + 1
        return pl.Series(["", *map(bytes.decode, cells.ravel().tolist())])[places]


def _packed(texts: pl.Series) -> np.ndarray:
    """As rows of a table."""
    plain = [_NOT_PLAIN.sub("?", text[-_TEXT_BYTES:]) for text in texts.to_list()]
    return np.array(plain, f"S{_TEXT_BYTES}").view(np.float64).reshape(len(plain), -1)
