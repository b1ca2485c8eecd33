"""Records and their peak surprise, by steps of time."""

import numpy as np

from streamdet._engine.clock import times_of
from streamdet._engine.lane import ScoredBatch
from streamdet._state.activity import Step
from streamdet._state.traffic import MINUTE_S

_MAX_S = 2.0**62


def steps_of(times: np.ndarray, surprises: np.ndarray, step_s: int) -> list[Step]:
    """Rows without a time are left out."""
    at = np.flatnonzero(abs(times) < _MAX_S)
    numbers, places, records = np.unique(
        np.floor(times[at] / step_s), return_inverse=True, return_counts=True
    )
    np.fmax.at(peaks := np.zeros(len(numbers)), places, surprises[at])
    return list(
        zip((numbers.astype(np.int64) * step_s).tolist(), records.tolist(), peaks.tolist(), strict=True)
    )


def minutes_of(scored: ScoredBatch) -> tuple[list[Step], float | None]:
    """And the time of the last record that has one."""
    times = times_of(scored.batch)
    known = times[~np.isnan(times)]
    return steps_of(times, scored.surprises(), MINUTE_S), float(known[-1]) if len(known) else None
