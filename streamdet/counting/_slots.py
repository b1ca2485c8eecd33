"""How Numba kernels use a `Table`.

A table is one float64 array with a row per slot: the key, when it was last touched, how often, and then
the caller's columns. A key may sit in any of four adjacent slots. When all four are taken the stalest
goes, and each repeat visit counts as extra freshness, so a flood of one-off keys evicts itself.
A slot is changed only just after it is touched, which is how a checkpoint finds the changes.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np

from streamdet.counting._table import EVICTION, KEY, TOUCHED, VISITS
from streamdet.methods._compiled import cached

_Function = TypeVar("_Function", bound=Callable[..., Any])

_WAYS = 4
_SECONDS_PER_VISIT = 600.0
_MAX_VISITS = 36.0


def kernel(function: _Function) -> _Function:
    """Compiles a function with Numba on its first call, and caches the code."""
    return cast(_Function, cached(function))


@kernel
def mix(first: int, second: int) -> int:
    """Combine two keys into one of 52 bits, never zero, which a float64 holds exactly."""
    bits = np.uint64(first) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(second)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return int(np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(12))) | 1


@kernel
def touch(table: np.ndarray, key: int, now: float) -> tuple[int, float]:
    """The key's slot and the seconds since it was last touched: infinite for a new, zeroed slot."""
    first = (key >> 1) & (len(table) - _WAYS)
    stalest, least_fresh = first, np.inf
    for slot in range(first, first + _WAYS):
        if table[slot, KEY] == key:
            idle = now - table[slot, TOUCHED]
            table[slot, TOUCHED] = now
            table[slot, VISITS] += table[slot, VISITS] < _MAX_VISITS
            return slot, idle
        if table[slot, KEY] == 0:
            stalest = slot
            break
        freshness = table[slot, TOUCHED] + _SECONDS_PER_VISIT * np.floor(table[slot, VISITS])
        if freshness < least_fresh:
            stalest, least_fresh = slot, freshness
    if table[stalest, KEY] != 0:
        table[0, VISITS] += EVICTION
    fraction = table[stalest, VISITS] - np.floor(table[stalest, VISITS])
    for column in range(table.shape[1]):
        table[stalest, column] = 0.0
    table[stalest, VISITS] = fraction
    table[stalest, KEY] = key
    table[stalest, TOUCHED] = now
    return stalest, np.inf


@kernel
def find(table: np.ndarray, key: int) -> int:
    """The key's slot, to be read and not changed; -1 if it has none."""
    first = (key >> 1) & (len(table) - _WAYS)
    for slot in range(first, first + _WAYS):
        if table[slot, KEY] == key:
            return slot
    return -1


@kernel
def peek(table: np.ndarray, key: int) -> float:
    """Reads where the key may be. Done for many keys in one loop, their cache misses overlap."""
    first, total = (key >> 1) & (len(table) - _WAYS), 0.0
    for slot in range(first, first + _WAYS):
        total += table[slot, KEY]
    return total
