"""Groups messages by template, with Drain.

Polars masks what plainly varies, and Drain sees each resulting shape once, in order of appearance.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from streamdet.counting import FIRST_COLUMN, Saved, Table

if TYPE_CHECKING:
    import polars as pl

    from streamdet_plugins.behaviours.syslog.miner import Miner

_MAX_CHARACTERS = 200
# Words with a digit, paths, addresses and dates.
_VARIABLE = r"[^ =]*[0-9/@][^ ]*|(?-u:\b)(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) [A-Z][a-z]{2}(?-u:\b)"


class Templates(Saved):
    def __init__(self) -> None:
        self._by_shape = Table(1 << 16, 1)

    def numbers(self, programs: pl.Series, messages: pl.Series, clock: np.ndarray) -> np.ndarray:
        """Each message's template, as a number from 1."""
        from streamdet.counting import as_bytes
        from streamdet_plugins.behaviours.syslog.shapes import look_up

        shapes = (programs + ": " + messages).str.head(_MAX_CHARACTERS).str.replace_all(_VARIABLE, "#")
        found, slots = np.empty(len(shapes), np.int64), np.empty(len(shapes), np.int64)
        look_up(self._by_shape.rows, as_bytes(shapes).keys(), clock, found, slots)
        unknown = np.flatnonzero(found == -1 - np.arange(len(found)))
        mined = np.zeros(len(found), np.int64)
        mined[unknown] = [self._miner.number_of(shape) for shape in shapes.gather(unknown)]
        # Of several shapes that took one slot, the last still has it.
        self._by_shape.rows[slots[unknown], FIRST_COLUMN] = mined[unknown]
        found[found < 0] = mined[-1 - found[found < 0]]
        return found

    def parts(self) -> Mapping[str, Saved]:
        return {"by_shape": self._by_shape}

    def state(self) -> dict[str, Any]:
        """Each template's number and words, and nothing of the library's own."""
        templates = [[number, list(words)] for number, words in self._miner.templates()]
        return {"count": self._miner.clusters_counter, "clusters": templates}

    def restore(self, state: dict[str, Any]) -> None:
        self._miner.clusters_counter = state["count"]
        self._miner.restore(state["clusters"])

    def take_evictions(self) -> int:
        count, self._miner.evictions = self._miner.evictions, 0
        return count

    @cached_property
    def _miner(self) -> Miner:
        from streamdet_plugins.behaviours.syslog.miner import Miner

        return Miner()
