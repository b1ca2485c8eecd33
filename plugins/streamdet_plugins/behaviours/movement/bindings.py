"""The interface that each RPC connection bound last. It is apart because a kernel is slow to import."""

import numpy as np

from streamdet.counting import FIRST_COLUMN, kernel, touch


@kernel
def carry_on(
    table: np.ndarray, keys: np.ndarray, clock: np.ndarray, among: np.ndarray, values: np.ndarray
) -> None:
    """Replaces each negative value with the latest that its key had, or else zero."""
    for row in range(len(keys)):
        if among[row]:
            slot, _ = touch(table, keys[row], clock[row])
            if values[row] < 0:
                values[row] = int(table[slot, FIRST_COLUMN])
            table[slot, FIRST_COLUMN] = values[row]
