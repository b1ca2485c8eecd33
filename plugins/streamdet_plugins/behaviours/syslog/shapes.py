"""Finds the shapes of messages that have been met before."""

import numpy as np

from streamdet.counting import FIRST_COLUMN, kernel, touch


@kernel
def look_up(
    table: np.ndarray, keys: np.ndarray, clock: np.ndarray, found: np.ndarray, slots: np.ndarray
) -> None:
    """Each shape's template. For one that is new in this batch, -1 less the row where it first came."""
    for row in range(len(keys)):
        slot, idle = touch(table, keys[row], clock[row])
        if idle == np.inf:
            table[slot, FIRST_COLUMN] = -1 - row
        found[row], slots[row] = table[slot, FIRST_COLUMN], slot
