"""Event time that can be relied on: seconds since the first record, never moving back.

Late rows leave it where it is. A leap either way counts only once several rows in a row agree, so one
row stamped in 2099 costs nothing. Going back and forth between two senders' clocks passes no time.
In a log without times, each record takes one second.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from streamdet._api.format import Batch
from streamdet.counting._keys import numbers
from streamdet.counting._slots import kernel
from streamdet.counting._table import Saved

_LEAP_S = 1800.0
_ROWS_TO_LEAP_FORWARD = 4
_ROWS_TO_LEAP_BACK = 256
_MAX_STEP_S = 2 * 86400.0

_NOW, _LATEST, _AHEAD, _BEHIND, _LEAP_TO, _LEFT_OFFSET = range(6)
_NAMES = ("now", "latest", "ahead", "behind", "leap_to", "left_offset")


class Timeline(NamedTuple):
    """The records of one piece of input, of every kind, in their order."""

    lines: np.ndarray
    times: np.ndarray

    @classmethod
    def of(cls, batches: Iterable[Batch]) -> Timeline:
        return cls.joined(cls(batch.lines, times_of(batch)) for batch in batches)

    @classmethod
    def joined(cls, parts: Iterable[Timeline]) -> Timeline:
        lines, times = map(np.concatenate, zip(cls(np.empty(0, np.int64), np.empty(0)), *parts, strict=True))
        order = np.argsort(lines, kind="stable")
        return cls(lines[order], times[order])


def times_of(batch: Batch) -> np.ndarray:
    """NaN where a record has none."""
    return numbers(batch.fields, "time") if batch.fields.width else np.full(len(batch), np.nan)


class Clock(Saved):
    def __init__(self) -> None:
        self._state = np.array([0.0, np.nan, 0.0, 0.0, 0.0, np.inf])

    def state(self) -> dict[str, float]:
        return dict(zip(_NAMES, self._state.tolist(), strict=True))

    def restore(self, state: dict[str, float]) -> None:
        self._state[:] = [(self.state() | state)[name] for name in _NAMES]

    def advance(self, times: np.ndarray) -> np.ndarray:
        """The clock at each row, given event times that may be NaN."""
        return self.advance_with_leaps(times)[0]

    def advance_with_leaps(self, times: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Also the clock if each leap forward counted at once, by which a burst after a lull is timed."""
        readings, leaps = np.empty(len(times)), np.zeros(len(times))
        _advance(self._state, times, readings, leaps)
        return readings, readings + leaps


@kernel
def _advance(state: np.ndarray, times: np.ndarray, readings: np.ndarray, leaps: np.ndarray) -> None:
    for row in range(len(times)):
        time = times[row]
        step = time - state[_LATEST]
        if np.isnan(state[_LATEST]):
            state[_LATEST] = time
            state[_NOW] += np.isnan(time)
        elif step > _LEAP_S:
            # The earliest of the rows that agree, in case one of them is wrong by itself.
            state[_LEAP_TO] = min(state[_LEAP_TO], time) if state[_AHEAD] else time
            state[_AHEAD], state[_BEHIND] = state[_AHEAD] + 1, 0
            if state[_AHEAD] >= _ROWS_TO_LEAP_FORWARD:
                by_left_clock = abs(state[_LEAP_TO] - state[_LEFT_OFFSET] - state[_NOW])
                state[_NOW] += min(state[_LEAP_TO] - state[_LATEST], by_left_clock, _MAX_STEP_S)
                state[_LATEST], state[_AHEAD] = state[_LEAP_TO], 0
        elif step < -_LEAP_S:
            state[_LEAP_TO] = max(state[_LEAP_TO], time) if state[_BEHIND] else time
            state[_AHEAD], state[_BEHIND] = 0, state[_BEHIND] + 1
            if state[_BEHIND] >= _ROWS_TO_LEAP_BACK:
                state[_LEFT_OFFSET] = state[_LATEST] - state[_NOW]
                state[_LATEST], state[_BEHIND] = state[_LEAP_TO], 0
        elif not np.isnan(time):
            state[_AHEAD], state[_BEHIND] = 0, 0
            if step > 0:
                state[_NOW] += step
                state[_LATEST] = time
        readings[row] = state[_NOW]
        if time > state[_LATEST]:
            leaps[row] = min(time - state[_LATEST], _MAX_STEP_S)
