import numpy as np
from pydantic import Field

import streamdet
from streamdet.counting import kernel
from streamdet_plugins.detectors.scaling import Deviations


class Tail(streamdet.Detector):
    """The largest few deviations from the usual. Finds extremes; misses odd mixes of ordinary values."""

    name = "tail"
    changes_rows = False

    class Options(streamdet.Options):
        features: int = Field(3, ge=1, description="How many of the largest deviations are combined")

    def fit(self, window: np.ndarray) -> None:
        self._deviations = Deviations(window, self.features)

    def score(self, rows: np.ndarray) -> np.ndarray:
        deviations, sums = self._deviations(rows), np.zeros(len(rows))
        largest = np.zeros((min(self.options.features, deviations.shape[1]), len(rows)), np.float32)
        _sum_largest_squares(deviations, largest, np.empty(len(rows), np.float32), sums)
        return np.asarray(np.sqrt(sums))


@kernel
def _sum_largest_squares(values: np.ndarray, largest: np.ndarray, rest: np.ndarray, sums: np.ndarray) -> None:
    """A column at a time sinks through the largest so far, as that needs no branch."""
    for column in range(values.shape[1]):
        for row in range(len(values)):
            rest[row] = values[row, column] * values[row, column]
        for kept in largest:
            for row in range(len(values)):
                one, other = kept[row], rest[row]
                kept[row], rest[row] = one if one > other else other, other if one > other else one
    for place in range(len(largest) - 1, -1, -1):
        for row in range(len(values)):
            sums[row] += largest[place, row]
