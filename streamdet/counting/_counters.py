"""Counters for behaviours. Their kernels are imported on first use, so that declaring one is quick."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from streamdet._text.durations import parse_duration
from streamdet.counting._table import Saved, Table


class _Records(Protocol):
    clock: np.ndarray
    entities: np.ndarray

    def number(self, name: str) -> np.ndarray: ...


@dataclass(frozen=True)
class Count:
    """For each record, a count that fades and the exact figure behind it."""

    value: np.ndarray
    """What detectors see. It fades by 1/e in `memory_s`, so at a steady rate it is the count in that time."""
    memory_s: float
    total: np.ndarray | None = None
    """What an alert tells: all that the present burst has added. Without it, the alert says "about"."""
    span_s: np.ndarray | None = None
    """How long that burst has lasted."""

    def where(self, wanted: np.ndarray) -> Count:
        """Zero in the other records, which are then not strange for what their host did before."""
        return replace(self, value=self.value * wanted)


class Tally(Saved):
    """A sum for each key, which fades in `memory`, such as `"10m"`, and never drops below zero."""

    def __init__(self, memory: str, slots: int = 1 << 16) -> None:
        self._memory_s = parse_duration(memory)
        self._sums, self._bursts = Table(slots, 1), Table(max(slots // 4, 4), 6)

    def add(self, records: _Records, key: np.ndarray, amount: Any = 1.0, among: Any = True) -> Count:
        """Each record's sum, its own amount included. An amount that is true counts 1.

        Records that are not `among` those to count add nothing, get zero, and cost no look-up.
        """
        from streamdet.counting._kernels import add_up

        amounts, wanted = _column(records, amount, np.float64), _column(records, among, np.bool_)
        out = np.zeros((3, len(records.clock)))
        if self._sums.is_used or (wanted & (amounts != 0)).any():
            clocks = records.clock, getattr(records, "burst_clock", records.clock)
            tables = self._sums.rows, self._bursts.rows
            add_up(*tables, _keys(records, key), *clocks, amounts, wanted, self._memory_s, out)
        return Count(out[0], self._memory_s, out[1], out[2])

    def parts(self) -> Mapping[str, Saved]:
        return {"sums": self._sums, "bursts": self._bursts}


class Seen(Saved):
    """Which keys have come up within `memory`."""

    def __init__(self, memory: str, slots: int = 1 << 17) -> None:
        self._memory_s, self._keys = parse_duration(memory), Table(slots)

    def first(self, records: _Records, key: np.ndarray, among: Any = True) -> np.ndarray:
        """Of the records that are `among` those to count, the ones that bring a new key."""
        from streamdet.counting._kernels import keep_first

        fresh = _column(records, among, np.bool_)
        if fresh.any():
            keep_first(self._keys.rows, _keys(records, key), records.clock, self._memory_s, fresh)
        return fresh

    def parts(self) -> Mapping[str, Saved]:
        return {"keys": self._keys}


class Novelty(Saved):
    """How unexpected a key is that no record has had within `memory`.

    It is worth n if one record in n has brought a new key, so it is high only where the set of keys had
    settled. It stays so for an hour, or until a second entity uses it.
    """

    def __init__(self, memory: str, slots: int = 1 << 16) -> None:
        self._memory_s, self._keys, self._totals = parse_duration(memory), Table(slots, 3), np.zeros(3)

    def of(self, records: _Records, key: np.ndarray, among: Any = True) -> np.ndarray:
        from streamdet.counting._kernels import weigh_novelty

        worth = _column(records, among, np.float64)
        if worth.any():
            context = _keys(records, key), records.entities, records.clock, self._memory_s
            weigh_novelty(self._keys.rows, self._totals, *context, worth)
        return worth

    def parts(self) -> Mapping[str, Saved | np.ndarray]:
        return {"keys": self._keys, "totals": self._totals}


class Rhythm(Saved):
    """Whether a key comes at a steady period of 2 s or more, through jitter and missed calls."""

    def __init__(self, slots: int = 1 << 16) -> None:
        self._keys = Table(slots, 4)

    def of(self, records: _Records, key: np.ndarray, among: Any = True) -> tuple[np.ndarray, np.ndarray]:
        """The calls that have kept the beat, and their period in seconds. Both are zero until it is sure."""
        from streamdet.counting._rhythm import follow_each

        wanted, out = _column(records, among, np.bool_), np.zeros((2, len(records.clock)))
        follow_each(self._keys.rows, _keys(records, key), records.clock, records.number("time"), wanted, out)
        return out[0], out[1]

    def parts(self) -> Mapping[str, Saved]:
        return {"keys": self._keys}


def _column(records: _Records, values: Any, dtype: type) -> np.ndarray:
    """A fresh array of the right length, which a kernel will not check."""
    column: np.ndarray = np.empty(len(records.clock), dtype)
    column[:] = np.asarray(values)
    return column


def _keys(records: _Records, key: np.ndarray) -> np.ndarray:
    if not isinstance(key, np.ndarray) or key.dtype != np.int64 or key.shape != records.clock.shape:
        raise TypeError('a counter takes a key for each record, as from records.key("entity")')
    return key
