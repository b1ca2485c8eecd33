"""What one log has said, for another to look up."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from streamdet.counting import FIRST_COLUMN, Saved, Table

if TYPE_CHECKING:
    import polars as pl

_TEXT_BYTES = 64
_TEXT_COLUMN = FIRST_COLUMN + 1


class Logged(Saved):
    """The first word on each pair of keys. It is never replaced, and a record is given only what came before
    it, so it makes no difference that the kinds of one stretch of time are read one after another.
    """

    def __init__(self, slots: int, *, with_text: bool = False) -> None:
        self._table = Table(slots, 1 + with_text * _TEXT_BYTES // 8)

    def parts(self) -> Mapping[str, Saved]:
        return {"keys": self._table}

    @property
    def is_used(self) -> bool:
        return self._table.is_used

    def write(
        self, keys: tuple[np.ndarray, np.ndarray], position: np.ndarray, texts: pl.Series | None = None
    ) -> None:
        from streamdet_plugins.kinds.logged_kernels import write

        if len(position):
            cells = np.zeros((len(position), 0), np.uint8)
            if texts is not None:
                plain = texts.str.replace_all(r"[^!-~]", "?").str.tail(_TEXT_BYTES)
                cells = np.array(plain.to_list(), f"S{_TEXT_BYTES}").view(np.uint8).reshape(-1, _TEXT_BYTES)
            write(self._table.rows, self._table.rows.view(np.uint8), *keys, position, cells)

    def find(
        self, keys: tuple[np.ndarray, np.ndarray], position: np.ndarray, among: np.ndarray
    ) -> np.ndarray:
        """Each record's slot, or -1."""
        from streamdet_plugins.kinds.logged_kernels import look_up

        slots = np.full(len(position), -1)
        if self._table.is_used:
            look_up(self._table.rows, *keys, position, among, slots)
        return slots

    def texts(self, slots: np.ndarray) -> pl.Series:
        """Empty where the slot is -1."""
        import polars as pl

        distinct, places = np.unique(slots, return_inverse=True)
        words = [
            self._table.rows[slot, _TEXT_COLUMN:].tobytes().rstrip(b"\0").decode() if slot >= 0 else ""
            for slot in distinct.tolist()
        ]
        return pl.Series(words, dtype=pl.String).gather(places)
