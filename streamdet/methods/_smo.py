"""Solves a one-class SVM with an RBF kernel, as LIBSVM does, without the second that importing it takes.

This is sequential minimal optimisation with the second-order choice of pairs (Fan, Chen and Lin, 2005).
"""

import math

import numpy as np

from streamdet.methods._compiled import cached

_TOLERANCE = 1e-3
_LEAST_CURVATURE = 1e-12
_MAX_STEPS_PER_ROW = 1000
_KEPT_ROWS = 1024

_Kept = tuple[np.ndarray, np.ndarray]
"""Rows of the kernel matrix, and whose each is. Steps come back to them, and wide ones are costly."""


def solve(rows: np.ndarray, nu: float, gamma: float) -> tuple[np.ndarray, float]:
    """Each row's weight, from 0 to 1, and rho."""
    weights = (nu * len(rows) - np.arange(len(rows))).clip(0, 1)
    sums, kernels = np.zeros(len(rows)), np.zeros((2, len(rows)), np.float32)
    kept = np.empty((min(len(rows), _KEPT_ROWS), len(rows)), np.float32), np.full(_KEPT_ROWS, -1)
    _optimise(np.ascontiguousarray(rows, np.float64), float(gamma), kept, weights, sums, kernels)
    if (is_free := (weights > 0) & (weights < 1)).any():
        return weights, float(sums[is_free].mean())
    return weights, float(sums[weights == 1].max() + sums[weights == 0].min()) / 2


@cached
def _kernel_row(rows: np.ndarray, gamma: float, kept: _Kept, at: int, out: np.ndarray) -> None:
    (values, owners), slot = kept, at % _KEPT_ROWS
    for other in range(len(rows) if owners[slot] != at else 0):
        squares = 0.0
        for column in range(rows.shape[1]):
            gap = rows[at, column] - rows[other, column]
            squares += gap * gap
        values[slot, other] = math.exp(-gamma * squares)
    owners[slot] = at
    for other in range(len(rows)):
        out[other] = values[slot, other]


@cached
def _optimise(
    rows: np.ndarray, gamma: float, kept: _Kept, weights: np.ndarray, sums: np.ndarray, kernels: np.ndarray
) -> None:
    """Moves weight from rows whose kernel sums are high to those whose sums are low, until they are level."""
    size, of_low, of_high = len(rows), kernels[0], kernels[1]
    for row in range(size):
        if weights[row] > 0:
            _kernel_row(rows, gamma, kept, row, of_low)
            for other in range(size):
                sums[other] += weights[row] * of_low[other]
    for _ in range(_MAX_STEPS_PER_ROW * size):
        low, high, step = _pair(rows, gamma, kept, weights, sums, of_low)
        if high < 0:
            return
        _kernel_row(rows, gamma, kept, high, of_high)
        total = weights[low] + weights[high]
        raised = min(weights[low] + step, total, 1.0)
        up, down = raised - weights[low], total - raised - weights[high]
        weights[low], weights[high] = raised, total - raised
        for other in range(size):
            sums[other] += of_low[other] * up + of_high[other] * down


@cached
def _pair(
    rows: np.ndarray, gamma: float, kept: _Kept, weights: np.ndarray, sums: np.ndarray, of_low: np.ndarray
) -> tuple[int, int, float]:
    """The rows between which a step gains most, and that step. The second is -1 once all is level."""
    low, least = 0, np.inf
    for row in range(len(rows)):
        if weights[row] < 1 and sums[row] <= least:
            low, least = row, sums[row]
    _kernel_row(rows, gamma, kept, low, of_low)
    high, step, best, widest = -1, 0.0, 0.0, 0.0
    for row in range(len(rows)):
        gap = sums[row] - least
        if weights[row] > 0 and gap > 0:
            widest, curvature = max(widest, gap), max(2.0 - 2.0 * of_low[row], _LEAST_CURVATURE)
            if gap * gap / curvature >= best:
                high, step, best = row, gap / curvature, gap * gap / curvature
    return low, high if widest >= _TOLERANCE else -1, step
