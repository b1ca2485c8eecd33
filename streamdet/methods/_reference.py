"""Ranks against stored reference scores, with a tail that does not saturate."""

import math

import numpy as np

from streamdet.methods._compiled import compiled

_KNOTS = 192
_CELLS = 2048  # of an even grid over the knots, which leads to a score's knot in a step or two
_TAIL_SHARE = 0.02
_MIN_TAIL_ROWS = 10
# A generalised Pareto tail of fixed, heavy shape: a fitted shape is too noisy on a few dozen scores,
# and an exponential tail lets one wild score drown every other model in the fusion.
_TAIL_SHAPE = 0.3
LIGHT_TAIL = 0.01
"""Nearly exponential: the shape for values that are already surprises."""


class Reference:
    """Maps a score (higher is stranger) to its surprise, -log10 of the chance of one at least as high.

    Ties share their mid-rank. The top 2% of the reference is replaced by a smooth tail.
    """

    def __init__(
        self,
        scores: np.ndarray,
        shape: float = _TAIL_SHAPE,
        *,
        tail_share: float = _TAIL_SHARE,
        scale: float | None = None,
        least_scale: float = 0.0,
    ) -> None:
        self._shape = shape
        ordered = np.sort(np.asarray(scores, dtype=np.float64))
        size = len(ordered)
        tail_rows = min(max(_MIN_TAIL_ROWS, int(size * tail_share)), (size + 1) // 2)
        from_top = np.concatenate(
            [np.geomspace(tail_rows, size, _KNOTS), np.linspace(tail_rows, size, _KNOTS)]
        )
        self._knots = np.unique(ordered[size - from_top.round().astype(int)])
        below = np.searchsorted(ordered, self._knots, "left")
        not_above = np.searchsorted(ordered, self._knots, "right")
        self._surprises = -np.log10(1 - (below + not_above) / (2 * size))
        excess = ordered[not_above[-1] :] - self._knots[-1]
        spread = float(self._knots[-1] - self._knots[0])
        if scale:
            self._scale = scale
        elif len(excess):
            median_at_unit_scale = (2**shape - 1) / shape
            self._scale = max(float(np.median(excess)) / median_at_unit_scale, 0.02 * spread)
        else:
            self._scale = 0.1 * spread or 1.0
        self._scale = max(self._scale, least_scale)
        self._step = max(-np.log10(max(len(excess), 0.5) / size) - self._surprises[-1], 0.0)
        halves = self._knots / 2 - self._knots[0] / 2  # whole distances could overflow
        self._cells_per_half = float(_CELLS / halves[-1]) if halves[-1] > 1e-300 else 0.0
        cells = (halves * self._cells_per_half).astype(np.int64)
        in_earlier_cells = np.bincount(cells + 1, minlength=_CELLS + 2).cumsum()
        self._grid = np.maximum(in_earlier_cells - 1, 0).astype(np.uint16)

    def surprise(self, scores: np.ndarray) -> np.ndarray:
        surprises = np.array(scores, dtype=np.float64)
        sizes = self._cells_per_half, self._shape, float(self._scale), self._step
        _to_surprises(surprises, self._grid, self._knots, self._surprises, sizes)
        return surprises


@compiled
def _to_surprises(
    values: np.ndarray, grid: np.ndarray, knots: np.ndarray, levels: np.ndarray, sizes: tuple[float, ...]
) -> None:
    """In place: `np.interp` up to the last knot, and then the tail."""
    cells_per_half, shape, scale, step = sizes
    for row in range(len(values)):
        score = values[row]
        if score >= knots[-1]:
            excess = (score - knots[-1]) / scale
            # After a run of ties the tail starts above their mid-rank; rounding noise must not jump there.
            values[row] = levels[-1] + step * min(excess * 10, 1) + math.log10(1 + shape * excess) / shape
        elif score < knots[0]:
            values[row] = 0
        else:
            cell = min(np.uint64((score / 2 - knots[0] / 2) * cells_per_half), np.uint64(_CELLS))
            low, high = np.int64(grid[cell]), np.int64(grid[cell + np.uint64(1)])
            while low < high:
                middle = (low + high + 1) >> 1
                low, high = (middle, high) if knots[middle] <= score else (low, middle - 1)
            share = (score - knots[low]) / (knots[low + 1] - knots[low])
            values[row] = levels[low] + share * (levels[low + 1] - levels[low])
