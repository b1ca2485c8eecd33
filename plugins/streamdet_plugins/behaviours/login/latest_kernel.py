"""The loop of `LatestAddress`."""

import numpy as np

from streamdet.counting import FIRST_COLUMN, kernel, touch

_UNTIL, _TEXT = FIRST_COLUMN, FIRST_COLUMN + 1


@kernel
def exchange(
    table: np.ndarray,
    keys: np.ndarray,
    clock: np.ndarray,
    stores: np.ndarray,
    memory_s: float,
    text: np.ndarray,
) -> None:
    """A row of `text` is stored and then emptied, or else filled from the table."""
    for row in range(len(keys)):
        slot = touch(table, keys[row], clock[row])[0]
        if stores[row]:
            table[slot, _UNTIL] = clock[row] + memory_s
        for column in range(text.shape[1]):
            packed = 0
            if stores[row]:
                for place in range(text.shape[2]):
                    packed |= int(text[row, column, place]) << 8 * place
                table[slot, _TEXT + column], packed = packed, 0
            elif table[slot, _UNTIL] > clock[row]:
                packed = int(table[slot, _TEXT + column])
            for place in range(text.shape[2]):
                text[row, column, place] = (packed >> 8 * place) & 0xFF
