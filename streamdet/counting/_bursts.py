"""Exact totals beside fading counts. A count that fades suits a detector, but is no figure to tell.

A burst is all that a key has added since a long pause, or since its count leapt to ten times any height that
it had reached before. So it begins with an attack's first record, and not with the quiet days before it.
"""

import numpy as np

from streamdet.counting._slots import find, kernel, touch
from streamdet.counting._table import FIRST_COLUMN, TOUCHED

_TOTAL, _BEGAN, _PEAK, _STEP_BEGAN, _PEAK_BEFORE, _TOTAL_BEFORE = range(FIRST_COLUMN, FIRST_COLUMN + 6)

_PAUSE_S = 4 * 3600.0  # as long as an incident waits for more
_STEP_S = 600.0  # the most that a burst can hold of what came before the leap
_LEAP = 10.0


@kernel
def add_to_burst(table: np.ndarray, key: int, now: float, amount: float, count: float) -> tuple[float, float]:
    """The burst's total and length in seconds. `count` is the fading one, and `table` has six columns."""
    if amount <= 0:
        slot = find(table, key) if count > 0 else -1
        if slot < 0 or now - table[slot, TOUCHED] > _PAUSE_S:
            return 0.0, 0.0
        return table[slot, _TOTAL], table[slot, TOUCHED] - table[slot, _BEGAN]
    slot, idle = touch(table, key, now)
    if idle > _PAUSE_S or now < table[slot, _BEGAN]:  # it began with a record from the future
        table[slot, _TOTAL], table[slot, _PEAK], table[slot, _PEAK_BEFORE] = 0.0, 0.0, 0.0
        table[slot, _BEGAN], table[slot, _STEP_BEGAN] = now, now
    elif now - table[slot, _STEP_BEGAN] > _STEP_S:
        table[slot, _PEAK_BEFORE], table[slot, _TOTAL_BEFORE] = table[slot, _PEAK], table[slot, _TOTAL]
        table[slot, _STEP_BEGAN] = now
    table[slot, _TOTAL] += amount
    table[slot, _PEAK] = max(table[slot, _PEAK], count)
    if count > _LEAP * table[slot, _PEAK_BEFORE] > 0:
        table[slot, _TOTAL] -= table[slot, _TOTAL_BEFORE]
        table[slot, _BEGAN], table[slot, _PEAK_BEFORE] = table[slot, _STEP_BEGAN], 0.0
    return table[slot, _TOTAL], now - table[slot, _BEGAN]
