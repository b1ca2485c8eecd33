"""The loops of the counters. Each takes rows in order, so where batches are cut makes no difference."""

import math

import numpy as np

from streamdet.counting._bursts import add_to_burst
from streamdet.counting._slots import find, kernel, touch
from streamdet.counting._table import FIRST_COLUMN, TOUCHED

_NEW_FOR_S = 3600.0
_BORN_AT, _FINDER, _ONE_IN = range(FIRST_COLUMN, FIRST_COLUMN + 3)


@kernel
def add_up(
    table: np.ndarray,
    bursts: np.ndarray,
    keys: np.ndarray,
    clock: np.ndarray,
    burst_clock: np.ndarray,
    amounts: np.ndarray,
    among: np.ndarray,
    memory_s: float,
    out: np.ndarray,
) -> None:
    """Writes each row's fading sum, and its burst's total and length."""
    for row in range(len(keys)):
        if not among[row]:
            continue
        now, amount = clock[row], amounts[row] if math.isfinite(amounts[row]) else 0.0
        slot = 0 if amount > 0 else find(table, keys[row])
        if slot < 0:  # a key with nothing to count takes no slot
            continue
        if amount:
            slot, idle = touch(table, keys[row], now)
            total = max(table[slot, FIRST_COLUMN] * math.exp(-idle / memory_s) + amount, 0.0)
            table[slot, FIRST_COLUMN] = total
        else:
            total = table[slot, FIRST_COLUMN] * math.exp((table[slot, TOUCHED] - now) / memory_s)
        out[0, row] = total
        out[1, row], out[2, row] = add_to_burst(bursts, keys[row], burst_clock[row], amount, total)


@kernel
def keep_first(
    table: np.ndarray, keys: np.ndarray, clock: np.ndarray, memory_s: float, fresh: np.ndarray
) -> None:
    for row in range(len(keys)):
        if fresh[row]:
            fresh[row] = touch(table, keys[row], clock[row])[1] > memory_s


@kernel
def weigh_novelty(
    table: np.ndarray,
    totals: np.ndarray,
    keys: np.ndarray,
    entities: np.ndarray,
    clock: np.ndarray,
    memory_s: float,
    worth: np.ndarray,
) -> None:
    """`totals` holds the records, the new values, and when both last faded."""
    for row in range(len(keys)):
        if not worth[row]:
            continue
        now = clock[row]
        slot, idle = touch(table, keys[row], now)
        fade = math.exp((totals[2] - now) / memory_s)
        totals[0], totals[1], totals[2] = totals[0] * fade + 1, totals[1] * fade + (idle > memory_s), now
        if idle > memory_s:
            table[slot, _BORN_AT], table[slot, _FINDER] = now, entities[row]
            table[slot, _ONE_IN] = totals[0] / totals[1]
        elif table[slot, _FINDER] != entities[row] or now - table[slot, _BORN_AT] > _NEW_FOR_S:
            table[slot, _ONE_IN] = 0.0
        worth[row] = table[slot, _ONE_IN]
