"""The time by which a file's records are merged: the latest that the file has shown so far.

It never goes back, so each file keeps its own order, and a late row comes with the row before it. A row
that is far ahead of those that follow does not move it either. So a row's time is known only once
`LOOKAHEAD` more rows have been read, or the file has ended.
"""

from __future__ import annotations

import time

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamdet._api.format import Batch

LOOKAHEAD = 15

_STRAY_AHEAD_S = 1800.0
_STRAY_BEHIND_S = 365 * 86400.0
_IMPOSSIBLE_AHEAD_S = 365 * 86400.0  # of this machine, whose own clock may be wrong too
_SLOT_S = 600.0


class FileTime:
    def __init__(self, start: float) -> None:
        self.latest = start
        """No record that is still to come is merged before this."""
        self._earliest = start / 2 - _STRAY_BEHIND_S  # merge time runs twice as fast as event time
        self._times = np.empty(0)
        self._history = np.empty(0, bool)

    def add(self, times: np.ndarray, *, history: bool) -> np.ndarray:
        """Takes the next event times, which may be NaN. Returns the merge times that are now known."""
        # A row from 1970 must not make the one before it look far ahead.
        self._times = np.concatenate([self._times, np.where(times < self._earliest, np.nan, times)])
        self._history = np.concatenate([self._history, np.full(len(times), history)])
        return self._advance(len(self._times) - LOOKAHEAD)

    def finish(self) -> np.ndarray:
        return self._advance(len(self._times))

    def _advance(self, rows: int) -> np.ndarray:
        if rows <= 0:
            return np.empty(0)
        own = _with_history_first(_without_strays(self._times)[:rows], self._history[:rows])
        known = np.fmax.accumulate(np.fmax(own, self.latest))
        self._times, self._history, self.latest = self._times[rows:], self._history[rows:], known[-1]
        return known


def start_of(times: np.ndarray, *, history: bool) -> float | None:
    """The merge time of a file whose first rows have these event times. None if they have none."""
    times = times[: LOOKAHEAD + 1]
    if not len(known := np.sort(times[~np.isnan(times)])):
        return None
    earliest = known[known.searchsorted(known[(len(known) - 1) // 2] - _STRAY_BEHIND_S)]
    start = np.fmax(_without_strays(np.where(times < earliest, np.nan, times))[:1], earliest)
    return float(_with_history_first(start, np.array([history]))[0])


def event_times(batches: list[Batch]) -> tuple[np.ndarray, np.ndarray]:
    """The times of all their records in the order of the lines, and the indices that give that order."""
    order = np.argsort(np.concatenate([batch.lines for batch in batches]), kind="stable")
    columns = [
        batch.fields["time"].to_numpy() if "time" in batch.fields.columns else np.full(len(batch), np.nan)
        for batch in batches
    ]
    times = np.concatenate(columns).astype(float)[order]
    # However many rows agree on such a time, it must not hold back the rest of their file.
    return np.where(np.isfinite(times) & (times < time.time() + _IMPOSSIBLE_AHEAD_S), times, np.nan), order


def _without_strays(times: np.ndarray) -> np.ndarray:
    """NaN for each time that is far ahead of at least half of those that follow it."""
    following = sliding_window_view(np.concatenate([times[1:], np.full(LOOKAHEAD, np.nan)]), LOOKAHEAD)
    far_behind = (following < (times - _STRAY_AHEAD_S)[:, None]).sum(axis=1)
    rows = np.flatnonzero(far_behind)
    strays = rows[2 * far_behind[rows] >= (~np.isnan(following[rows])).sum(axis=1)]
    times = times.copy()
    times[strays] = np.nan
    return times


def _with_history_first(times: np.ndarray, history: np.ndarray) -> np.ndarray:
    """Stretches time so that, in each ten minutes, history comes before the rest.

    The two cannot share a piece, and would otherwise take turns record by record.
    """
    stretched: np.ndarray = times + (times // _SLOT_S + ~history) * _SLOT_S
    return stretched
