"""Counters to build feature sets from. Each has a bounded table of its own and takes rows in order,
so what it says of a row never depends on where the batches were cut.
"""

import math

import numpy as np

from streamdet.counting._table import FIRST_COLUMN, kernel, mix, new_table, touch

HOUR_S = 3600.0
WEEK_S = 7 * 86400.0

_NEW_FOR_S = HOUR_S
_BORN_AT, _FINDER, _ONE_IN = range(FIRST_COLUMN, FIRST_COLUMN + 3)


class Tally:
    """A sum per key that fades by 1/e in `memory_s` and never drops below zero."""

    def __init__(self, memory_s: float, slots: int = 1 << 16) -> None:
        self._memory_s = memory_s
        self._table = new_table(slots, FIRST_COLUMN + 1)

    def add(self, keys: np.ndarray, clock: np.ndarray, amounts: np.ndarray | float = 1.0) -> np.ndarray:
        """Each row's sum, its own amount included."""
        sums = np.full(len(keys), amounts, np.float64)
        _add_up(self._table, keys, clock, self._memory_s, sums)
        return sums


class Seen:
    """Which keys have come up within `memory_s`."""

    def __init__(self, memory_s: float, slots: int = 1 << 17) -> None:
        self._memory_s = memory_s
        self._table = new_table(slots, FIRST_COLUMN)

    def first(self, keys: np.ndarray, clock: np.ndarray, among: np.ndarray) -> np.ndarray:
        """Of the rows that count, those that bring a new key."""
        fresh = np.array(among, np.bool_)
        _keep_first(self._table, keys, clock, self._memory_s, fresh)
        return fresh


class Novelty:
    """How unexpected a value is that the whole stream has not shown for a week.

    It is worth n if one record in n has brought a new value, so it is high only where the set of values
    had settled. It stays so for an hour, or until a second entity uses it.
    """

    def __init__(self, slots: int = 1 << 16) -> None:
        self._table = new_table(slots, FIRST_COLUMN + 3)
        # Records, new values, and when both last faded.
        self._totals = np.zeros(3)

    def of(self, keys: np.ndarray, entities: np.ndarray, clock: np.ndarray, among: np.ndarray) -> np.ndarray:
        worth = np.array(among, np.float64)
        _weigh_novelty(self._table, self._totals, keys, entities, clock, worth)
        return worth


@kernel
def joint(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """A key for each pair of keys."""
    keys = np.empty(len(first), np.int64)
    for row in range(len(first)):
        keys[row] = mix(first[row], second[row])
    return keys


@kernel
def _add_up(
    table: np.ndarray, keys: np.ndarray, clock: np.ndarray, memory_s: float, sums: np.ndarray
) -> None:
    for row in range(len(keys)):
        slot, idle = touch(table, keys[row], clock[row])
        sums[row] = max(table[slot, FIRST_COLUMN] * math.exp(-idle / memory_s) + sums[row], 0.0)
        table[slot, FIRST_COLUMN] = sums[row]


@kernel
def _keep_first(
    table: np.ndarray, keys: np.ndarray, clock: np.ndarray, memory_s: float, fresh: np.ndarray
) -> None:
    for row in range(len(keys)):
        if fresh[row]:
            fresh[row] = touch(table, keys[row], clock[row])[1] > memory_s


@kernel
def _weigh_novelty(
    table: np.ndarray,
    totals: np.ndarray,
    keys: np.ndarray,
    entities: np.ndarray,
    clock: np.ndarray,
    worth: np.ndarray,
) -> None:
    for row in range(len(keys)):
        if not worth[row]:
            continue
        now = clock[row]
        slot, idle = touch(table, keys[row], now)
        fade = math.exp((totals[2] - now) / WEEK_S)
        totals[0], totals[1], totals[2] = totals[0] * fade + 1, totals[1] * fade + (idle > WEEK_S), now
        if idle > WEEK_S:
            table[slot, _BORN_AT], table[slot, _FINDER] = now, entities[row]
            table[slot, _ONE_IN] = totals[0] / totals[1]
        elif table[slot, _FINDER] != entities[row] or now - table[slot, _BORN_AT] > _NEW_FOR_S:
            table[slot, _ONE_IN] = 0.0
        worth[row] = table[slot, _ONE_IN]
