"""Features that the saved window does not have, as after an upgrade or with a new plugin.

Their usual values are unknown, and any guess would make every record look strange. So they alone warm up:
detectors see zeros until enough values have been met to give to the window's rows.
"""

from dataclasses import replace

import numpy as np

from streamdet._engine.features.rows import Rows


class NewFeatures:
    def __init__(self, columns: list[int], rows_needed: int) -> None:
        self.columns, self.rows_needed = columns, rows_needed
        self._met: list[np.ndarray] = []

    def hidden(self, rows: Rows) -> Rows:
        """Notes their values, and sets them to zero."""
        matrix = rows.matrix.copy()
        self._met.append(matrix[:, self.columns])
        self.rows_needed -= len(matrix)
        matrix[:, self.columns] = 0
        return replace(rows, matrix=matrix)

    def values(self) -> np.ndarray:
        return np.concatenate(self._met)

    def restore(self, values: np.ndarray) -> None:
        if len(values) < self.rows_needed:
            self._met, self.rows_needed = [values], self.rows_needed - len(values)
