"""A counter that remembers an address for each key."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from streamdet.counting import Saved, Table
from streamdet.parsing import pl

_BYTES_PER_COLUMN = 6  # what a float holds exactly
_COLUMNS = 8
_WIDTH = _BYTES_PER_COLUMN * _COLUMNS


class LatestAddress(Saved):
    def __init__(self, memory_s: float) -> None:
        self._memory_s, self._keys = memory_s, Table(1 << 14, 1 + _COLUMNS)

    def parts(self) -> Mapping[str, Saved]:
        return {"keys": self._keys}

    def recall(
        self, clock: np.ndarray, key: np.ndarray, addresses: pl.Series, stores: np.ndarray, asks: np.ndarray
    ) -> pl.Series:
        """For the records that ask, what was last stored under their key. It is empty for all others."""
        from streamdet_plugins.behaviours.login.latest_kernel import exchange

        found = pl.repeat("", len(clock), eager=True)
        if not len(at := np.flatnonzero(stores | asks)):
            return found
        plain = addresses.gather(at).str.extract(f"^([!-~]{{1,{_WIDTH}}})$").fill_null("")
        cells = plain.to_numpy().astype(f"S{_WIDTH}")
        text = cells.view(np.uint8).reshape(len(at), _COLUMNS, _BYTES_PER_COLUMN)
        exchange(self._keys.rows, key[at], clock[at], stores[at], self._memory_s, text)
        return found.scatter(at, pl.Series(cells.astype(str), dtype=pl.String))
