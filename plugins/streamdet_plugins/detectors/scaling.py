"""Features on one scale: how far each value is from the usual, in the direction that is suspicious."""

from collections.abc import Sequence

import numpy as np

import streamdet
from streamdet.counting import kernel

_MAX_DEVIATION = np.float32(1e6)


def described(features: Sequence[streamdet.Feature], columns: int) -> Sequence[streamdet.Feature]:
    """The features, or plain ones for a detector that was given none."""
    return features or [streamdet.Feature(f"x{column}") for column in range(columns)]


def columns_named(features: Sequence[streamdet.Feature], *wanted: str) -> list[int]:
    names = [feature.name for feature in features]
    if not set(wanted) <= set(names):
        off = [name for name in wanted if name not in names]
        raise streamdet.SitOut(
            f"the behaviour {off[0]} is switched off"
            if len(off) < len(wanted)
            else "it needs flows, with a source and a destination"
        )
    return [names.index(name) for name in wanted]


class Deviations:
    """Z-scores about the median. Context is dropped, and a one-sided feature is zero below its median."""

    def __init__(self, window: np.ndarray, features: Sequence[streamdet.Feature]) -> None:
        features = described(features, window.shape[1])
        self._columns = np.flatnonzero([not feature.context for feature in features]).astype(np.uint32)
        kept, rows = [features[column] for column in self._columns.tolist()], window[:, self._columns]
        self._centre = np.median(rows, axis=0).astype(np.float32)
        spread = np.maximum(rows.std(axis=0, dtype=np.float64), [feature.resolution for feature in kept])
        # A column that never varied has no scale of its own; any change in it is large.
        spread[spread == 0] = np.maximum(0.05 * abs(self._centre[spread == 0]), 0.1)
        self._scale = (1 / spread.clip(1e-12)).astype(np.float32)
        self._lowest = np.array([0 if feature.one_sided else -_MAX_DEVIATION for feature in kept], np.float32)

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        deviations = np.empty((len(rows), len(self._columns)), np.float32)
        rows = np.ascontiguousarray(rows, np.float32)
        _deviate(rows, self._columns, self._centre, self._scale, self._lowest, deviations)
        return deviations


@kernel
def _deviate(
    rows: np.ndarray,
    columns: np.ndarray,
    centre: np.ndarray,
    scale: np.ndarray,
    lowest: np.ndarray,
    out: np.ndarray,
) -> None:
    for row in range(len(rows)):
        for at in range(len(columns)):
            out[row, at] = rows[row, columns[at]]
        for at in range(len(columns)):
            deviation = (out[row, at] - centre[at]) * scale[at]
            deviation = deviation if deviation > lowest[at] else lowest[at]
            out[row, at] = deviation if deviation < _MAX_DEVIATION else _MAX_DEVIATION
