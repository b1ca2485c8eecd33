"""The loops of `Logged`. Its table goes by records' positions in place of a clock."""

import numpy as np

from streamdet.counting import FIRST_COLUMN, find, kernel, mix, touch


@kernel
def write(
    table: np.ndarray, first: np.ndarray, second: np.ndarray, position: np.ndarray, new_slots: np.ndarray
) -> None:
    for row in range(len(position)):
        slot, idle = touch(table, mix(first[row], second[row]), float(position[row]))
        new_slots[row] = slot if idle == np.inf else -1
        if idle == np.inf:
            table[slot, FIRST_COLUMN] = position[row]


@kernel
def look_up(
    table: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    position: np.ndarray,
    among: np.ndarray,
    slots: np.ndarray,
) -> None:
    for row in range(len(position)):
        if among[row]:
            slot = find(table, mix(first[row], second[row]))
            if slot >= 0 and table[slot, FIRST_COLUMN] <= position[row]:
                slots[row] = slot
