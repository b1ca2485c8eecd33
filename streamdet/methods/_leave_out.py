"""The leave-l-out ensemble without scikit-learn, for a program that must start quickly."""

from collections.abc import Callable

import numpy as np

from streamdet.methods._fusion import ReferenceFusion
from streamdet.methods._kernel_sums import KernelSums, SupportVectors
from streamdet.methods._smo import solve

_AUTO_SUBMODELS = 4


def leave_out_scorer(
    rows: np.ndarray,
    *,
    gamma: float,
    leave_out: int | str = "auto",
    fusion: str = "minavg",
    nu: float = 0.1,
    max_samples: int | None = 2000,
    random_state: int | None = None,
) -> Callable[[np.ndarray], np.ndarray]:
    """The `score_samples` of a `LeaveOutOCSVM(kernel="rbf", scaling=None)` that is fitted on `rows`.

    Nothing is validated: all rows must be finite floats.
    """
    sample, subsets = draw(rows, leave_out, max_samples, np.random.RandomState(random_state))
    origin = np.full(rows.shape[1], rows.mean(dtype=np.float64))
    svms = []
    for columns in subsets:
        weights, rho = solve(own := (sample - origin)[:, columns], nu, gamma)
        svms.append(SupportVectors(columns, own[weights > 0], weights[weights > 0], rho, gamma))
    sums = KernelSums(svms, "rbf", origin, np.ones(rows.shape[1]))
    ranking = ReferenceFusion(sums(rows), fusion)
    return lambda new: -ranking.surprise(sums(new))


def draw(
    rows: np.ndarray, leave_out: int | str, max_samples: int | None, random: np.random.RandomState
) -> tuple[np.ndarray, list[np.ndarray]]:
    """The rows to fit on, and each SVM's columns. One seed gives the same rows whatever `leave_out` is."""
    if max_samples is not None and len(rows) > max_samples:
        rows = rows[random.choice(len(rows), max_samples, replace=False)]
    width = rows.shape[1]
    block = min(-(-width // _AUTO_SUBMODELS), width - 1) if leave_out == "auto" else int(leave_out)
    if block >= width:
        raise ValueError(
            f"leave_out={block} leaves nothing to fit on: X has {width} feature(s). Use at most {width - 1}."
        )
    if block == 0:
        return rows, [np.arange(width)]
    order = random.permutation(width)
    return rows, [np.setdiff1d(order, order[start : start + block]) for start in range(0, width, block)]
