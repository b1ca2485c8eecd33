import numpy as np
from pydantic import Field

import streamdet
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
        largest = np.sort(np.square(self._deviations(rows)), axis=1)[:, -self.options.features :]
        return np.asarray(np.sqrt(largest.sum(axis=1, dtype=np.float64)))
